"""Loads either tower from SigLIP's published checkpoint, and reads nothing of the other."""

import math

import jax.numpy as jnp
from jax.typing import DTypeLike

from jaxvos.models import hub, loading
from jaxvos.models.siglip.network import ImageTower, TextTower

PUBLISHED = hub.published("google/siglip-base-patch16-224")

LOGIT_SCALE = math.exp(4.764997)
LOGIT_BIAS = -12.932437
"""A text fits an image with the probability `sigmoid(LOGIT_SCALE * cosine + LOGIT_BIAS)`."""

_RULES = (
    (r"^(vision|text)_model\.(embeddings\.|encoder\.)?", ""),
    (r"patch_embedding|token_embedding\.weight", "embedding"),
    (r"position_embedding\.weight", "positions"),
    (r"layer_norm1|post_layernorm|final_layer_norm", "norm"),
    (r"layer_norm2|layernorm", "mlp.norm"),
    (r"head\.attention", "head"),
    (r"in_proj_", "in_proj."),
    (r"out_proj", "o_proj"),
)


def load_image(*, dtype: DTypeLike = jnp.float32, folder: hub.Folder = None) -> ImageTower:
    """Returns the image tower with its published weights."""
    return loading.load(ImageTower, PUBLISHED, _RULES, only="vision", dtype=dtype, folder=folder)


def load_text(*, dtype: DTypeLike = jnp.float32, folder: hub.Folder = None) -> TextTower:
    """Returns the text tower with its published weights."""
    return loading.load(TextTower, PUBLISHED, _RULES, only="text", dtype=dtype, folder=folder)
