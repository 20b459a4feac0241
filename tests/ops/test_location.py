"""The location prior, against dense matrices."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from jaxvos.ops.location import Links, accumulate_location


def one_way(evidence, trust, matrices):
    sums = [evidence[0]]
    for own, psi, phi in zip(evidence[1:], trust[:-1], matrices, strict=True):
        sums.append(own + 0.7 * (psi * sums[-1]) @ phi / np.maximum(phi.sum(0), 1e-30))
    return np.array(sums)


@pytest.mark.parametrize("frames", [1, 2, 6])
def test_matches_dense_matrices_under_vmap(frames):
    rng = np.random.default_rng(frames)
    evidences, trust = rng.random((2, frames, 7)), rng.random((frames, 7))
    earlier, later = rng.integers(0, 7, (2, frames - 1, 12))
    share = rng.random((frames - 1, 12)) * (np.arange(12) < 9)
    phi = np.zeros((frames - 1, 7, 7))
    np.add.at(phi, (np.arange(frames - 1)[:, None], earlier, later), share)
    links = Links(earlier, later, share)
    found = jax.vmap(lambda e: accumulate_location(e, links, rate=0.7, trust=trust))(evidences)
    for evidence, total in zip(evidences, found, strict=True):
        backward = one_way(evidence[::-1], trust[::-1], phi[::-1].swapaxes(1, 2))[::-1]
        assert_allclose(total, one_way(evidence, trust, phi) + backward - evidence, 1e-5)
