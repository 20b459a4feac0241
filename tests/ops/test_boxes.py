import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from jaxvos import ops

corners = arrays(np.int32, (4, 4), elements=st.integers(0, 8), fill=st.nothing())


def draw(boxes, size=8):
    masks = np.zeros((len(boxes), size, size), bool)
    for mask, (x0, y0, x1, y1) in zip(masks, boxes, strict=True):
        mask[y0:y1, x0:x1] = True
    return masks


@pytest.mark.parametrize("convert", [np.float32, np.uint16, jnp.asarray])
@given(a=corners, b=corners)
def test_overlaps_count_pixels(convert, a, b):
    first, second = draw(a)[:, None], draw(b)
    shared, union = (first & second).sum((2, 3)), (first | second).sum((2, 3))
    area, iou = first.sum((2, 3)), shared / np.maximum(union, 1)
    a, b = convert(a), convert(b)
    assert_array_equal(ops.box_area(a), area[:, 0])
    assert_array_equal(ops.box_intersection(a, b), shared)
    assert_allclose(ops.box_iou(a, b), iou, 1e-6)
    assert_allclose(ops.box_containment(a, b), shared / np.maximum(area, 1), 1e-6)
    assert_allclose(ops.mask_iou(first, second), iou, 1e-6)


@pytest.mark.parametrize("kernel", [ops.box_intersection, ops.box_iou, ops.box_containment])
@pytest.mark.parametrize(("n", "m"), [(0, 0), (0, 2), (3, 0), (3, 2)])
def test_numpy_stays_on_the_host(kernel, n, m):
    result = kernel(np.ones((n, 4)), np.ones((m, 4)))
    assert type(result) is np.ndarray
    assert result.shape == (n, m)


def test_numpy_boxes_mix_with_traced_ones():
    box = np.array([[0.0, 0, 2, 2]])
    assert jax.jit(lambda b: ops.box_iou(box, b) + ops.box_iou(b, box))(box) == 2


@given(boxes=corners)
def test_soft_masks_are_downsampled_hard_masks(boxes):
    expected = draw(boxes).reshape(4, 2, 4, 2, 4).mean((2, 4))
    assert_allclose(ops.boxes_to_masks(boxes / 4, shape=(2, 2)), expected)
    assert_allclose(ops.boxes_to_masks(boxes / 4 - 1, shape=(1, 1)), expected[:, 1:, 1:])


@given(boxes=corners)
def test_masks_give_their_boxes_back(boxes):
    masks = draw(boxes)
    assert_array_equal(ops.masks_to_boxes(masks), boxes * masks.any((1, 2))[:, None])


@pytest.mark.parametrize("xp", [np, jnp])
@pytest.mark.parametrize(("dtype", "side"), [("int16", 400), ("float16", 400), ("int32", 100_000)])
def test_areas_beyond_the_range_of_the_boxes_type(xp, dtype, side):
    boxes = xp.asarray([[0, 0, side, side], [0, 0, side, side // 2]], dtype)
    np.testing.assert_allclose(ops.box_area(boxes), [side**2, side**2 / 2], rtol=1e-6)
    np.testing.assert_allclose(ops.box_iou(boxes, boxes), [[1, 0.5], [0.5, 1]], rtol=1e-6)
