import numpy as np
import pycocotools.mask
import pytest
import scipy.ndimage

from jaxvos.io import read_mask, write_mask
from jaxvos.io.export.coco import _rle
from jaxvos.io.export.run import Shape
from jaxvos.io.runs import Runs


def label_maps(dtype):
    """Blocks of a few ids, from empty to full, some of which are views with strides."""
    rng = np.random.default_rng(0)
    for turn in range(120):
        shape = rng.integers(1, 6, 2)
        ids = rng.integers(1, 2 + turn % 4, shape) * (rng.random(shape) < turn % 5 / 4)
        labels = ids.repeat(rng.integers(1, 4), 0).repeat(rng.integers(1, 4), 1).astype(dtype)
        yield labels.T if turn % 3 else labels


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.uint16, np.int64])
def test_boxes_are_scipys_and_the_map_comes_back(dtype):
    for labels in label_maps(dtype):
        runs, places = Runs.of(labels), scipy.ndimage.find_objects(labels.astype(int))
        boxes = {
            i: (p[1].start, p[0].start, p[1].stop, p[0].stop) for i, p in enumerate(places, 1) if p
        }
        assert runs.boxes() == boxes
        np.testing.assert_array_equal(runs.array(), labels)
        np.testing.assert_array_equal(runs.among([1, 3]), np.isin(labels, [1, 3]))


def test_the_runs_of_a_shape_are_those_of_pycocotools():
    for labels in label_maps(np.uint8):
        for number, (x0, y0, x1, y1) in Runs.of(labels).boxes().items():
            mask = labels == number
            expected = pycocotools.mask.encode(np.asfortranarray(mask))
            rle = _rle(labels.shape[::-1], Shape(mask[y0:y1, x0:x1], x0, y0))
            assert rle == expected | {"counts": expected["counts"].decode()}


def test_a_repeated_mask_is_not_confused_with_another(tmp_path):
    labels = np.zeros((4, 6), np.uint8)
    for shape, value, objects in [(4, 0, 1), (6, 0, 1), (4, 1, 1), (4, 1, 300), (4, 0, 1)] * 2:
        labels[0, 0] = value
        write_mask(tmp_path / "a.png", labels.reshape(shape, -1), objects=objects)
        mask = read_mask(tmp_path / "a.png")
        np.testing.assert_array_equal(mask, labels.reshape(shape, -1))
        assert mask.itemsize == 1 + (objects > 254)
        mask[:] = 9  # The caller owns it.
