"""Measures how well the polygons of the YOLO export match masks, and prints a table.

    python -m tools.polygons $JAXVOS_DATA/{davis16-train,several,scenes}/masks

Each object on each frame counts once. Its polygon is filled as in Ultralytics, and as in COCO.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import pycocotools.mask
from absl import app

from jaxvos.evaluation import jaccard
from jaxvos.io import read_mask
from jaxvos.io.export.polygons import inner_outline
from tools.benchmark.measure import markdown


def _scores(path: Path) -> Iterator[list[float]]:
    ids = read_mask(path)
    for number in np.unique(ids[ids > 0]):
        points = inner_outline(mask := ids == number)
        opencv = cv2.fillPoly(np.zeros(ids.shape, np.uint8), [points.astype(np.int32)], (1,))
        (rle,) = pycocotools.mask.frPyObjects([points.ravel().tolist()], *ids.shape)
        yield [jaccard(filled > 0, mask) for filled in (opencv, pycocotools.mask.decode(rle))]


def main(argv: Sequence[str]) -> None:
    """Prints a row for each folder of clips' masks."""
    rows = []
    for folder in map(Path, argv[1:]):
        scores = [pair for path in folder.glob("*/*.png") for pair in _scores(path)]
        rows.append([folder.parent.name, len(scores), *np.mean(scores, 0).round(3)])
    print(markdown(["Clips", "Masks", "OpenCV", "pycocotools"], rows))


if __name__ == "__main__":
    app.run(main)
