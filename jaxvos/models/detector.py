"""DETR as a `Detector`. Its own backbone describes each box, which costs no second network."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from jaxvos import ops
from jaxvos.classes import COCO_CLASSES, COCO_IDS
from jaxvos.models import detr
from jaxvos.models.pretrained import Pretrained
from jaxvos.vision.detection import Detections, describe, middle

_NEGLIGIBLE = 1e-3  # A class that is less probable is not listed.


class DetrDetector:
    """Finds COCO's classes, the most confident detection first.

    Args:
        precision: As in a config.
        confidence: Less confident detections are dropped.
        overlap: So is the less confident of two boxes with a greater IoU than this.
    """

    def __init__(
        self, precision: str = "auto", *, confidence: float = 0.5, overlap: float = 0.85
    ) -> None:
        self.network = Pretrained(detr.load, precision)
        self._confidence, self._overlap = confidence, overlap

    def __call__(self, images: Sequence[np.ndarray]) -> list[Detections]:
        """Returns each frame's detections."""
        outputs = self.network.map(_queries, [(image,) for image in images])
        return [self._keep(image, *output) for image, output in zip(images, outputs, strict=True)]

    def _keep(self, image: np.ndarray, *queries: np.ndarray) -> Detections:
        boxes, probabilities, texture, features = queries
        scores = probabilities.sum(1)
        order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= self._confidence)]
        kept = order[~np.tril(ops.box_iou(boxes[order], boxes[order]) > self._overlap, -1).any(1)]
        classes = [
            {COCO_CLASSES[i]: float(row[i]) for i in np.flatnonzero(row >= _NEGLIGIBLE)}
            for row in probabilities[kept]
        ]
        appearance = describe(image, boxes[kept], texture[kept])
        return Detections(boxes[kept], scores[kept], classes, appearance, features[kept])


def _queries(model: detr.Detr, image: np.ndarray) -> tuple[jax.Array, ...]:
    """Returns each query's box and probabilities, and its mean features in the last two stages."""
    output = model(jnp.asarray(image)[None] / 255.0)
    boxes = jnp.clip(output.boxes[0], 0.0, 1.0)

    def pool(stage: jax.Array) -> jax.Array:
        rows, columns = stage.shape[1:3]
        cells = middle(boxes) * np.array([columns, rows] * 2)  # type: ignore[arg-type]
        masks = ops.boxes_to_masks(cells, shape=(rows, columns))
        return ops.l2_normalise(ops.pool_features(masks, stage[0]))

    probabilities = jax.nn.softmax(output.logits[0])[:, np.array(COCO_IDS)]
    return boxes, probabilities, *map(pool, output.stages[2:])
