"""What a recipe asks of a vocabulary."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np


class Vocabulary(Protocol):
    """Puts pictures and phrases in one space, where a picture lies near what describes it."""

    def embed_crops(self, crops: np.ndarray) -> np.ndarray:
        """Returns (n, d) float32 unit vectors for uint8 RGB crops, (n, side, side, 3)."""

    def embed_phrases(self, phrases: Sequence[str]) -> np.ndarray:
        """Returns (n, d) float32 unit vectors for bare phrases, such as "worker in a helmet"."""
