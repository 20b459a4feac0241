"""Loads DETR's published checkpoint."""

import jax.numpy as jnp
from jax.typing import DTypeLike

from jaxvos.models import hub, loading
from jaxvos.models.detr.network import Detr
from jaxvos.models.resnet.weights import with_folded_trunk

PUBLISHED = hub.published("facebook/detr-resnet-50")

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


def load(*, dtype: DTypeLike = jnp.float32, folder: hub.Folder = None) -> Detr:
    """Returns DETR-R50 with its COCO weights."""
    return loading.load(Detr, PUBLISHED, _RULES, with_folded_trunk, dtype=dtype, folder=folder)
