import pickle

import numpy as np
import pytest
from PIL import Image

from jaxvos.errors import VideoError
from jaxvos.io import FolderVideo, video


def save(path, level=0, size=(8, 6), **options):
    Image.new("RGB", size, (level,) * 3).save(path, **options)


def test_natural_order_among_stray_files(tmp_path):
    for level, name in enumerate(["f1.jpg", "F2.PNG", "f9.bmp", "f10.JPEG"]):
        save(tmp_path / name, 50 * level)
    for name in ".DS_Store", "._f1.jpg", "notes.txt", "Thumbs.db":
        (tmp_path / name).write_text("stray")
    (tmp_path / "f3.png").mkdir()
    clip = pickle.loads(pickle.dumps(FolderVideo(tmp_path)))
    assert (clip.stems, clip.size) == (("f1", "F2", "f9", "f10"), (8, 6))
    assert [frame[0, 0, 0] for frame in clip.read()] == [0, 50, 100, 150]
    assert all(frame.flags.writeable for frame in clip.read())
    assert [frame.shape for frame in clip.read(1, step=2, size=(4, 3))] == [(3, 4, 3)] * 2


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pgm"])
def test_sixteen_bits_are_scaled(tmp_path, suffix):
    Image.fromarray(np.uint16([[0, 100 * 257, 65535]])).save(tmp_path / f"0{suffix}")
    assert next(FolderVideo(tmp_path).read())[0].tolist() == [[0] * 3, [100] * 3, [255] * 3]


def test_exif_orientation(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(pixels).save(tmp_path / "0.png", exif=exif)
    clip = FolderVideo(tmp_path)
    assert clip.size == (6, 8)
    np.testing.assert_array_equal(next(clip.read()), np.rot90(pixels, -1))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda d: save(d / "1.png", size=(9, 6)), "1.png: the frame is 9×6, but 0.png is 8×6"),
        (lambda d: save(d / "0.jpg"), "0.jpg and 0.png are the same frame"),
        (lambda d: (d / "1.png").touch(), "1.png: not an image"),
        (lambda d: (d / "1.png").write_bytes((d / "0.png").read_bytes()[:45]), "1.png: .*truncat"),
        (lambda d: save(d / "1.png", size=(99, 99)), "1.png: 99×99 is above the limit"),
        (lambda d: (d / "0.png").unlink(), "holds no images"),
    ],
)
def test_faults_name_the_file(tmp_path, monkeypatch, spoil, message):
    monkeypatch.setattr(video, "MAX_PIXELS", 1000)
    save(tmp_path / "0.png")
    spoil(tmp_path)
    with pytest.raises(VideoError, match=message):
        list(FolderVideo(tmp_path).read())
