"""Loads DETR's published checkpoint."""

import os

import jax.numpy as jnp
import numpy as np
import safetensors.numpy
from flax import nnx
from jax.typing import DTypeLike

from jaxvos.models import hub, loading
from jaxvos.models.detr.network import Detr

PUBLISHED = hub.Published(
    "facebook/detr-resnet-50", "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81"
)

_RULES = (
    (r"^model\.", ""),
    (r"conv_encoder\.model\.", ""),
    *((rf"\.layer{stage + 1}\.", f".stages.{stage}.") for stage in range(4)),
    (r"downsample\.0", "shortcut"),
    (r"downsample\.1", "shortcut.bn"),
    (r"\.bn(\d)", r".conv\1.bn"),
    (r"^(en|de)coder\.layers", r"\1coder"),
    (r"decoder\.layernorm", "decoder_norm"),
    (r"_layer_norm", "_norm"),
    (r"out_proj", "o_proj"),
    (r"fc1", "mlp.layers.0"),
    (r"fc2", "mlp.layers.1"),
    (r"query_position_embeddings\.weight", "queries"),
    (r"class_labels_classifier", "classifier"),
)


def load(*, dtype: DTypeLike = jnp.float32, folder: str | os.PathLike[str] | None = None) -> Detr:
    """Returns DETR-R50 with its COCO weights.

    Args:
        dtype: Of the operands of the network's products.
        folder: Searched for the weights before any download; see `hub.fetch`.
    """
    arrays = loading.rename(safetensors.numpy.load_file(hub.fetch(PUBLISHED, folder)), _RULES)
    _fold_batch_norms(arrays)
    return loading.fill(lambda: Detr(dtype=dtype, rngs=nnx.Rngs(0)), arrays)


def _fold_batch_norms(arrays: dict[str, np.ndarray]) -> None:
    """Replaces each convolution and its `.bn` by one convolution with a bias."""
    suffix = ".bn.running_var"
    for conv in [name.removesuffix(suffix) for name in arrays if name.endswith(suffix)]:
        weight, bias, mean, variance = (
            arrays.pop(f"{conv}.bn.{part}")
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        arrays.pop(f"{conv}.bn.num_batches_tracked", None)
        gain = weight / np.sqrt(variance + 1e-5)
        arrays[f"{conv}.weight"] = arrays[f"{conv}.weight"] * gain[:, None, None, None]
        arrays[f"{conv}.bias"] = bias - mean * gain
