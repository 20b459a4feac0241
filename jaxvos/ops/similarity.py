"""Inner-product similarity between tracklets."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Bool, Float, Int

from jaxvos.ops._arguments import checked
from jaxvos.ops._numerics import EXACT, as_mask, zero_invalid


class Neighbours(NamedTuple):
    """Each query's nearest keys, best first.

    Attributes:
        similarity: ``[N, k]`` inner products, 0 where there is no neighbour.
        index: ``[N, k]`` rows of the keys, −1 where there is no neighbour.
        valid: ``[N, k]``, false where there is no neighbour.
    """

    similarity: jax.Array
    index: jax.Array  # type: ignore[assignment]
    valid: jax.Array


@checked
def similarity_matrix(
    queries: Float[ArrayLike, "N C"],
    keys: Float[ArrayLike, "M C"],
    *,
    query_valid: Bool[ArrayLike, "N"] | None = None,
    key_valid: Bool[ArrayLike, "M"] | None = None,
) -> Float[jax.Array, "N M"]:
    """Computes wᵢⱼ = ⟨Fᵢ, Fⱼ⟩: Wang (2017), Eq. 3, and Tsai et al. (2016), §3.3.

    Args:
        queries: ``[N, C]``.
        keys: ``[M, C]``. Pass the queries again for a square matrix.
        query_valid: ``[N]``.
        key_valid: ``[M]``.

    Returns:
        ``[N, M]``, 0 in invalid rows and columns.

    Examples:
        >>> print(similarity_matrix(jnp.array([[1.0, 2.0]]), jnp.eye(2)))
        [[1. 2.]]
    """
    return jnp.inner(
        zero_invalid(queries, query_valid), zero_invalid(keys, key_valid), precision=EXACT
    )


@functools.partial(jax.jit, static_argnames=("k", "chunk_size"))
@checked
def nearest_neighbours(
    queries: Float[ArrayLike, "N C"],
    keys: Float[ArrayLike, "M C"],
    k: int,
    *,
    query_groups: Int[ArrayLike, "N"],
    key_groups: Int[ArrayLike, "M"],
    query_valid: Bool[ArrayLike, "N"] | None = None,
    key_valid: Bool[ArrayLike, "M"] | None = None,
    chunk_size: int = 256,
) -> Neighbours:
    """Finds for each query the `k` keys of other groups with the largest ⟨query, key⟩.

    With videos as groups, this is a sparse form of the graph between videos in Tsai et al. (2016),
    §3.3. It is exact, holds ``[chunk_size, M]`` similarities at a time, and breaks ties towards
    the lowest index.

    Args:
        queries: ``[N, C]``.
        keys: ``[M, C]``.
        k: Neighbours a query; it may exceed M. Static.
        query_groups: ``[N]`` integers.
        key_groups: ``[M]`` integers. A key is no neighbour of a query in its own group.
        query_valid: ``[N]``.
        key_valid: ``[M]``.
        chunk_size: Queries compared at once. Static.

    Returns:
        The neighbours, padded to `k` where there are too few.

    Examples:
        >>> features, videos = jnp.array([[1.0], [2.0], [3.0]]), jnp.array([0, 1, 1])
        >>> found = nearest_neighbours(
        ...     features, features, 2, query_groups=videos, key_groups=videos
        ... )
        >>> found.index.tolist()
        [[2, 1], [0, -1], [0, -1]]
    """
    if k < 1 or chunk_size < 1:
        raise ValueError(f"k and chunk_size must be positive, not {k} and {chunk_size}")
    queries, keys = zero_invalid(queries, query_valid), zero_invalid(keys, key_valid)
    usable = as_mask(key_valid, keys.shape[:1])

    def search(query: tuple[jax.Array, jax.Array, jax.Array]) -> Neighbours:
        features, group, valid = query
        allowed = valid & usable & (group != jnp.asarray(key_groups))
        row = similarity_matrix(features[None], keys)[0]
        row = jnp.where(allowed & ~jnp.isnan(row), row, -jnp.inf)
        row = jnp.pad(row, (0, max(k - row.size, 0)), constant_values=-jnp.inf)
        similarity, index = jax.lax.top_k(row, k)
        found = similarity > -jnp.inf
        return Neighbours(jnp.where(found, similarity, 0), jnp.where(found, index, -1), found)

    rows = (queries, jnp.asarray(query_groups), as_mask(query_valid, queries.shape[:1]))
    return jax.lax.map(search, rows, batch_size=chunk_size)
