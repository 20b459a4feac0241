"""Reads a checkpoint's ResNet-50."""

import numpy as np

from jaxvos.models import loading

_RULES = (
    *((rf"\.layer{stage + 1}\.", f".stages.{stage}.") for stage in range(4)),
    (r"downsample\.0", "shortcut"),
    (r"downsample\.1", "shortcut.bn"),
    (r"\.bn(\d)", r".conv\1.bn"),
)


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
