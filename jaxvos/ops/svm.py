"""A linear support vector machine, fitted in the primal."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.sparse.linalg import cg
from jax.typing import ArrayLike
from jaxtyping import Bool, Float, Real

from jaxvos.ops._arguments import checked
from jaxvos.ops._numerics import EXACT, as_float, zero_invalid

# A Newton direction is found to this relative residual, in at most this many steps.
_CG_TOLERANCE, _CG_STEPS = 0.1, 50
_STEP_SIZES = 16  # The line search tries 1, 1/2, 1/4 and so on.


class LinearSvm(NamedTuple):
    """The classifier sign(⟨w, x⟩ + b).

    Attributes:
        weights: ``[C]``, w.
        bias: b.
        converged: Whether the fit met its tolerance.
    """

    weights: jax.Array
    bias: jax.Array
    converged: jax.Array

    def score(self, features: ArrayLike) -> jax.Array:
        """Computes ⟨w, x⟩ + b of ``[..., C]`` features. The margins are at ±1."""
        return jnp.matmul(as_float(features), self.weights, precision=EXACT) + self.bias


@jax.jit
@checked
def fit_svm(
    features: Float[ArrayLike, "N C"],
    positive: Bool[ArrayLike, "N"],
    *,
    cost: Float[ArrayLike, ""] | Float[ArrayLike, "N"] = 1.0,
    valid: Bool[ArrayLike, "N"] | None = None,
    tolerance: Float[ArrayLike, ""] = 1e-3,
    max_steps: Real[ArrayLike, ""] = 50,
) -> LinearSvm:
    """Fits the appearance models of Tsai et al. (2016), Eq. 2.

    With labels y = ±1 and costs c, this minimises the squared hinge loss::

        (‖w‖² + b²) / 2 + Σᵢ cᵢ max(0, 1 − yᵢ (⟨w, xᵢ⟩ + b))²

    by Newton steps that conjugate gradients solve (Keerthi and DeCoste, "A Modified Finite Newton
    Method for Fast Solution of Large Scale Linear SVMs", JMLR 2005). The bias is regularised, so
    the minimum is unique even with one class or none. No gradient flows through the result.

    Args:
        features: ``[N, C]``.
        positive: ``[N]``, true where y = 1.
        cost: Non-negative; a scalar or ``[N]``.
        valid: ``[N]``, the samples that count.
        tolerance: The fit ends when the gradient's norm is this share of its first value.
        max_steps: The bound on Newton steps.

    Returns:
        The classifier.

    Examples:
        >>> svm = fit_svm(jnp.array([[-1.0], [1.0]]), jnp.array([False, True]))
        >>> print(f"{svm.score(jnp.array([1.0])):.2f}")
        0.80
    """
    sign = jnp.where(jnp.asarray(positive), 1, -1)
    rows = jnp.pad(zero_invalid(features, valid), ((0, 0), (0, 1)), constant_values=1)
    rows, costs = jax.lax.stop_gradient(
        (sign[:, None] * rows, zero_invalid(jnp.broadcast_to(cost, sign.shape), valid))
    )

    def margins(w: jax.Array) -> jax.Array:
        return jnp.matmul(rows, w, precision=EXACT)

    def pull(forces: jax.Array) -> jax.Array:
        return 2 * jnp.matmul(costs * forces, rows, precision=EXACT)

    def gradient(w: jax.Array) -> jax.Array:
        return w - pull(jnp.maximum(1 - margins(w), 0))

    def newton_step(state: tuple) -> tuple:
        w, slope, step = state
        slack = 1 - margins(w)
        direction, _ = cg(
            lambda v: v + pull((slack > 0) * margins(v)),
            -slope,
            tol=_CG_TOLERANCE,
            maxiter=_CG_STEPS,
        )
        # The objective is convex along the line: take the longest step that does not overshoot
        # by much. Its derivative says so more precisely than its value could.
        sizes = 0.5 ** jnp.arange(_STEP_SIZES)[:, None]
        gained = margins(direction)
        hinge = 2 * costs * gained * jnp.maximum(slack - sizes * gained, 0)
        slopes = ((w + sizes * direction) * direction).sum(1) - hinge.sum(1)
        short = slopes <= -_CG_TOLERANCE * (slope * direction).sum()
        w += jnp.where(short, sizes[:, 0], sizes[-1]).max() * direction
        return w, gradient(w), step + 1

    zero = jnp.zeros(rows.shape[1], jnp.result_type(rows, costs))
    first = gradient(zero)
    goal = tolerance * jnp.linalg.norm(first)
    w, slope, _ = jax.lax.while_loop(
        lambda state: (jnp.linalg.norm(state[1]) > goal) & (state[2] < max_steps),
        newton_step,
        (zero, first, jnp.int32(0)),
    )
    return LinearSvm(w[:-1], w[-1], jnp.linalg.norm(slope) <= goal)
