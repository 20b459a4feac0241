"""Loads DETR's published checkpoint."""

import os

import jax.numpy as jnp
import safetensors.numpy
from jax.typing import DTypeLike

from jaxvos.models import hub, loading
from jaxvos.models.detr.network import Detr
from jaxvos.models.resnet.weights import with_folded_trunk

PUBLISHED = hub.Published(
    "facebook/detr-resnet-50", "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81"
)

_RULES = (
    (r"^model\.", ""),
    (r"conv_encoder\.model\.", ""),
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
    return loading.fill(lambda rngs: Detr(dtype=dtype, rngs=rngs), with_folded_trunk(arrays))
