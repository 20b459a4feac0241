import numpy as np
import pytest

from jaxvos.vision.batching import bucket, in_batches, pad


def test_a_bucket_is_the_first_doubling_that_holds_the_size():
    for size in range(100):
        assert bucket(size, 3) == min(3 * 2**k for k in range(9) if 3 * 2**k >= size)


def test_padding_is_numpys():
    array = np.arange(24, dtype=np.int8).reshape(2, 3, 4)
    expected = np.pad(array, [(0, 3), (0, 1), (0, 0)])
    np.testing.assert_array_equal(pad(array, 5, 4), expected, strict=True)


@pytest.mark.parametrize("count", [1, 3, 4, 9])
def test_batches_have_one_shape_and_the_padding_is_dropped(count):
    shapes = set()

    def double(items):
        shapes.add(items.shape)
        return {"twice": 2 * items}

    assert in_batches(double, np.arange(count), 4)["twice"].tolist() == list(range(0, 2 * count, 2))
    assert shapes == {(4,)}
