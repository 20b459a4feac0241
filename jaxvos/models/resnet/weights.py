"""Loads the classifier's published checkpoint, and reads any checkpoint's ResNet-50."""

import os
from collections.abc import Mapping

import jax.numpy as jnp
import numpy as np
import safetensors.numpy
from jax.typing import DTypeLike

from jaxvos.models import hub, loading
from jaxvos.models.resnet.network import Classifier

PUBLISHED = hub.Published(
    "timm/resnet50.a1_in1k", "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb"
)

_RULES = (
    *((rf"\.layer{stage + 1}\.", f".stages.{stage}.") for stage in range(4)),
    (r"downsample\.0", "shortcut"),
    (r"downsample\.1", "shortcut.bn"),
    (r"\.bn(\d)", r".conv\1.bn"),
)


def load(
    *, dtype: DTypeLike = jnp.float32, folder: str | os.PathLike[str] | None = None
) -> Classifier:
    """Returns the ImageNet classifier of Wightman et al., "ResNet strikes back" (2021).

    Args:
        dtype: Of the operands of the network's products.
        folder: Searched for the weights before any download; see `hub.fetch`.
    """
    arrays = safetensors.numpy.load_file(hub.fetch(PUBLISHED, folder))
    arrays = with_folded_trunk(loading.rename(arrays, [(r"^(?!fc\.)", "trunk.")]))
    return loading.fill(lambda rngs: Classifier(dtype=dtype, rngs=rngs), arrays)


def with_folded_trunk(checkpoint: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Renames a ResNet's weights to ours, and folds each batch norm into its convolution."""
    arrays, suffix = loading.rename(checkpoint, _RULES), ".bn.running_var"
    for conv in [name.removesuffix(suffix) for name in arrays if name.endswith(suffix)]:
        weight, bias, mean, variance = (
            arrays.pop(f"{conv}.bn.{part}")
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        arrays.pop(f"{conv}.bn.num_batches_tracked", None)
        gain = weight / np.sqrt(variance + 1e-5)
        arrays[f"{conv}.weight"] = arrays[f"{conv}.weight"] * gain[:, None, None, None]
        arrays[f"{conv}.bias"] = bias - mean * gain
    return arrays
