"""Loads VGG-16's published checkpoint, or the part of it that a caller needs."""

import jax.numpy as jnp
from jax.typing import DTypeLike

from jaxvos.models import hub, loading
from jaxvos.models.compiled import default_device
from jaxvos.models.vgg.network import STAGES, Trunk, Vgg16
from jaxvos.models.winograd import WinogradConv

PUBLISHED = hub.published("timm/vgg16.tv_in1k")

# The checkpoint numbers the trunk's convolutions, ReLUs and poolings in one sequence.
_CONVOLUTIONS = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))
_TRUNK = [
    (rf"^features\.{number}\.", f"stages.{s}.{i}.")
    for s, numbers in enumerate(_CONVOLUTIONS)
    for i, number in enumerate(numbers)
]
_CLASSIFIER = [("pre_logits.fc1", "fc6"), ("pre_logits.fc2", "fc7"), ("head.fc", "fc8")]


def load(*, dtype: DTypeLike = jnp.float32, folder: hub.Folder = None) -> Vgg16:
    """Returns VGG-16 with its ImageNet weights: 553 MB in float32."""
    rules = [*_TRUNK, ("^stages", "trunk.stages"), *_CLASSIFIER]
    return loading.load(Vgg16, PUBLISHED, rules, dtype=dtype, folder=folder)


def load_frozen(*, dtype: DTypeLike = jnp.float32, folder: hub.Folder = None) -> Vgg16:
    """Returns `load`'s network in its fastest form, which is not for training.

    On a CPU in float32 that has Winograd's convolutions, and is 177 MB larger.
    """
    network = load(dtype=dtype, folder=folder)
    if jnp.dtype(dtype) == jnp.float32 and default_device().platform == "cpu":
        for stage in network.trunk.stages:
            for index, conv in enumerate(stage):
                if conv.kernel.shape[2] > 3:  # For RGB, the transforms outweigh the products.
                    stage[index] = WinogradConv(conv)  # type: ignore[assignment]
    return network


def load_trunk(
    stages: int = len(STAGES), *, dtype: DTypeLike = jnp.float32, folder: hub.Folder = None
) -> Trunk:
    """Returns VGG-16's first `stages` stages: 7 MB for three, 59 MB for five."""
    only = "|".join(pattern for pattern, _ in _TRUNK[: sum(map(len, STAGES[:stages]))])
    return loading.load(
        Trunk, PUBLISHED, _TRUNK, only=only, stages=stages, dtype=dtype, folder=folder
    )
