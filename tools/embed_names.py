"""Makes the built-in names' vectors, after an edit of names.txt: `python -m tools.embed_names`."""

from collections.abc import Sequence

import numpy as np
from absl import app

from jaxvos import names
from jaxvos.models.vocabulary import embed_prompts

_BATCH = 8


def main(argv: Sequence[str]) -> None:
    """Embeds the phrases that have no vector, and drops the vectors that have no phrase."""
    if len(argv) > 1:
        raise app.UsageError("this takes no arguments")
    prompts = sorted({names.prompt(entry.phrase) for entry in names.entries()})
    known = {}
    if names.VECTORS_FILE.exists():
        with np.load(names.VECTORS_FILE) as file:  # As stored, so that no row is rounded twice.
            known = dict(zip(file["prompts"].tolist(), file["vectors"], strict=True))
    if new := [prompt for prompt in prompts if prompt not in known]:
        known.update(zip(new, embed_prompts(new, np.float32, _BATCH), strict=True))
    vectors = np.array([known[prompt] for prompt in prompts], np.float16)
    np.savez_compressed(names.VECTORS_FILE, prompts=prompts, vectors=vectors)
    print(f"{len(prompts)} phrases, {len(new)} new, {names.VECTORS_FILE.stat().st_size:,} bytes")


if __name__ == "__main__":
    app.run(main)
