"""Loads VGG-16's published checkpoint, or the part of it that a caller needs."""

import os

import jax.numpy as jnp
import numpy as np
import safetensors
from jax.typing import DTypeLike

from jaxvos.models import hub, loading
from jaxvos.models.vgg.network import STAGES, Trunk, Vgg16

PUBLISHED = hub.Published(
    "timm/vgg16.tv_in1k", "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8"
)

# The checkpoint numbers the trunk's convolutions, ReLUs and poolings in one sequence.
_CONVOLUTIONS = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))
_CLASSIFIER = {"fc6": "pre_logits.fc1", "fc7": "pre_logits.fc2", "fc8": "head.fc"}


def load(*, dtype: DTypeLike = jnp.float32, folder: str | os.PathLike[str] | None = None) -> Vgg16:
    """Returns VGG-16 with its ImageNet weights: 553 MB in float32.

    Args:
        dtype: Of the operands of the network's products.
        folder: Searched for the weights before any download; see `hub.fetch`.
    """
    layers = {f"trunk.{ours}": theirs for ours, theirs in _trunk_layers(len(STAGES)).items()}
    arrays = _read(layers | _CLASSIFIER, folder)
    return loading.fill(lambda rngs: Vgg16(dtype=dtype, rngs=rngs), arrays)


def load_trunk(
    stages: int = len(STAGES),
    *,
    dtype: DTypeLike = jnp.float32,
    folder: str | os.PathLike[str] | None = None,
) -> Trunk:
    """Like `load`, but reads only the first `stages` stages: 7 MB for three, 59 MB for five."""
    arrays = _read(_trunk_layers(stages), folder)
    return loading.fill(lambda rngs: Trunk(stages, dtype=dtype, rngs=rngs), arrays)


def _trunk_layers(stages: int) -> dict[str, str]:
    return {
        f"stages.{s}.{i}": f"features.{number}"
        for s, numbers in enumerate(_CONVOLUTIONS[:stages])
        for i, number in enumerate(numbers)
    }


def _read(layers: dict[str, str], folder: str | os.PathLike[str] | None) -> dict[str, np.ndarray]:
    """Reads the layers that are the values of `layers`, and names them by its keys."""
    with safetensors.safe_open(hub.fetch(PUBLISHED, folder), "numpy") as file:
        return {
            f"{ours}.{part}": file.get_tensor(f"{theirs}.{part}")
            for ours, theirs in layers.items()
            for part in ("weight", "bias")
        }
