"""SAM 2.1 as a `MaskTracker`."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from jaxvos.models import sam2
from jaxvos.models.pretrained import Pretrained
from jaxvos.vision.tracking import Prompt, TrackedMask

_IOU_SCALE = 0.05


class Sam2Tracker:
    """Takes images whose sides are multiples of 32.

    On an accelerator, the images of a call are one batch, and so are its objects.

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
        return self.network.map(_encode, [(image,) for image in images], fetch=False)

    def prompt(self, features: sam2.Features, prompts: Sequence[Prompt]) -> list[TrackedMask]:
        """Returns each prompt's mask on one image."""
        return _as_masks(self.network.map(_prompt, [*map(_arrays, prompts)], features), True)

    def track(self, features: sam2.Features, memories: Sequence[sam2.Bank]) -> list[TrackedMask]:
        """Returns each remembered object's mask on one image."""
        predictions = self.network.map(_track, [(bank,) for bank in memories], features)
        return _as_masks(predictions, False)

    def remember(
        self,
        features: sam2.Features,
        masks: Sequence[TrackedMask],
        memories: Sequence[sam2.Bank | None],
    ) -> list[sam2.Bank]:
        """Returns each object's memory with its mask added. A prompted mask becomes the anchor."""
        banks = (b or sam2.empty_bank(1, features.image_size, **self._capacity) for b in memories)
        rows = [(bank, m.logits, *m.details) for m, bank in zip(masks, banks, strict=True)]
        return self.network.map(_remember, rows, features, fetch=False)


def _arrays(prompt: Prompt) -> tuple[np.ndarray | None, sam2.Points | None, np.ndarray | None]:
    box, on, off, mask = prompt
    if mask is not None:
        if any(other is not None for other in (box, on, off)):
            raise ValueError("a prompt that has a mask takes neither a box nor points")
        return None, None, np.asarray(mask, bool)[None]
    on, off = (np.reshape([] if xy is None else xy, (1, -1, 2)) for xy in (on, off))
    labels = np.repeat([[1, 0]], [on.shape[1], off.shape[1]], axis=1)
    points = sam2.Points(np.hstack([on, off]), labels) if labels.size else None  # type: ignore[arg-type]
    return None if box is None else np.asarray(box, np.float32)[None], points, None


def _as_masks(predictions: Sequence[sam2.Prediction], prompted: bool) -> list[TrackedMask]:
    return [
        TrackedMask(np.asarray(p.logits[0]), p.iou.item() * (p.presence.item() > 0), (p, prompted))
        for p in predictions
    ]


def _encode(model: sam2.Sam2, image: np.ndarray) -> sam2.Features:
    return model.encode(jnp.asarray(image)[None] / 255.0)


def _prompt(
    model: sam2.Sam2,
    features: sam2.Features,
    boxes: jax.Array | None,
    points: sam2.Points | None,
    masks: jax.Array | None,
) -> sam2.Prediction:
    if masks is not None:
        return model.adopt(features, masks)
    return model.prompt(features, boxes, points=points)


def _track(model: sam2.Sam2, features: sam2.Features, bank: sam2.Bank) -> sam2.Prediction:
    """Blends the three readings of a mask by their IoUs, which is better than taking the best."""
    candidates = model.decode(features, bank=bank)
    weights = jax.nn.softmax(candidates.iou[:, 1:] / _IOU_SCALE)[..., None, None]
    blend = (weights * candidates.logits[:, 1:]).sum(1)
    return candidates.choose(ambiguous=True)._replace(logits=blend)


def _remember(
    model: sam2.Sam2,
    features: sam2.Features,
    bank: sam2.Bank,
    logits: jax.Array,
    prediction: sam2.Prediction,
    prompted: jax.Array,
) -> sam2.Bank:
    memory = model.remember(features, prediction._replace(logits=logits[None]), prompted=prompted)
    return sam2.push(sam2.anchor(bank, memory, where=prompted), memory, where=~prompted)
