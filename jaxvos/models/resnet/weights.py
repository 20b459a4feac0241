"""Loads the classifier's published checkpoint, and reads any checkpoint's ResNet-50."""

import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike

from jaxvos.models import hub, loading
from jaxvos.models.resnet.network import Classifier

PUBLISHED = hub.published("timm/resnet50.a1_in1k")

_RULES = (
    *((rf"\.layer{stage + 1}\.", f".stages.{stage}.") for stage in range(4)),
    (r"downsample\.0", "shortcut"),
    (r"downsample\.1", "shortcut.bn"),
    (r"\.bn(\d)", r".conv\1.bn"),
)


def load(*, dtype: DTypeLike = jnp.float32, folder: hub.Folder = None) -> Classifier:
    """Returns the ImageNet classifier of Wightman et al., "ResNet strikes back" (2021)."""
    rules = [(r"^(?!fc\.)", "trunk.")]
    return loading.load(Classifier, PUBLISHED, rules, with_folded_trunk, dtype=dtype, folder=folder)


def with_folded_trunk(checkpoint: loading.Arrays) -> loading.Arrays:
    """Returns a ResNet's weights by our names, each batch norm folded into its convolution."""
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
