import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from jaxvos import ops


def test_similarity_is_the_inner_product_of_valid_rows():
    rng = np.random.default_rng(0)
    a, b = rng.random((3, 5)), rng.random((4, 5))
    expected = a @ b.T
    expected[1] = expected[:, 3] = 0
    a[1] = b[3] = np.nan
    result = ops.similarity_matrix(a, b, query_valid=[1, 0, 1], key_valid=[1, 1, 1, 0])
    assert_allclose(result, expected, 1e-5)


@pytest.mark.parametrize(
    ("n", "m", "k", "chunk"), [(11, 9, 3, 4), (4, 3, 5, 256), (0, 3, 2, 4), (3, 0, 2, 2)]
)
@given(seed=st.integers(0, 999))
def test_neighbours_match_a_sort(n, m, k, chunk, seed):
    rng = np.random.default_rng(seed)
    queries, keys = rng.integers(-2, 3, (n, 3)), rng.integers(-2, 3, (m, 3))
    query_groups, key_groups = rng.integers(0, 3, n), rng.integers(0, 3, m)
    query_valid, key_valid = rng.random(n) < 0.8, rng.random(m) < 0.8
    index, similarity = np.full((n, k), -1), np.zeros((n, k))
    for i in np.flatnonzero(query_valid):
        others = np.flatnonzero(key_valid & (key_groups != query_groups[i]))
        best = others[np.argsort(-keys[others] @ queries[i], kind="stable")[:k]]
        index[i, : len(best)], similarity[i, : len(best)] = best, keys[best] @ queries[i]
    found = ops.nearest_neighbours(
        queries,
        keys,
        k,
        query_groups=query_groups,
        key_groups=key_groups,
        query_valid=query_valid,
        key_valid=key_valid,
        chunk_size=chunk,
    )
    assert_array_equal(found.index, index)
    assert_array_equal(found.similarity, similarity)
    assert_array_equal(found.valid, index >= 0)


def test_neighbours_hold_no_dense_matrix():
    n = 8192
    x, groups = jax.ShapeDtypeStruct((n, 8), np.float32), jax.ShapeDtypeStruct((n,), np.int32)
    search = ops.nearest_neighbours.lower(x, x, 3, query_groups=groups, key_groups=groups)
    assert search.compile().memory_analysis().temp_size_in_bytes < 4 * n * n / 8
