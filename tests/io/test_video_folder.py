import hashlib
import pickle
import struct

import numpy as np
import pytest
from PIL import Image

from jaxvos.errors import UsageError, VideoError
from jaxvos.io import ArrayVideo, FolderVideo, video
from jaxvos.io.excerpt import Excerpt, Sampling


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


@pytest.mark.parametrize("suffix", [".png", ".tif", ".jpg", ".webp", ".avif"])
def test_exif_orientation(tmp_path, suffix):
    pixels = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(pixels).save(tmp_path / f"0{suffix}", exif=exif)
    clip = FolderVideo(tmp_path)
    assert clip.size == (6, 8)
    if suffix in (".png", ".tif"):
        np.testing.assert_array_equal(next(clip.read()), np.rot90(pixels, -1))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda d: save(d / "0.jpg"), "0.jpg and 0.png are the same frame"),
        (lambda d: (d / "0.png").write_bytes(b""), "0.png: not an image"),
        (lambda d: (d / "0.png").write_bytes((d / "0.png").read_bytes()[:45]), "0.png: .*truncat"),
        (lambda d: save(d / "0.png", size=(99, 99)), "0.png: 99×99 is above the limit"),
        (lambda d: (d / "0.png").unlink(), "holds no images"),
    ],
)
def test_faults_name_the_file(tmp_path, monkeypatch, spoil, message):
    monkeypatch.setattr(video, "MAX_PIXELS", 1000)
    save(tmp_path / "0.png")
    spoil(tmp_path)
    with pytest.raises(VideoError, match=message):
        list(FolderVideo(tmp_path).read())


def photographs(folder, clocks):
    for i, clock in enumerate(clocks.split()):
        exif = Image.Exif()
        if clock != "-":
            time, _, fraction = clock.partition(".")
            exif[0x8769] = {0x9003: f"2024:06:01 {time}", 0x9291: fraction or "  "}
        save(folder / f"{i}.jpg", exif=exif)
    return folder


@pytest.mark.parametrize(
    ("clocks", "times"),
    [
        ("08:00:00.5 08:00:01.025 15:00:00", [0, 0.525, 25_199.5]),
        ("08:00:00 08:00:00 09:00:00 09:00:00", [0, 0.5, 3600, 3600.5]),
        ("- 08:00:10 - 08:00:30 99:99:99", [0, 10, 20, 30, 40]),
        ("08:00:00 08:00:10 03:00:00 08:00:50 08:01:00", [0, 10, 30, 50, 60]),
        ("08:00:00 08:00:10 03:00:00 03:00:10", [0, 10, 20, 30]),
        ("08:00:00 08:00:00 08:00:00", None),
        ("08:00:02 08:00:01 08:00:00", None),
        ("- 08:00:00 -", None),
        ("- - -", None),
    ],
)
def test_times_come_from_exif(tmp_path, clocks, times):
    clip = Excerpt(FolderVideo(photographs(tmp_path, clocks)), Sampling())
    assert clip.timed == (times is not None)
    np.testing.assert_allclose(clip.times, times or np.arange(3) / 24, atol=1e-5)


def test_a_given_rate_overrides(tmp_path):
    folder, array = photographs(tmp_path, "08:00:00 09:00:00"), np.zeros((2, 4, 4, 3), np.uint8)
    for clip in FolderVideo(folder, frame_rate=0.5), ArrayVideo(array, frame_rate=0.5):
        assert (clip.times.tolist(), clip.timed) == ([0, 2], True)
    assert not ArrayVideo(array).timed
    for rate in 0, -1, np.inf, np.nan:
        with pytest.raises(UsageError, match="frame_rate must be a positive number"):
            FolderVideo(folder, frame_rate=rate)


def test_other_sizes_are_scaled_to_the_commonest(tmp_path):
    for i, size in enumerate([(3, 5), (8, 6), (8, 6), (20, 10)]):
        save(tmp_path / f"{i}.png", 10 * i, size)
    clip = FolderVideo(tmp_path)
    assert (clip.size, clip.damage) == ((8, 6), None)
    np.testing.assert_array_equal(list(clip.read()), [np.full((6, 8, 3), 10 * i) for i in range(4)])


def test_unreadable_photographs_are_left_out_and_reported(tmp_path):
    paths = [tmp_path / f"{i}.jpg" for i in range(4)]
    for path in paths:
        Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)).save(path)
    paths[0].write_bytes(b"")
    paths[2].write_bytes(paths[2].read_bytes()[:-500])
    clip = Excerpt(FolderVideo(tmp_path), Sampling())
    assert (clip.stems, len(list(clip.read()))) == (("1", "3"), 2)
    assert clip.damage == "Unreadable images are left out: 0.jpg, 2.jpg."
    digests = b"".join(hashlib.sha256(path.read_bytes()).digest() for path in paths)
    assert clip.fingerprint() == hashlib.sha256(digests).hexdigest()


def test_a_damaged_avif_is_left_out(tmp_path):
    for name in "0.avif", "1.avif":
        save(tmp_path / name)
    head, mark, pixels = (tmp_path / "0.avif").read_bytes().partition(b"mdat")
    (tmp_path / "0.avif").write_bytes(head + mark + bytes(len(pixels)))
    assert FolderVideo(tmp_path).damage == "Unreadable images are left out: 0.avif."


@pytest.mark.parametrize("suffix", [".jpg", ".webp", ".png"])
@pytest.mark.parametrize("tag", [0x0112, 0x8769], ids=["orientation", "directory"])
def test_a_photograph_with_damaged_exif_is_read(tmp_path, suffix, tag):
    entry = struct.pack(">HHII", tag, 4, 1000, 1000)  # Its values lie past the end.
    exif = b"Exif\0\0MM\0*" + struct.pack(">IH", 8, 1) + entry + bytes(4)
    save(tmp_path / f"0{suffix}", exif=exif)
    clip = FolderVideo(tmp_path)
    assert (clip.damage, next(clip.read()).shape) == (None, (6, 8, 3))


def test_kept_images_are_read_once(tmp_path):
    for level in 10, 20:
        Image.new("RGB", (8, 6), (level,) * 3).save(tmp_path / f"{level}.png")
    clip = FolderVideo(tmp_path)
    with clip.keeping():
        next(clip.read())[:] = 0  # The caller owns it.
        (tmp_path / "10.png").unlink()
        assert [frame.mean() for frame in clip.read()] == [10, 20]
    with pytest.raises(VideoError):
        next(clip.read())
