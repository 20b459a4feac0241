"""Cut-outs and blurred videos, read back by FFmpeg and Pillow."""

import json
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxvos.errors import UsageError
from jaxvos.io import ArrayVideo, FileVideo
from jaxvos.io.export import export
from tests.fakes import Bright, files, square
from tests.io.exports import MASKS, image, played, save_frames, segment
from tests.io.test_video_file import encode

NOISE = np.random.default_rng(0).integers(0, 256, (*MASKS.shape, 3), np.uint8)


def striped(masks):
    """Frames of black and white stripes, of which a blur leaves grey."""
    stripes = np.uint8(np.indices(masks.shape[1:]).sum(0) // 2 % 2 * 255)
    return np.ascontiguousarray(np.broadcast_to(stripes[..., None], (*masks.shape, 3)))


def is_blurred(frames):
    return np.abs(np.asarray(frames)[..., 1] - 127.0) < 64


def walking(lefts, top=20, size=(60, 200)):
    """Masks of an object of 10×10 pixels, which is absent where it has no left edge."""
    masks = np.zeros((len(lefts), *size), np.uint8)
    for mask, left in zip(masks, lefts, strict=True):
        if left is not None:
            mask[top : top + 10, max(left, 0) : max(left + 10, 0)] = 1
    return masks


def blurred(folder, truth, found, **options):
    """Where the frames are blurred, if an object is found only in part, by their numbers."""
    video = ArrayVideo(striped(truth), frame_rate=10)
    out = segment(video, folder / "out", found, ["person"], **options)
    export(out, "blur", folder / "blur", images=True, source=video)
    return {int(p.stem): is_blurred(image(p)) for p in sorted(folder.glob("blur/video/*.png"))}


def test_a_cutout_has_the_chosen_objects_and_nothing_else(tmp_path):
    out = segment(save_frames(tmp_path / "a", NOISE), tmp_path / "out")
    export(out, "cutout", tmp_path / "cut", classes="dog", images=True)
    alpha = np.isin(MASKS, [1, 3])[..., None]
    np.testing.assert_array_equal(
        [image(tmp_path / f"cut/a/f{t}.png") for t in range(4)],
        np.concatenate([NOISE * alpha, 255 * alpha], -1),
    )


def test_a_cutout_video_has_alpha_and_the_times_of_the_segmented_frames(tmp_path):
    path = encode(tmp_path / "a.mp4", square(6), options={"qp": "0"}, pts=[0, 1, 5, 6, 20, 21])
    export(segment(path, tmp_path / "out", recipe=Bright(), fps=5), "cutout", tmp_path / "cut")
    frames, times = played(tmp_path / "cut/a.mov", "rgba")
    assert times == pytest.approx([0, 0.2, 0.8])
    with av.open(tmp_path / "cut/a.mov") as container:
        assert container.streams.video[0].codec_context.codec_tag == "ap4h"  # ProRes 4444.
    truth = square(6)[::2, ..., 0] > 200
    np.testing.assert_array_equal(frames[..., 3], 255 * truth)
    np.testing.assert_allclose(frames[..., 1], 255 * truth, atol=10)


def test_blur_covers_the_object_with_a_margin_and_leaves_the_rest(tmp_path):
    masks = walking(range(40, 60, 2))
    frames = blurred(tmp_path, masks, masks)
    for frame, mask in zip(frames.values(), masks, strict=True):
        assert frame[cv2.dilate(mask, np.ones((7, 7))) > 0].all()
        assert not frame[cv2.dilate(mask, np.ones((19, 19))) == 0].any()


@settings(max_examples=10)
@given(st.integers(-6, 6), st.sampled_from([1, 2, 4]), st.integers(5, 12))
def test_blur_covers_what_was_not_segmented_or_was_lost(tmp_path_factory, speed, step, back):
    truth = walking([95 + speed * t + round(3 * np.sin(t)) for t in range(-8, 9)])
    found = truth.copy()
    found[:2] = found[-1:] = found[5:back] = 0
    frames = blurred(tmp_path_factory.mktemp("blur"), truth, found[::step], fps=10 / step)
    assert [*frames] == [*range(17)]
    assert np.array([*frames.values()])[truth > 0].all()


def test_blur_ends_soon_after_the_object_has_gone(tmp_path):
    masks = walking([None] * 7 + [100] + [None] * 7)
    frames = blurred(tmp_path, masks, masks)
    assert all(frames[number].any() for number in range(3, 12))
    assert not any(frames[number].any() for number in (0, 1, 13, 14))


def test_blur_leaves_out_the_frames_before_the_start_and_after_the_end(tmp_path, caplog):
    masks = walking([100] * 10)
    assert [*blurred(tmp_path, masks, masks[:2], fps=2)] == [*range(10)]
    assert [*blurred(tmp_path, masks, masks[:2], fps=2, start=0.2, end=0.8)] == [*range(2, 8)]
    assert "video is cut to what was segmented: frames 2 to 7 of 10" in caplog.messages
    assert "video has masks on 2 of 6 frames; between them the blur is a guess" in caplog.messages


def test_blur_is_upright_keeps_the_timing_and_drops_the_metadata(tmp_path):
    def setup(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(90)
        stream.container.metadata.update(location="+48.8577+002.2950/", title="Annabel")
        stream.container.metadata["creation_time"] = "2020-01-02T03:04:05Z"
        stream.metadata["handler_name"] = "Annabel"

    masks, pts = walking([20] * 4, size=(120, 200)), [0, 1, 30, 32]
    path = encode(tmp_path / "a.mp4", striped(masks), options={"qp": "0"}, pts=pts, setup=setup)
    shown = np.rot90(masks.repeat(2, 2), axes=(1, 2))
    export(segment(path, tmp_path / "out", shown, ["person"]), "blur", tmp_path / "blur")
    frames, times = played(tmp_path / "blur/a.mp4")
    assert times == pytest.approx(np.divide(pts, 25))
    assert is_blurred(frames)[shown > 0].all()
    assert frames[:, :300].std() > 80
    with av.open(tmp_path / "blur/a.mp4") as container:
        tags = {**container.metadata, **container.streams.video[0].metadata}
        assert next(container.decode(video=0)).rotation == 0
    assert not tags.keys() & {"location", "title", "creation_time"}
    assert b"Annabel" not in (tmp_path / "blur/a.mp4").read_bytes()


def test_blur_writes_no_video_that_it_leaves_clear_and_says_what_still_shows(tmp_path, caplog):
    for name in "ab":
        save_frames(tmp_path / "in" / name, NOISE)
    out, to = segment(tmp_path / "in", tmp_path / "out"), tmp_path / "blur"
    assert export(out, "blur", to) == 2
    for name, changes in {"a": {"class": "dog"}, "b": {}}.items():
        tracks = json.loads((out / f"tracks/{name}.json").read_text())
        tracks["objects"][1] |= changes
        tracks["tracklets"] = [{"class": "camel", "first": 0, "last": 1, "gain": 0, "kept": False}]
        (out / f"tracks/{name}.json").write_text(json.dumps(tracks))
    caplog.clear()
    assert export(out, "blur", to, classes="camel") == 1
    assert [*files(to)] == ["b.mp4"]
    assert caplog.messages[:3] == [
        "a is left out, since it has no chosen object",
        "b still shows what the filters left out: dog ×2",
        "b may still show what selection dropped: camel ×1",
    ]
    assert "before you share it" in caplog.messages[3]


def test_no_source_is_overwritten_not_even_an_earlier_export(tmp_path):
    path = encode(tmp_path / "a.mp4", square())
    out = segment(path, tmp_path / "out", recipe=Bright())
    with pytest.raises(UsageError, match="not written by jaxvos"):
        export(out, "blur", tmp_path)
    export(out, "blur", tmp_path / "blur")
    before = files(tmp_path / "blur")
    again = segment(tmp_path / "blur", tmp_path / "again", recipe=Bright(level=60))
    with pytest.raises(UsageError, match="among the run's inputs"):
        export(again, "blur", tmp_path / "blur")
    assert files(tmp_path / "blur") == before


def test_a_source_that_has_moved_must_be_named(tmp_path):
    out = segment(save_frames(tmp_path / "a", NOISE), tmp_path / "out")
    (tmp_path / "a").rename(tmp_path / "b")
    with pytest.raises(UsageError, match="no longer at"):
        export(out, "blur", tmp_path / "blur")
    assert not (tmp_path / "blur").exists()
    export(out, "blur", tmp_path / "blur", source=tmp_path / "b")
    assert len(played(tmp_path / "blur/a.mp4")[0]) == 4


def film(path, codec, layout="mono", *, clock=0.0, sound=(0, 1)):
    """A second of video with a beep at 0.6 s. `sound` is when its track begins and ends."""
    with av.open(path, "w") as container:
        picture = container.add_stream("libx264", 25, {"bf": "0"}, width=64, height=48)
        track = container.add_stream(codec, 32_000, layout=layout)
        for number, pixels in enumerate(square(25)):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = round(25 * clock) + number, Fraction(1, 25)
            container.mux(picture.encode(frame))
        seconds = np.arange(*sound, 1 / 32_000)
        beep = np.sin(6000 * seconds, dtype=np.float32) * (abs(seconds - 0.65) < 0.05) / 2
        frame = av.AudioFrame.from_ndarray(
            np.tile(beep, (track.codec_context.channels, 1)), "fltp", layout
        )
        frame.rate, frame.time_base = 32_000, Fraction(1, 32_000)
        frame.pts = round(32_000 * (clock + sound[0]))
        for block in av.AudioResampler(frame_size=800).resample(frame):
            container.mux(track.encode(block))
        container.mux([*track.encode(), *picture.encode()])
    return path


def beeps(path):
    """The seconds at which beeps begin."""
    with av.open(path) as container:
        frames = [*container.decode(audio=0)]
    loud = np.concatenate(
        [f.time + np.flatnonzero(abs(f.to_ndarray()[0]) > 0.15) / f.rate for f in frames]
    )
    return loud[np.diff(loud, prepend=-1) > 0.1].tolist()


@pytest.mark.parametrize(
    ("name", "codec", "layout", "sound", "start"),
    [
        ("a.mp4", "aac", "stereo", (0, 1), 0),
        ("a.mkv", "pcm_s16le", "5.1", (0.3, 3), 0),
        ("a.mov", "pcm_s16le", "mono", (0, 1), 0.4),
    ],
)
def test_the_sound_stays_in_step(tmp_path, name, codec, layout, sound, start):
    path = film(tmp_path / name, codec, layout, sound=sound)
    out = segment(path, tmp_path / "out", recipe=Bright(), start=start)
    export(out, "blur", tmp_path / "blur")
    assert beeps(tmp_path / "blur/a.mp4") == pytest.approx([0.6 - start], abs=0.01)
    with av.open(tmp_path / "blur/a.mp4") as container:
        assert container.duration / av.time_base == pytest.approx(1 - start, abs=0.03)
    export(out, "blur", tmp_path / "blur", sound=False)
    with av.open(tmp_path / "blur/a.mp4") as container:
        assert not container.streams.audio


def test_the_sound_follows_a_clock_that_jumps(tmp_path):
    parts = [film(tmp_path / "part.ts", "mp2", clock=t).read_bytes() for t in (5, 5, 25_000)]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    export(segment(tmp_path / "a.ts", tmp_path / "out", recipe=Bright()), "blur", tmp_path / "blur")
    assert played(tmp_path / "blur/a.mp4")[1] == pytest.approx(np.arange(75) / 25)
    assert beeps(tmp_path / "blur/a.mp4") == pytest.approx([0.6, 1.6, 2.6], abs=0.04)


def test_the_sound_waits_through_a_pause_of_a_day(tmp_path):
    with (
        av.open(film(tmp_path / "b.mkv", "pcm_s16le")) as source,
        av.open(tmp_path / "a.mkv", "w") as target,
    ):
        streams = [*map(target.add_stream_from_template, source.streams)]
        for packet in filter(lambda packet: packet.size, source.demux()):
            pause = round(86_400 / packet.time_base) * (packet.pts * packet.time_base > 0.3)
            packet.stream, packet.pts, packet.dts = (
                streams[packet.stream_index],
                packet.pts + pause,
                packet.pts + pause,
            )
            target.mux(packet)
    export(
        segment(tmp_path / "a.mkv", tmp_path / "out", recipe=Bright()), "blur", tmp_path / "blur"
    )
    assert beeps(tmp_path / "blur/a.mp4") == pytest.approx([86_400.6], abs=0.01)


@pytest.mark.parametrize("name", ["cropped.mov", "power-loss.mp4"])
def test_an_odd_recording_is_blurred_as_it_plays(data_dir, tmp_path, name):
    video = FileVideo(data_dir / "recordings" / name)
    taken = video.times[video.times < 0.19]
    masks = walking([20] * len(taken), size=video.size[::-1])
    out = segment(video, tmp_path / "out", masks, ["person"], end=0.19)
    export(out, "blur", tmp_path / "blur")
    frames, times = played(tmp_path / f"blur/{video.name}.mp4")
    assert times == pytest.approx(taken, abs=1e-3)
    assert np.abs(frames[0].astype(int) - next(video.read()))[50:].mean() < 5
