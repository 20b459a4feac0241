"""The pure functions of training: the loss, its optimiser, and the counts behind IoU.

The scoring layers are learnt on standardised features, so that one learning rate suits all three
maps and any encoder. Standardising is affine, so it folds into the layers, and what is saved is a
plain FCN-8s.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import nnx
from jax import Array
from ml_collections import ConfigDict

from jaxvos.models.fcn import Decoder, Encoder, Features
from jaxvos.training.labels import VOID

_WARM_UP = 0.05  # The share of the steps.


class Batch(NamedTuple):
    """uint8 images, or a frozen encoder's features, and uint8 labels (batch, height, width)."""

    inputs: Array | Features
    labels: Array


class Parameters(NamedTuple):
    """What is learnt: a kernel for each of the `Features`, a bias, and any encoder not frozen."""

    kernels: tuple[Array, ...]
    bias: Array
    encoder: Encoder | None


class Moments(NamedTuple):
    """A map's mean feature vector, and the root mean square distance from it."""

    mean: Array
    spread: Array


class State(NamedTuple):
    """Everything that a checkpoint holds."""

    parameters: Parameters
    moments: tuple[Moments, ...]
    optimizer: optax.OptState


def _optimizer(config: ConfigDict) -> optax.GradientTransformation:
    def schedule(peak: float) -> optax.Schedule:
        warm_up = int(_WARM_UP * config.steps)
        return optax.warmup_cosine_decay_schedule(0, peak, warm_up, config.steps)

    rate = schedule(config.learning_rate)
    rules = {
        "kernels": optax.adamw(rate, weight_decay=config.weight_decay),
        "bias": optax.adam(rate),
        "encoder": optax.adam(schedule(config.encoder_learning_rate)),
    }

    def name_leaves(parameters: Parameters) -> Parameters:
        parts = parameters._asdict().items()
        return Parameters(*(jax.tree.map(lambda _, name=name: name, part) for name, part in parts))

    return optax.partition(rules, name_leaves)


def _features(encoder: Encoder | None, batch: Batch) -> Features:
    if isinstance(batch.inputs, Features):
        return Features(*(x.astype(jnp.float32) for x in batch.inputs))
    assert encoder is not None
    return encoder(batch.inputs / 255)


@jax.jit
def raw_moments(encoder: Encoder | None, batch: Batch) -> list[Array]:
    """Returns the mean and mean square, (2, channels), of each map of a batch's first example."""
    return [jnp.stack([x[0], x[0] ** 2]).mean((1, 2)) for x in _features(encoder, batch)]


def start(config: ConfigDict, classes: int, encoder: Encoder | None, raw: list[Array]) -> State:
    """Returns the state before the first step, given the mean of some examples' `raw_moments`."""
    moments = tuple(
        Moments(mean, jnp.sqrt(jnp.maximum((square - mean**2).sum(), 1e-12)))
        for mean, square in raw
    )
    kernels = tuple(jnp.zeros((len(mean), classes)) for mean, _ in moments)
    parameters = Parameters(kernels, jnp.zeros(classes), encoder)
    return State(parameters, moments, _optimizer(config).init(parameters))


@jax.jit
def decoder_of(parameters: Parameters, moments: tuple[Moments, ...]) -> Decoder:
    """Returns the decoder, with the standardisation folded into its scoring layers."""
    channels, classes = parameters.kernels[0].shape
    decoder = Decoder(classes, width=channels // 4, rngs=nnx.Rngs(0))
    # The bias goes into the last sum: the upsamplings before it fade towards the map's edges.
    biases = (parameters.bias, jnp.zeros(classes), jnp.zeros(classes))
    for layer, kernel, bias, (mean, spread) in zip(
        decoder.scorers, parameters.kernels, biases, moments, strict=True
    ):
        layer.kernel = nnx.Param(kernel / spread)
        layer.bias = nnx.Param(bias - (mean[:, None] * kernel).sum(0) / spread)
    return decoder


def _logits(parameters: Parameters, moments: tuple[Moments, ...], batch: Batch) -> Array:
    features = _features(parameters.encoder, batch)
    return decoder_of(parameters, moments)(features, *batch.labels.shape[1:])


def make_step(config: ConfigDict, weights: Array) -> Callable[[State, Batch], tuple[State, Array]]:
    """Returns a step down the mean cross-entropy, with pixels weighted by their class's weight.

    The step gives the next state and the loss, and consumes the state that it is given.
    """
    optimizer = _optimizer(config)

    def loss_of(parameters: Parameters, moments: tuple[Moments, ...], batch: Batch) -> Array:
        targets = jax.nn.one_hot(batch.labels, len(weights)) * weights  # Zero where void.
        log_p = jax.nn.log_softmax(_logits(parameters, moments, batch))
        return -(targets * log_p).sum() / jnp.maximum(targets.sum(), 1e-6)

    def step(state: State, batch: Batch) -> tuple[State, Array]:
        loss, gradient = jax.value_and_grad(loss_of)(state.parameters, state.moments, batch)
        updates, memory = optimizer.update(gradient, state.optimizer, state.parameters)
        return State(optax.apply_updates(state.parameters, updates), state.moments, memory), loss

    return jax.jit(step, donate_argnums=0)


@jax.jit
def overlap(state: State, batch: Batch) -> Array:
    """Returns pixel counts (3, classes): in labels and prediction, in either, in the labels."""
    logits = _logits(state.parameters, state.moments, batch)
    classes, labels = jnp.arange(logits.shape[-1]), batch.labels[..., None]
    predicted = (logits.argmax(-1, keepdims=True) == classes) & (labels != VOID)
    true = labels == classes
    return jnp.stack([x.sum((0, 1, 2)) for x in (predicted & true, predicted | true, true)])
