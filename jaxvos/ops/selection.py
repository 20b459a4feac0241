"""Greedy maximisation of the two papers' submodular objectives."""

import enum
import functools
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Bool, Float

from jaxvos.ops._arguments import checked
from jaxvos.ops._numerics import as_binary, as_float, as_mask, zero_invalid

Coverage = Literal["max", "sum"]

# Gains recomputed in one step: enough to outweigh the cost of the step itself.
_BATCH = 64
_RUNNING = -1


class Stop(enum.IntEnum):
    """Why a selection ended. If several reasons hold, the first listed is given."""

    NO_CANDIDATES = 0
    BUDGET = 1
    NEGATIVE_GAIN = 2
    GAIN_RATIO = 3


class Selection(NamedTuple):
    """The result of `greedy_select`.

    Attributes:
        order: ``[budget]`` candidates in the order picked, then −1.
        gains: ``[budget]``, what each pick added to the objective, then 0.
        count: The number of picks.
        selected: ``[N]``, true for the picks.
        stop: The value of a `Stop`.
    """

    order: jax.Array
    gains: jax.Array
    count: jax.Array  # type: ignore[assignment]
    selected: jax.Array
    stop: jax.Array


class _State(NamedTuple):
    result: Selection
    last_gain: jax.Array
    served: jax.Array  # [M], each client's best weighted affinity to a pick.
    bounds: jax.Array  # [N], upper bounds on the gains; −∞ for those that cannot be picked.
    exact: jax.Array  # [N], whether a bound is the gain itself.


@checked
def selection_objective(
    affinity: Float[ArrayLike, "N M"],
    selected: Bool[ArrayLike, "N"],
    *,
    coverage: Coverage = "max",
    client_weights: Float[ArrayLike, "M"] | None = None,
    opening_cost: Float[ArrayLike, ""] | Float[ArrayLike, "N"] = 0.0,
    unary: Float[ArrayLike, ""] | Float[ArrayLike, "N"] = 0.0,
    candidate_valid: Bool[ArrayLike, "N"] | None = None,
    client_valid: Bool[ArrayLike, "M"] | None = None,
) -> Float[jax.Array, ""]:
    """Evaluates a set A of candidates, differentiably in all the real-valued arguments.

    With affinities w, client weights c, unary terms u and opening costs φ::

        "max":  Σⱼ cⱼ max(0, max_{i∈A} wᵢⱼ) + Σ_{i∈A} (uᵢ − φᵢ)    Wang (2017), Eq. 2, 4 and 5
        "sum":  Σⱼ cⱼ Σ_{i∈A} wᵢⱼ           + Σ_{i∈A} (uᵢ − φᵢ)    Tsai et al. (2016), Eq. 3 to 5

    Args:
        affinity: ``[N, M]``, how well each candidate serves each client.
        selected: ``[N]``, true for the members of A.
        coverage: ``"max"`` for facility location, or ``"sum"``. Static.
        client_weights: ``[M]``, non-negative; 1 by default.
        opening_cost: A scalar or ``[N]``.
        unary: A scalar or ``[N]``, already multiplied by its weight.
        candidate_valid: ``[N]``.
        client_valid: ``[M]``.

    Returns:
        A scalar, 0 for the empty set.

    Examples:
        >>> affinity = jnp.array([[3.0, 1.0], [2.0, 2.0]])
        >>> print(selection_objective(affinity, jnp.array([True, True]), opening_cost=1.0))
        3.0
    """
    service, modular = _terms(
        affinity, coverage, client_weights, opening_cost, unary, candidate_valid, client_valid
    )
    if coverage == "sum":
        return zero_invalid(modular + service.sum(1), selected).sum()
    served = zero_invalid(service, selected).max(0, initial=0)
    return served.sum() + zero_invalid(modular, selected).sum()


@functools.partial(jax.jit, static_argnames=("budget", "coverage"))
@checked
def greedy_select(
    affinity: Float[ArrayLike, "N M"],
    *,
    budget: int | None = None,
    coverage: Coverage = "max",
    client_weights: Float[ArrayLike, "M"] | None = None,
    opening_cost: Float[ArrayLike, ""] | Float[ArrayLike, "N"] = 0.0,
    unary: Float[ArrayLike, ""] | Float[ArrayLike, "N"] = 0.0,
    gain_ratio: Float[ArrayLike, ""] = 0.0,
    candidate_valid: Bool[ArrayLike, "N"] | None = None,
    client_valid: Bool[ArrayLike, "M"] | None = None,
) -> Selection:
    """Maximises `selection_objective` greedily: Tsai et al. (2016), Algorithm 1.

    Each pick is the candidate that adds most to the objective, or the lowest index among equals.
    A gain of exactly 0 is accepted. Where no gain can be negative, as when uᵢ ≥ φᵢ in facility
    location, and `gain_ratio` is 0, the result is within 1 − 1/e of the best set of its budget.

    Gains only fall as the set grows, so an old gain bounds the present one. Only the candidates
    with the highest bounds are evaluated again, and the picks are those of plain greedy search.
    No gradient flows through the result. An affinity or a client's weight that is NaN counts as 0.
    A candidate is never picked if its own terms are NaN, or all its non-zero affinities are.

    Args:
        affinity: ``[N, M]``, how well each candidate serves each client.
        budget: The most picks, N by default. It may exceed N. Static.
        coverage: ``"max"`` for facility location (Wang 2017, Eq. 2), or ``"sum"`` (Tsai et al.
            2016, Eq. 3). Static.
        client_weights: ``[M]``, non-negative; 1 by default.
        opening_cost: A scalar or ``[N]``.
        unary: A scalar or ``[N]``, already multiplied by its weight.
        gain_ratio: ρ. Selection ends before a gain below ρ times the previous one.
        candidate_valid: ``[N]``.
        client_valid: ``[M]``.

    Returns:
        The picks, their gains and the reason for stopping.

    Examples:
        >>> affinity = jnp.array([[4.0, 3.0, 0.0], [3.0, 4.0, 0.0], [0.0, 0.0, 4.0]])
        >>> picks = greedy_select(affinity, opening_cost=2.0)
        >>> print(picks.order, picks.gains, Stop(int(picks.stop)).name)
        [ 0  2 -1] [5. 2. 0.] NEGATIVE_GAIN
    """
    service, modular = _terms(
        affinity, coverage, client_weights, opening_cost, unary, candidate_valid, client_valid
    )
    rows, modular, ratio = jax.lax.stop_gradient((service, modular, as_float(gain_ratio)))
    service = rows
    if coverage == "sum":
        # A candidate's sum does not depend on the other picks, which leaves no client to share.
        sums = rows.sum(1)
        sums = jax.lax.cond(jnp.isnan(sums).any(), lambda: jnp.nansum(rows, 1), lambda: sums)
        service, modular = rows[:, :0], modular + sums
    candidates, clients = service.shape
    limit = candidates if budget is None else budget
    if limit < 0:
        raise ValueError(f"budget must not be negative, not {budget}")

    def step(state: _State) -> _State:
        result, last_gain, served, bounds, exact = state
        _, batch = jax.lax.top_k(jnp.where(exact, -jnp.inf, bounds), min(_BATCH, candidates))
        gains = jnp.fmax(service[batch] - served, 0).sum(1) + modular[batch]
        possible = (bounds[batch] > -jnp.inf) & ~jnp.isnan(gains)
        bounds = bounds.at[batch].set(jnp.where(possible, gains, -jnp.inf))
        exact = exact.at[batch].set(True)

        best = bounds.argmax()
        gain = bounds[best]
        unknown = jnp.isnan(rows[best]).any() & ~as_binary(rows[best]).any()
        bounds = bounds.at[best].set(jnp.where(unknown, -jnp.inf, gain))
        is_final = exact[best] & ~unknown
        stop = jnp.select(
            [gain == -jnp.inf, result.count == limit, gain < 0, gain < ratio * last_gain],
            list(Stop),
            _RUNNING,
        ).astype(result.stop.dtype)
        # A bound that fails a test rules out every gain, but only the gain says which test.
        stop = jnp.where(is_final | (gain == -jnp.inf), stop, _RUNNING)
        slot = jnp.arange(limit) == result.count
        waiting = _State(result._replace(stop=stop), last_gain, served, bounds, exact)
        picked = _State(
            Selection(
                order=jnp.where(slot, best, result.order),
                gains=jnp.where(slot, gain, result.gains),
                count=result.count + 1,
                selected=result.selected.at[best].set(True),
                stop=stop,
            ),
            last_gain=gain,
            served=jnp.fmax(served, service[best]),
            bounds=bounds.at[best].set(-jnp.inf),
            exact=jnp.zeros_like(exact),
        )
        accept = is_final & (stop == _RUNNING)
        return jax.tree.map(functools.partial(jnp.where, accept), picked, waiting)

    dtype = jnp.result_type(service, modular)
    nothing = Selection(
        order=jnp.full(limit, -1, int),
        gains=jnp.zeros(limit, dtype),
        count=jnp.zeros((), int),
        selected=jnp.zeros(candidates, bool),
        stop=jnp.asarray(_RUNNING if candidates else Stop.NO_CANDIDATES, int),
    )
    if not candidates:
        return nothing
    start = _State(
        nothing,
        last_gain=jnp.zeros((), dtype),
        served=jnp.zeros(clients, dtype),
        bounds=jnp.where(as_mask(candidate_valid, (candidates,)), jnp.inf, -jnp.inf).astype(dtype),
        exact=jnp.zeros(candidates, bool),
    )
    # Each step picks, drops, stops or makes a batch exact, so the loop is bounded.
    return jax.lax.while_loop(lambda state: state.result.stop == _RUNNING, step, start).result


def _terms(
    affinity: ArrayLike,
    coverage: Coverage,
    client_weights: ArrayLike | None,
    opening_cost: ArrayLike,
    unary: ArrayLike,
    candidate_valid: ArrayLike | None,
    client_valid: ArrayLike | None,
) -> tuple[jax.Array, jax.Array]:
    """Returns the weighted affinities ``[N, M]``, and each candidate's own term ``[N]``."""
    if coverage not in ("max", "sum"):
        raise ValueError(f"coverage must be 'max' or 'sum', not {coverage!r}")
    service = zero_invalid(affinity, candidate_valid)
    if client_valid is not None:
        service = jnp.where(jnp.asarray(client_valid, bool), service, 0)
    if client_weights is not None:
        service *= zero_invalid(client_weights, client_valid)
    modular = jnp.broadcast_to(as_float(unary) - as_float(opening_cost), service.shape[:1])
    modular = zero_invalid(modular, candidate_valid)
    return service, modular
