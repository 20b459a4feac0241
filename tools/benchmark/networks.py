"""Times each network through its interface, alone and in batches, on the default device.

    python -m tools.benchmark.networks

The weights are random, so this needs no download. Times include the transfers.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from absl import app
from flax import nnx
from jax.typing import DTypeLike

from jaxvos import configs
from jaxvos.models import detr, sam2, siglip
from jaxvos.models.compiled import batch_sizes, default_device
from jaxvos.models.detector import DetrDetector
from jaxvos.models.pretrained import Pretrained
from jaxvos.models.tracker import Sam2Tracker
from jaxvos.models.vocabulary import SiglipVocabulary
from jaxvos.vision.tracking import Prompt
from tools.benchmark.measure import best_time, markdown


def _random(build: Callable[..., Any], *, dtype: DTypeLike) -> Any:
    rng = np.random.default_rng(0)
    shapes = nnx.eval_shape(lambda: build(dtype=dtype, rngs=nnx.Rngs(0)))
    return jax.tree.map(
        lambda x: jax.device_put((0.02 * rng.standard_normal(x.shape, "f4")).astype(x.dtype)),
        shapes,
    )


def _calls() -> Iterator[tuple[str, Callable[[Any], Any], Any]]:
    """Yields each call's name, the call, and one item of its batch."""
    config, rng = configs.load(), np.random.default_rng(0)
    track, (width, height) = config.track, config.scan.sizes[0]
    detector, vocabulary = DetrDetector(), SiglipVocabulary()
    tracker = Sam2Tracker(memories=track.memories, pointers=track.pointers)
    detector.network = Pretrained(_random, "auto", (detr.Detr,))
    vocabulary.network = Pretrained(_random, "auto", (siglip.ImageTower,))
    tracker.network = Pretrained(_random, "auto", (functools.partial(sam2.Sam2, sam2.Config()),))

    def image(height: int, width: int) -> np.ndarray:
        return rng.integers(0, 256, (height, width, 3), np.uint8)

    yield "DETR, a frame", detector, image(height, width)
    yield "SigLIP, a crop", lambda crops: vocabulary.embed_crops(np.stack(crops)), image(224, 224)
    yield "SAM 2's encoder, a window", tracker.encode, (canvas := image(track.side, track.side))
    (features,) = tracker.encode([canvas])
    masks = tracker.prompt(features, [Prompt(np.array([10.0, 10.0, 100.0, 100.0]))])

    def step(memories: list[sam2.Bank]) -> object:
        return tracker.remember(features, tracker.track(features, memories), memories)

    yield "SAM 2's step, an object", step, tracker.remember(features, masks, [None])[0]


def table() -> str:
    """Milliseconds for each item."""

    def cell(call: Callable[[Any], Any], batch: list[Any]) -> str:
        return f"{1e3 * best_time(lambda: jax.block_until_ready(call(batch))) / len(batch):.2f}"

    sizes = batch_sizes()
    rows = ([name, *(cell(call, [item] * n) for n in sizes)] for name, call, item in _calls())
    return markdown([default_device().device_kind, *(f"ms, {n} at once" for n in sizes)], rows)


if __name__ == "__main__":
    app.run(lambda _: print(table()))
