import av
import numpy as np
import pytest

from jaxvos.errors import UsageError, VideoError
from jaxvos.io import FileVideo, OverlayWriter
from jaxvos.io.drawing import draw_objects, overlay_color

FRAME = np.full((95, 161, 3), (30, 160, 90), np.uint8)
LABELS = np.zeros((95, 161), np.uint16)
LABELS[40:80, 20:60], LABELS[40:80, 100:140] = 1, 300


def test_timing_size_and_colours(tmp_path):
    path, times = tmp_path / "new" / "a:b.mp4", np.array([5, 5.04, 5.5, 6, 6.25])
    with OverlayWriter(path, (161, 95), {1: "dog 1", 300: "猫"}) as writer:
        for time in times:
            writer.write(FRAME, LABELS, time)
        assert not path.exists()
    with av.open(f"file:{path}") as container:
        stream = container.streams.video[0]
        assert (stream.codec_context.codec.name, stream.codec_context.format.name) == (
            "h264",
            "yuv420p",
        )
        assert container.duration / av.time_base == pytest.approx(1.5)
    video = FileVideo(path)
    assert video.size == (162, 96)
    np.testing.assert_allclose(video.times, times - 5)
    for frame in video.read():
        np.testing.assert_allclose(frame[90, 80], FRAME[0, 0], atol=6)
        for x, object_id in (40, 1), (120, 300):
            tinted = 0.6 * FRAME[0, 0] + 0.4 * np.array(overlay_color(object_id))
            np.testing.assert_allclose(frame[60, x], tinted, atol=10)


def test_the_label_is_above_its_object():
    dog, cat = (draw_objects(FRAME, LABELS, {1: text}) for text in ("dog", "cat"))
    rows, columns = np.nonzero((dog != cat).any(axis=2))
    assert rows.max() < 40
    assert 20 < columns.mean() < 60
    np.testing.assert_array_equal(draw_objects(FRAME, 0 * LABELS, {}), FRAME)


@pytest.mark.parametrize("corners", [[(0, 0)], [(80, 2)], [(157, 91)], [(80, 50), (80, 38)]])
def test_no_label_covers_a_small_object(corners):
    ids = np.zeros_like(LABELS)
    for number, (x, y) in enumerate(corners, 1):
        ids[y : y + 4, x : x + 4] = number
    white, black = (draw_objects(np.full_like(FRAME, level), ids, {}) for level in (255, 0))
    assert (white == black).all(axis=2).sum() > 100  # The labels are there.
    assert all((white != black)[ids == number].any() for number in range(1, len(corners) + 1))


def test_a_frame_that_h264_cannot_hold_fails_its_video(tmp_path):
    frame = np.zeros((2, 20_000, 3), np.uint8)
    with (
        pytest.raises(VideoError, match="overlay"),
        OverlayWriter(tmp_path / "a.mp4", (20_000, 2), {}) as writer,
    ):
        writer.write(frame, frame[..., 0], 0)


def test_one_tiny_frame(tmp_path):
    with OverlayWriter(tmp_path / "a.mp4", (1, 1), {1: "a long label"}) as writer:
        writer.write(FRAME[:1, :1], np.ones((1, 1), bool), 0)
    assert [frame.shape for frame in FileVideo(tmp_path / "a.mp4").read()] == [(2, 2, 3)]


def test_a_failure_leaves_no_file(tmp_path):
    def write():
        with OverlayWriter(tmp_path / "a.mp4", (161, 95), {}) as writer:
            for i in range(30):
                writer.write(FRAME, LABELS, i)
            writer.write(FRAME[1:], LABELS, 30)

    with pytest.raises(UsageError, match="expected 161×95"):
        write()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("times", "tolerance"),
    [
        ([0, 0.04, 7 * 3600, 7 * 3600 + 0.04, 20 * 3600], 1e-4),
        ([0, 0.5, 90 * 86_400, 90 * 86_400 + 0.5], 0.01),
        ([0, 1e-9, 2e-9, 3e-9, 1], 1e-4),
        ([0, 0.3, 0.6, 1.7e9, 1.7e9 + 60], 2),
    ],
)
def test_any_timeline_plays_at_the_source_times(tmp_path, times, tolerance):
    with OverlayWriter(tmp_path / "a.mp4", (161, 95), {}) as writer:
        for time in times:
            writer.write(FRAME, LABELS, time)
    with av.open(str(tmp_path / "a.mp4")) as container:
        played = [frame.time for frame in container.decode()]
    np.testing.assert_allclose(played, times, rtol=0, atol=tolerance)


def test_the_labels_of_neighbours_do_not_hide_each_other():
    frame, ids = np.zeros((200, 300, 3), np.uint8), np.zeros((200, 300), np.uint8)
    ids[80:120, 140:150] = 1
    alone = draw_objects(frame, ids, {1: "person 1"})
    ids[80:120, 150:160] = 2
    both = draw_objects(frame, ids, {1: "person 1", 2: "person 2"})
    assert alone[:78].any()
    np.testing.assert_array_equal(both[:78], alone[:78])
