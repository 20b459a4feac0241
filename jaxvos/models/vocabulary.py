"""SigLIP as a `Vocabulary`. The built-in names need only its image tower."""

import ctypes
import platform
import threading
from collections.abc import Sequence

import jax
import numpy as np
from jax.typing import DTypeLike

from jaxvos import names
from jaxvos.models import siglip
from jaxvos.models.compiled import bind, dtype_of
from jaxvos.models.pretrained import Pretrained
from jaxvos.vision.detection import unit

_WIDTH = siglip.Size().width
_remembered: dict[DTypeLike, dict[str, np.ndarray]] = {}
_lock = threading.Lock()


class SiglipVocabulary:
    """Embeds crops and phrases. `siglip.LOGIT_SCALE` and `LOGIT_BIAS` make a cosine a logit.

    Args:
        precision: As in a config.
    """

    def __init__(self, precision: str = "auto") -> None:
        self.network = Pretrained(siglip.load_image, precision)

    def embed_crops(self, crops: np.ndarray) -> np.ndarray:
        """Returns (n, 768) unit vectors. The side is a multiple of 16, and each has one program."""
        if crops.dtype != np.uint8:
            raise TypeError(f"crops must be uint8, not {crops.dtype}")
        return _unit_rows(self.network.map(_embed_crop, [(crop,) for crop in crops]))

    def embed_phrases(self, phrases: Sequence[str]) -> np.ndarray:
        """Returns (n, 768) unit vectors.

        A call with a phrase that is neither built in nor met before loads the text tower, and
        frees it. So ask for all such phrases at once.
        """
        if isinstance(phrases, str):
            raise TypeError(f"phrases must be a list, not the one string {phrases!r}")
        prompts, dtype = list(map(names.prompt, phrases)), dtype_of(self.network.precision)
        with _lock:
            known = _remembered.setdefault(dtype, dict(names.shipped()))
            if new := sorted(set(prompts) - known.keys()):
                known.update(zip(new, embed_prompts(new, dtype), strict=True))
            return np.array([known[prompt] for prompt in prompts], np.float32).reshape(-1, _WIDTH)


def embed_prompts(prompts: Sequence[str], dtype: DTypeLike, batch: int = 1) -> np.ndarray:
    """Returns the text tower's (n, 768) unit vectors for whole prompts, `batch` at a time."""
    tokens = np.pad(siglip.tokenize(prompts), ((0, -len(prompts) % batch), (0, 0)))
    run = bind(siglip.TextTower.__call__, siglip.load_text(dtype=dtype))
    outputs = [np.array(run(part)) for part in tokens.reshape(-1, batch, tokens.shape[1])]
    del run
    if platform.libc_ver()[0] == "glibc":  # It would keep the tower's 400 MB from the system.
        ctypes.CDLL(None).malloc_trim(0)
    return _unit_rows(outputs)[: len(prompts)]


def _embed_crop(model: siglip.ImageTower, crop: jax.Array) -> jax.Array:
    return model(crop[None] / 255.0)


def _unit_rows(batches: Sequence[np.ndarray]) -> np.ndarray:
    return unit(np.array(batches, np.float32).reshape(-1, _WIDTH))
