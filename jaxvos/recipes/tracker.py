"""SAM 2's steps for one object, compiled once whatever the number of objects."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxvos.models import sam2
from jaxvos.models.compiled import bind


class Tracker(NamedTuple):
    """The compiled steps.

    Attributes:
        encode: A uint8 canvas to its features.
        prompt: Features and a box on the canvas to a prediction.
        track: Features and a bank to a prediction.
        remember: A bank, features, a prediction and whether it was prompted, to the next bank.
    """

    encode: Callable[[np.ndarray], sam2.Features]
    prompt: Callable[[sam2.Features, np.ndarray], sam2.Prediction]
    track: Callable[[sam2.Features, sam2.Bank], sam2.Prediction]
    remember: Callable[[sam2.Bank, sam2.Features, sam2.Prediction, bool], sam2.Bank]


def compile_tracker(model: sam2.Sam2) -> Tracker:
    """Binds the steps to a network."""
    steps: list[Callable[..., Any]] = [_encode, _prompt, sam2.Sam2.track, _remember]
    return Tracker(*(bind(step, model) for step in steps))


def _encode(model: sam2.Sam2, canvas: jax.Array) -> sam2.Features:
    return model.encode(canvas[None] / 255.0)


def _prompt(model: sam2.Sam2, features: sam2.Features, box: jax.Array) -> sam2.Prediction:
    return model.prompt(features, box[None])


def _remember(
    model: sam2.Sam2,
    bank: sam2.Bank,
    features: sam2.Features,
    prediction: sam2.Prediction,
    prompted: jax.Array,
) -> sam2.Bank:
    memory = model.remember(features, prediction, prompted=prompted)
    return sam2.push(sam2.anchor(bank, memory, where=prompted), memory, where=~prompted)
