import jax
import numpy as np
import pytest

from jaxvos.ops._compaction import running_count, true_indices


@pytest.mark.parametrize("length", [0, 32, 333])
def test_counts_and_indices_equal_numpys(length):
    rows = np.random.default_rng(0).random((5, length)) < np.c_[[0, 0.02, 0.2, 0.9, 1]]
    both = jax.jit(jax.vmap(lambda flags: (running_count(flags), true_indices(flags, 80))))
    for flags, counts, indices in zip(rows, *both(rows), strict=True):
        np.testing.assert_array_equal(counts, flags.cumsum())
        np.testing.assert_array_equal(indices, np.pad(np.flatnonzero(flags), (0, 80))[:80])
