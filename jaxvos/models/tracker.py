"""SAM 2.1 as a `MaskTracker`."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from jaxvos.models import sam2
from jaxvos.models.pretrained import Pretrained
from jaxvos.vision.tracking import Prompt, TrackedMask


class Sam2Tracker:
    """Takes images whose sides are multiples of 32.

    Each image and each object is a call of its own, so that one program serves any number. The
    calls of a batch are queued together, and the host waits for them once.

    Args:
        size: "tiny" or "small".
        precision: As in a config.
        memories: The images that it remembers of an object, the prompted one included.
        pointers: The images whose object pointers it remembers.
    """

    def __init__(
        self, size: str = "tiny", precision: str = "auto", *, memories: int = 7, pointers: int = 16
    ) -> None:
        self.network = Pretrained(sam2.load, precision, (size,))
        self._capacity = {"slots": memories, "pointers": pointers}

    def encode(self, images: Sequence[np.ndarray]) -> list[sam2.Features]:
        """Returns the features of each uint8 RGB image."""
        return [self.network.run(_encode, image) for image in images]

    def prompt(self, features: sam2.Features, prompts: Sequence[Prompt]) -> list[TrackedMask]:
        """Returns each prompt's mask on one image."""
        return _as_masks([self._prompt(features, prompt) for prompt in prompts], prompted=True)

    def track(self, features: sam2.Features, memories: Sequence[sam2.Bank]) -> list[TrackedMask]:
        """Returns each remembered object's mask on one image."""
        predictions = [self.network.run(sam2.Sam2.track, features, bank) for bank in memories]
        return _as_masks(predictions, prompted=False)

    def remember(
        self,
        features: sam2.Features,
        masks: Sequence[TrackedMask],
        memories: Sequence[sam2.Bank | None],
    ) -> list[sam2.Bank]:
        """Returns each object's memory with its mask added. A prompted mask becomes the anchor."""
        banks = (b or sam2.empty_bank(1, features.image_size, **self._capacity) for b in memories)
        return [
            self.network.run(_remember, bank, features, mask.logits, *mask.details)
            for mask, bank in zip(masks, banks, strict=True)
        ]

    def _prompt(self, features: sam2.Features, prompt: Prompt) -> sam2.Prediction:
        box, on, off, mask = prompt
        if mask is not None:
            if any(other is not None for other in (box, on, off)):
                raise ValueError("a prompt that has a mask takes neither a box nor points")
            return self.network.run(sam2.Sam2.adopt, features, np.asarray(mask, bool)[None])
        on, off = (np.reshape([] if xy is None else xy, (1, -1, 2)) for xy in (on, off))
        labels = np.repeat([[1, 0]], [on.shape[1], off.shape[1]], axis=1)
        points = sam2.Points(np.hstack([on, off]), labels) if labels.size else None  # type: ignore[arg-type]
        boxes = None if box is None else np.asarray(box, np.float32)[None]
        return self.network.run(_prompt, features, boxes, points)


def _as_masks(predictions: Sequence[sam2.Prediction], prompted: bool) -> list[TrackedMask]:
    fetched = jax.device_get([(p.logits, p.iou, p.presence) for p in predictions])
    return [
        TrackedMask(logits[0], iou.item() * (presence.item() > 0), (prediction, prompted))
        for (logits, iou, presence), prediction in zip(fetched, predictions, strict=True)
    ]


def _encode(model: sam2.Sam2, image: np.ndarray) -> sam2.Features:
    return model.encode(jnp.asarray(image)[None] / 255.0)


def _prompt(
    model: sam2.Sam2, features: sam2.Features, boxes: jax.Array | None, points: sam2.Points | None
) -> sam2.Prediction:
    return model.prompt(features, boxes, points=points)


def _remember(
    model: sam2.Sam2,
    bank: sam2.Bank,
    features: sam2.Features,
    logits: jax.Array,
    prediction: sam2.Prediction,
    prompted: jax.Array,
) -> sam2.Bank:
    memory = model.remember(features, prediction._replace(logits=logits[None]), prompted=prompted)
    return sam2.push(sam2.anchor(bank, memory, where=prompted), memory, where=~prompted)
