"""Turns texts into the text tower's input."""

import re
from collections.abc import Sequence

import numpy as np
import tokenizers

from jaxvos.models import hub
from jaxvos.models.siglip.network import TOKENS
from jaxvos.models.siglip.weights import PUBLISHED

TOKENIZER = PUBLISHED._replace(
    file="tokenizer.json", sha256="c6e405cb7c670d56636a9402c81023a55bc6c3c53d89cf02b92f5c5005bfe920"
)


def tokenize(texts: Sequence[str], folder: hub.Folder = None) -> np.ndarray:
    """Returns (n, 64) token ids. Case and ASCII punctuation are dropped, and a long text is cut."""
    tokenizer = tokenizers.Tokenizer.from_file(str(hub.fetch(TOKENIZER, folder)))
    tokenizer.enable_truncation(TOKENS)
    tokenizer.enable_padding(length=TOKENS, pad_id=1)
    # Unlike transformers, the file spares three marks, and does not know Greek's final sigma.
    # Without those marks, no text spells a special token.
    ids = [tokenizer.encode(re.sub("[/<>]", "", text.lower())).ids for text in texts]
    return np.array(ids, np.int32).reshape(-1, TOKENS)
