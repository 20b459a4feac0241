"""SRDCF, a box tracker that learns a spatially regularised correlation filter.

Every target is resampled to one template, so only the frame's size fixes shapes. To follow several
targets, map over the boxes and the states:

    >>> frame, boxes = jnp.zeros((24, 32, 3), jnp.uint8), jnp.array([[2.0, 2, 10, 12]] * 3)
    >>> config = SrdcfConfig(cells=8, channels=2)
    >>> states = jax.vmap(lambda box: srdcf_init(frame, box, config=config))(boxes)
    >>> jax.vmap(lambda state: srdcf_step(state, frame, config=config))(states).box.shape
    (3, 4)

References:
    Danelljan, Häger, Khan and Felsberg, "Learning Spatially Regularized Correlation Filters for
    Visual Tracking", ICCV 2015.
"""

import dataclasses
import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Complex, Float

from jaxvos.ops._arguments import checked
from jaxvos.ops._numerics import EXACT, as_float
from jaxvos.ops.cell_features import hog, opponent_colours, resample_box
from jaxvos.ops.correlation_filter import (
    NormalEquations,
    normal_equations,
    response_peak,
    shift_spectrum,
    solve_filter,
)


@dataclasses.dataclass(frozen=True)
class SrdcfConfig:
    """The tracker's constants. One that is out of range raises `ValueError`."""

    cells: int = 32  # The template's side.
    cell: int = 3  # A cell's side, in the template's pixels.
    search: float = 2.5  # The template's width and height over the target's.
    colour_weight: float = 6.0  # Of the three colour channels, beside HOG's 31.
    channels: int = 10  # The principal components of the features that are kept.
    label_width: float = 1 / 16  # The wanted response's σ over the target's side.
    penalty_centre: float = 0.1  # μ, the penalty at the target's centre.
    penalty_edge: float = 3.0  # η, its growth to the middle of the target's edges.
    learning_rate: float = 0.025  # γ, the newest sample's weight.
    first_iterations: int = 50  # Solver steps on the first frame.
    iterations: int = 4  # Solver steps on each later frame.
    newton_iterations: int = 3  # Steps of the sub-cell search.
    scale_step: float = 1.04  # The factor by which the box may grow or shrink in a frame.
    aspect_step: float = 1.04  # The same for its width, with the height changing inversely.
    min_peak: float = 0.01  # Under this response, as on a blank frame, the box stays put.
    min_side: float = 4.0  # The least width and height of a box, in pixels.

    def __post_init__(self) -> None:
        for name, value in dataclasses.asdict(self).items():
            if not value > 0:
                raise ValueError(f"{name} must be positive, not {value}")
        if self.learning_rate > 1:
            raise ValueError(f"learning_rate must be at most 1, not {self.learning_rate}")


class SrdcfState(NamedTuple):
    """One target. N is `cells`, K is N // 2 + 1 and C is `channels`.

    Attributes:
        box: ``[4]``, on the last frame. Its centre is within the frame; its edges need not be.
        peak: The filter's response there: near 1 for an unchanged target, near 0 for a lost one.
        basis: ``[C, 34]``, the first frame's principal components.
        equations: The running mean of the samples' normal equations.
        filter: The filter's spectrum, ``[C, N, K]``.
    """

    box: Float[jax.Array, "4"]
    peak: Float[jax.Array, ""]
    basis: Float[jax.Array, "C 34"]
    equations: NormalEquations
    filter: Complex[jax.Array, "C N K"]


@functools.partial(jax.jit, static_argnames="config")
@checked
def srdcf_init(
    image: Float[ArrayLike, "H W 3"], box: Float[ArrayLike, "4"], *, config: SrdcfConfig
) -> SrdcfState:
    """Learns a target's filter from one frame: Danelljan et al. (2015), for Wang (2017), §2.2.

    No gradient flows through the result.

    Args:
        image: RGB ``[H, W, 3]``, from 0 to 255.
        box: ``[4]``. An empty one, such as padding, is grown to `min_side`.
        config: Static.

    Returns:
        The target's state on this frame.

    Examples:
        >>> frame, config = jnp.zeros((24, 32, 3)), SrdcfConfig(cells=8, channels=2)
        >>> print(srdcf_init(frame, jnp.array([2.0, 2, 10, 12]), config=config).box)
        [ 2.  2. 10. 12.]
    """
    image, box = jax.lax.stop_gradient((image, box))
    centre, size = _centre_and_size(as_float(box))
    size = jnp.maximum(size, config.min_side)
    features = _features(image, centre, size, jnp.ones((1, 2)), config)[0]
    scatter = jnp.einsum("cyx,dyx->cd", features, features, precision=EXACT)
    basis = jnp.linalg.eigh(scatter).eigenvectors.T[-config.channels :]
    basis = jnp.where(jnp.isnan(scatter.trace()), jnp.nan, basis)
    equations = normal_equations(_spectrum(features, basis), _label(config))
    start = jnp.zeros_like(equations.target)
    learnt = solve_filter(equations, _penalty(config), start, iterations=config.first_iterations)
    return SrdcfState(_box(centre, size), jnp.ones(()), basis, equations, learnt)


@functools.partial(jax.jit, static_argnames="config")
@checked
def srdcf_step(
    state: SrdcfState, image: Float[ArrayLike, "H W 3"], *, config: SrdcfConfig
) -> SrdcfState:
    """Finds the target on the next frame, then updates the filter with what it sees there.

    This is Danelljan et al. (2015), for Wang (2017), §2.2. No gradient flows through the result.

    Args:
        state: From `srdcf_init` or the last step, with the same config.
        image: RGB ``[H, W, 3]``, from 0 to 255.
        config: Static.

    Returns:
        The target's state on this frame.

    Examples:
        >>> frame = jnp.zeros((48, 64, 3)).at[16:32, 16:32].set(255)
        >>> config = SrdcfConfig(cells=16, channels=2)
        >>> state = srdcf_init(frame, jnp.array([16.0, 16, 32, 32]), config=config)
        >>> print(srdcf_step(state, jnp.roll(frame, 5, 1), config=config).box.round())
        [21. 16. 37. 32.]
    """
    state, image = jax.lax.stop_gradient((state, image))
    centre, size = _centre_and_size(state.box)
    s, a = config.scale_step, config.aspect_step
    stretches = jnp.array([[1, 1], [s, s], [1 / s, 1 / s], [a, 1 / a], [1 / a, a]])
    samples = _spectrum(_features(image, centre, size, stretches, config), state.basis)
    responses = sum(jnp.unstack(samples * state.filter.conj(), axis=1))
    peaks = jax.vmap(lambda r: response_peak(r, iterations=config.newton_iterations))(responses)
    seen = ~(peaks.value.max() < config.min_peak)  # NaN passes.
    best = jnp.where(seen, peaks.value.argmax(), 0)
    shift = jnp.where(seen, peaks.shift[best], 0)

    frame = jnp.array(jnp.shape(image)[1::-1])
    size *= stretches[best]
    centre = jnp.clip(centre + shift * size * config.search / config.cells, 0, frame)
    size = jnp.maximum(jnp.minimum(size, frame), config.min_side)

    latest = normal_equations(shift_spectrum(samples[best], shift), _label(config))
    equations = jax.tree.map(
        lambda old, new: old + config.learning_rate * (new - old), state.equations, latest
    )
    learnt = solve_filter(equations, _penalty(config), state.filter, iterations=config.iterations)
    return state._replace(
        box=_box(centre, size), peak=peaks.value[best], equations=equations, filter=learnt
    )


def _features(
    image: ArrayLike, centre: jax.Array, size: jax.Array, stretches: jax.Array, config: SrdcfConfig
) -> jax.Array:
    """Windowed features ``[S, 34, N, N]``, for a box's size times each of S stretches."""
    side = config.cells * config.cell
    # The frame is read once, into a crop that holds every stretch.
    reach = stretches.max()
    wide = side * 5 // 4  # Finer than the template, since it is resampled again.
    crop = resample_box(
        opponent_colours(image), _box(centre, size * config.search * reach), shape=(wide, wide)
    )
    window = jnp.hanning(config.cells)

    def describe(stretch: jax.Array) -> jax.Array:
        box = _box(jnp.full(2, wide / 2), wide * stretch / reach)
        gradients = hog(resample_box(crop[0], box, shape=(side, side)), cell=config.cell)
        colours = resample_box(crop, box, shape=(config.cells, config.cells))
        colours -= colours.mean((1, 2), keepdims=True)
        return jnp.concatenate([gradients, config.colour_weight * colours])

    return jax.lax.map(describe, stretches) * window * window[:, None]


def _spectrum(features: jax.Array, basis: jax.Array) -> jax.Array:
    return jnp.fft.rfft2(jnp.einsum("cd,...dyx->...cyx", basis, features, precision=EXACT))


def _label(config: SrdcfConfig) -> jax.Array:
    """The spectrum of the wanted response, a Gaussian at zero shift."""
    sigma = config.label_width * config.cells / config.search
    bell = jnp.exp(-0.5 * (jnp.fft.fftfreq(config.cells, 1 / config.cells) / sigma) ** 2)
    return jnp.fft.rfft2(bell * bell[:, None])


def _penalty(config: SrdcfConfig) -> jax.Array:
    """Computes w = μ + η (x² + y²), where the target spans −1 to 1 on both axes."""
    x = ((2 * jnp.arange(config.cells) + 1) / config.cells - 1) * config.search
    return config.penalty_centre + config.penalty_edge * (x**2 + x[:, None] ** 2)


def _centre_and_size(box: jax.Array) -> tuple[jax.Array, jax.Array]:
    return (box[:2] + box[2:]) / 2, box[2:] - box[:2]


def _box(centre: jax.Array, size: jax.Array) -> jax.Array:
    return jnp.concatenate([centre - size / 2, centre + size / 2])
