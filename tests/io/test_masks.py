import numpy as np
import pytest
from PIL import Image

from jaxvos.errors import UsageError, VideoError
from jaxvos.io import palette_color, read_mask, write_mask

SHAPE = np.zeros((16, 24), np.uint8)
SHAPE[4:12, 8:20] = 1


@pytest.mark.parametrize(("objects", "mode"), [(0, "P"), (1, "P"), (254, "P"), (255, "I;16")])
def test_round_trip(tmp_path, objects, mode):
    labels = SHAPE.astype(int) * objects
    write_mask(tmp_path / "v" / "0.png", labels, objects=objects)
    np.testing.assert_array_equal(read_mask(tmp_path / "v" / "0.png"), labels)
    with Image.open(tmp_path / "v" / "0.png") as image:
        assert image.mode == mode


def test_palette_is_that_of_voc(tmp_path):
    write_mask(tmp_path / "0.png", np.array([[0, 1, 2, 3, 8, 20]]), objects=20)
    expected = [[0, 0, 0], [128, 0, 0], [0, 128, 0], [128, 128, 0], [64, 0, 0], [0, 64, 128]]
    with Image.open(tmp_path / "0.png") as image:
        assert np.asarray(image.convert("RGB"))[0].tolist() == expected
    assert len({palette_color(i) for i in range(1000)}) == 1000


@pytest.mark.parametrize("labels", [SHAPE * 2, -SHAPE.astype(int), SHAPE * 0.5, SHAPE[None]])
def test_labels_that_would_be_stored_wrongly(tmp_path, labels):
    with pytest.raises(UsageError, match=r"0\.png"):
        write_mask(tmp_path / "0.png", labels, objects=1)


def test_too_many_objects(tmp_path):
    with pytest.raises(VideoError, match="above the limit"):
        write_mask(tmp_path / "0.png", SHAPE, objects=70_000)


@pytest.mark.parametrize(
    "form", ["1.png", "L.png", "LA.png", "RGB.png", "RGBA.png", "L.jpg", "RGB.jpg", "L.bmp"]
)
def test_white_on_black(tmp_path, form):
    Image.fromarray(SHAPE * 255).convert(form.split(".")[0]).save(tmp_path / form)
    np.testing.assert_array_equal(read_mask(tmp_path / form), SHAPE)


@pytest.mark.parametrize(
    ("background", "foreground", "label"),
    [
        (0, 3, 3),
        ((0, 0, 0), (3, 3, 3), 3),
        ((0, 0, 0), (0, 128, 0), 2),
        ((0, 0, 0), (128, 128, 128), 7),
        ((0, 0, 0), (255, 0, 0), 0x1FF0000),
        ((255, 255, 255, 0), (128, 0, 0, 99), 1),
        ((0, 0, 0, 0), (0, 0, 0, 255), 1),
    ],
)
def test_colours_and_alpha(tmp_path, background, foreground, label):
    Image.fromarray(np.uint8([background, foreground])[SHAPE]).save(tmp_path / "0.png")
    np.testing.assert_array_equal(read_mask(tmp_path / "0.png"), SHAPE.astype(int) * label)


def test_a_reordered_palette(tmp_path):
    image = Image.fromarray(1 - SHAPE)
    image.putpalette([255, 255, 255, 0, 0, 0])
    image.save(tmp_path / "0.png")
    np.testing.assert_array_equal(read_mask(tmp_path / "0.png"), SHAPE)


BLACK, ONE, TWO, RED, BLUE = (0, 0, 0), (128, 0, 0), (0, 128, 0), (255, 0, 0), (0, 0, 255)


@pytest.mark.parametrize(
    ("palette", "ids"),
    [
        ([BLACK, TWO], [0, 2]),
        ([BLACK, TWO, ONE], [0, 2, 1]),
        ([TWO, BLACK, ONE], [2, 0, 1]),
        ([TWO], [2]),
        ([BLACK, TWO, RED], [0, 2, 0x1FF0000]),
        ([BLACK, ONE, RED], [0, 1, 2]),
        ([BLACK, TWO, RED, BLUE], [0, 1]),
        ([BLACK, BLACK, BLACK], [0, 1, 2]),
    ],
)
def test_in_our_palette_the_colour_decides_and_in_others_the_index(tmp_path, palette, ids):
    image = Image.fromarray(np.uint8([range(len(ids))]))
    image.putpalette(np.uint8(palette).tobytes())
    image.save(tmp_path / "0.png")
    assert read_mask(tmp_path / "0.png").tolist() == [ids]
