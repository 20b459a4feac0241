"""SigLIP B/16 (Zhai et al., ICCV 2023): an image tower and a text tower that share one space."""

from jaxvos.models.siglip.network import ImageTower, Size, TextTower
from jaxvos.models.siglip.tokenizer import TOKENIZER, tokenize
from jaxvos.models.siglip.weights import LOGIT_BIAS, LOGIT_SCALE, PUBLISHED, load_image, load_text

__all__ = [
    "LOGIT_BIAS",
    "LOGIT_SCALE",
    "PUBLISHED",
    "TOKENIZER",
    "ImageTower",
    "Size",
    "TextTower",
    "load_image",
    "load_text",
    "tokenize",
]
