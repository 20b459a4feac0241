import pickle
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from jaxvos.errors import UsageError, VideoError
from jaxvos.io import FileVideo, decoding, find_videos, video
from jaxvos.io.video_file import SCALING

COUNT = 40
X264 = {"x264-params": "keyint=8:min-keyint=8:scenecut=0:bframes=2:b-adapt=0"}
X265 = {"x265-params": "keyint=8:min-keyint=8:bframes=3:b-adapt=0:log-level=none:pools=1"}
ENCODINGS = {
    "h264.mp4": {"options": X264},
    "h264.mkv": {"options": X264},
    "h264.avi": {"options": X264},
    "h264.ts": {"options": X264},
    "h264.flv": {"options": X264},
    "raw.h264": {"options": X264},
    "open-gop.mp4": {"options": {"x264-params": X264["x264-params"] + ":open-gop=1"}},
    "refresh.mp4": {"options": {"x264-params": "keyint=8:intra-refresh=1:bframes=0:ref=1"}},
    "interlaced.mp4": {"options": {"x264-params": X264["x264-params"] + ":interlaced=1"}},
    "fragments.mp4": {"options": X264, "muxer": {"movflags": "frag_keyframe+empty_moov"}},
    "hevc.mov": {"codec": "libx265", "options": X265},
    "vp8.webm": {"codec": "libvpx", "options": {"g": "8"}},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"g": "8", "cpu-used": "8"}},
    "av1.mkv": {"codec": "libsvtav1", "options": {"g": "8", "preset": "12"}},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"g": "8", "bf": "2"}},
    "mpeg2.mpg": {
        "codec": "mpeg2video",
        "options": {"g": "8", "bf": "2"},
        "muxer": {"packetsize": "128"},
    },
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "grey.mkv": {"codec": "ffv1", "pix_fmt": "gray"},
    "ten-bit.mp4": {"options": X264, "pix_fmt": "yuv420p10le"},
    "unusual.nut": {"codec": "mpeg4", "options": {"g": "8"}},
    "anim.gif": {"codec": "gif", "pix_fmt": "rgb8"},
}


def moving(count=COUNT):
    noise = np.random.default_rng(0).integers(0, 256, (8, 12, 3), np.uint8)
    image = cv2.resize(noise, (96, 64))
    return [np.roll(image, 2 * i, axis=1) for i in range(count)]


def in_a_thread(function):
    """SVT-AV1 gives root's thread real-time priority for good, which starves all other tests."""

    def run(*arguments, **options):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(function, *arguments, **options).result()

    return run


@in_a_thread
def encode(
    path, frames, codec="libx264", pix_fmt="yuv420p", options=None, muxer=None, pts=None, setup=None
):
    with av.open(f"file:{path}", "w", container_options=muxer or {}) as container:
        stream = container.add_stream(codec, rate=25, options=options or {})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.pix_fmt = pix_fmt
        if setup:
            setup(stream)
        for i, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = pts[i] if pts else i, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def deinterlaced(frames):
    graph = av.filter.Graph()
    bwdif = graph.add("bwdif", "mode=send_frame:deint=interlaced")
    source = graph.add_buffer(frames[0], time_base=Fraction(1, 25))
    graph.link_nodes(source, bwdif, graph.add("buffersink")).configure()
    for frame in *frames, None:
        graph.push(frame)
    return [graph.pull() for _ in frames]


def straight(path):
    with av.open(str(path)) as container:
        frames = list(container.decode(video=0))
        if any(frame.interlaced_frame for frame in frames):
            frames = deinterlaced(frames)
        return [frame.to_ndarray(format="rgb24", interpolation=SCALING) for frame in frames]


def assert_reads_as_straight_decode(path):
    clip, expected = FileVideo(path), straight(path)
    assert len(clip) == len(expected)
    np.testing.assert_array_equal(list(clip.read()), expected)
    for start in range(len(expected)):
        np.testing.assert_array_equal(
            list(clip.read(start, start + 3)), expected[start : start + 3]
        )
    np.testing.assert_array_equal(list(clip.read(3, 99, step=7)), expected[3::7])


@pytest.fixture(scope="module", params=ENCODINGS)
def encoded(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("clips") / request.param
    return encode(path, moving(), **ENCODINGS[request.param])


def test_every_start_gives_the_frames_of_a_straight_decode(encoded):
    assert_reads_as_straight_decode(encoded)
    clip = pickle.loads(pickle.dumps(FileVideo(encoded)))
    assert (len(clip), clip.size, clip.stems[-1]) == (COUNT, (96, 64), "00039")
    np.testing.assert_allclose(clip.times, np.arange(COUNT) / 25, atol=1e-3)
    assert (len(list(clip.read())), clip.damage, clip.timed) == (COUNT, None, True)


def test_scattered_frames_are_those_of_a_straight_decode(encoded, monkeypatch):
    monkeypatch.setattr("jaxvos.io.decoding._LONG_GAP", 4)
    chosen = [1, 2, 7, 22, 23, 39]
    frames = list(FileVideo(encoded).read_at(chosen, (96, 64)))
    np.testing.assert_array_equal(frames, np.array(straight(encoded))[chosen])


@pytest.fixture
def decoded(monkeypatch):
    """The frames that the decoder gives from now on."""
    seen, decode = [], decoding.decode
    monkeypatch.setattr(decoding, "decode", lambda *a: (seen.append(f) or f for f in decode(*a)))
    return seen


def test_a_sparse_read_passes_over_what_nothing_refers_to(tmp_path, decoded):
    options = {"x264-params": "bframes=3:b-adapt=0:scenecut=0"}
    clip = FileVideo(encode(tmp_path / "a.mp4", moving(), options=options))
    expected = straight(clip.path)
    for start in range(len(clip) - 35):
        decoded.clear()
        np.testing.assert_array_equal(list(clip.read(start, step=5)), expected[start::5])
        assert len(decoded) < 0.7 * COUNT
    assert clip.damage is None


def test_kept_frames_are_decoded_once(encoded, decoded):
    clip, expected = FileVideo(encoded), np.array(straight(encoded))
    with clip.keeping():
        decoded.clear()
        for chosen in [7, 22], [3], range(COUNT), [0, 39]:
            frames = list(clip.read_at(chosen, clip.size))
            np.testing.assert_array_equal(frames, expected[chosen])
            frames[0][:] = 0  # The caller owns them.
    assert len(decoded) == COUNT
    assert len(pickle.loads(pickle.dumps(clip))) == COUNT


def test_only_a_span_that_fits_is_kept(tmp_path, monkeypatch, decoded):
    clip = FileVideo(encode(tmp_path / "a.avi", moving(), "mjpeg", "yuvj420p"))
    expected = straight(clip.path)
    monkeypatch.setattr("jaxvos.io.video_file.KEPT_BYTES", 400_000)
    for span, count in (None, 8), (range(20, 24), 4):
        with clip.keeping(span):
            decoded.clear()
            for _ in range(2):
                np.testing.assert_array_equal(list(clip.read(20, 24)), expected[20:24])
            assert len(decoded) == count
            np.testing.assert_array_equal(list(clip.read(10, 22)), expected[10:22])


def test_a_rough_read_is_nearly_the_same(encoded):
    clip = FileVideo(encoded)
    rough, exact = (
        np.array([*read([0, 9], clip.size)]) for read in (clip.read_roughly, clip.read_at)
    )
    assert np.abs(rough.astype(int) - exact).mean() < 6


def test_4k_in_portrait(tmp_path):
    frame = cv2.resize(moving(1)[0], (2160, 3840))
    clip = FileVideo(encode(tmp_path / "a.mp4", [frame], options={"preset": "ultrafast"}))
    assert clip.size == (2160, 3840)
    assert cv2.absdiff(next(clip.read()), frame).mean() < 4


def test_a_late_start_skips_the_early_packets(encoded, monkeypatch):
    clip, seen, demux = FileVideo(encoded), [], decoding.demux
    assert len(clip) == COUNT
    monkeypatch.setattr(decoding, "demux", lambda s: (seen.append(p) or p for p in demux(s)))
    next(clip.read(COUNT - 2))
    has_one_keyframe = encoded.name in ("anim.gif", "refresh.mp4")
    assert (len(seen) >= COUNT - 1) if has_one_keyframe else (len(seen) <= COUNT - 8)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_variable_frame_rate(tmp_path, name):
    pts = [10, 11, 12, 20, 21, 500_050, 500_051, 500_053]
    clip = FileVideo(encode(tmp_path / name, moving(8), options=X264, pts=pts))
    np.testing.assert_allclose(clip.times, (np.array(pts) - 10) / 25)


def test_frames_that_an_edit_list_hides_are_not_counted(tmp_path):
    path = encode(tmp_path / "a.mp4", moving(), options=X264, pts=range(-3, COUNT - 3))
    assert len(FileVideo(path)) == COUNT - 3
    assert_reads_as_straight_decode(path)


def test_a_recording_that_begins_between_keyframes(tmp_path):
    whole = encode(tmp_path / "whole.ts", moving(), options=X264)
    with av.open(str(whole)) as source, av.open(str(tmp_path / "a.ts"), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in list(source.demux())[3:-1]:
            packet.stream = stream
            target.mux(packet)
    np.testing.assert_array_equal(list(FileVideo(tmp_path / "a.ts").read()), straight(whole)[8:])


def test_a_wrong_frame_count_in_the_header_is_ignored(tmp_path):
    path = encode(tmp_path / "a.avi", moving(10), codec="mpeg4")
    data = bytearray(path.read_bytes())
    for at in data.index(b"avih") + 24, data.index(b"strh") + 40:
        data[at] = 99
    path.write_bytes(data)
    assert (len(list(FileVideo(path).read())), FileVideo(path).damage) == (10, None)


@pytest.mark.parametrize("name", ["h264.mp4", "vp9.webm", "anim.gif"])
def test_one_frame(tmp_path, name):
    clip = FileVideo(encode(tmp_path / name, moving(1), **ENCODINGS[name]))
    assert (len(list(clip.read())), clip.times.tolist(), list(clip.read(1))) == (1, [0], [])


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirror", [False, True])
def test_display_matrix(tmp_path, degrees, mirror):
    def setup(stream):
        stream.set_display_rotation(degrees, hflip=mirror)

    path = encode(tmp_path / "a.mp4", moving(1), setup=setup)
    expected = np.rot90(straight(path)[0], degrees // 90)[:, :: -1 if mirror else 1]
    clip = FileVideo(path)
    (frame,), (small,) = clip.read(), clip.read(size=(30, 20))
    np.testing.assert_array_equal(frame, expected)
    assert clip.size == expected.shape[1::-1]
    assert frame.flags.c_contiguous
    assert small.flags.c_contiguous
    area = cv2.resize(frame, (30, 20), interpolation=cv2.INTER_AREA)
    assert np.abs(small.astype(int) - area).mean() < 8


def test_pixel_aspect_ratio_applies_before_rotation(tmp_path):
    def setup(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)
        stream.set_display_rotation(90)

    clip = FileVideo(encode(tmp_path / "a.mp4", moving(1), setup=setup))
    assert (clip.size, next(clip.read()).shape) == ((64, 144), (144, 64, 3))


@pytest.mark.parametrize(
    ("matrix", "levels", "yuv"),
    [(1, 1, (87, 112, 198)), (1, 2, (83, 110, 208)), (6, 1, (99, 104, 198))],
    ids=["bt709", "bt709-full", "bt601"],
)
def test_colour_matrix_and_range(tmp_path, matrix, levels, yuv):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", width=32, height=32, options={"qp": "0"})
        stream.codec_context.colorspace, stream.codec_context.color_range = matrix, levels
        planes = np.repeat(np.uint8(yuv), [1024, 256, 256]).reshape(48, 32)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        container.mux(stream.encode())
    for size in None, (16, 16):
        pixel = next(FileVideo(tmp_path / "a.mp4").read(size=size))[8, 8]
        np.testing.assert_allclose(pixel, (209, 49, 49), atol=3)


@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv", "mpeg4.avi", "vp9.webm", "anim.gif"])
@pytest.mark.parametrize("kept", [0.75, 0.9])
def test_a_cut_file_is_read_up_to_the_cut(tmp_path, name, kept):
    muxer = {"movflags": "faststart"} if name.endswith("mp4") else {}
    path = encode(tmp_path / name, moving(), muxer=muxer, **ENCODINGS[name])
    whole = straight(path)
    with av.open(str(path)) as container:  # Between two packets, nothing shows that an AVI is cut.
        middles = [packet.pos + packet.size // 2 for packet in container.demux() if packet.size]
    path.write_bytes(path.read_bytes()[: middles[int(len(middles) * kept)]])
    clip = FileVideo(path)
    assert 3 < len(clip) < COUNT
    assert bool(clip.damage) == (name != "anim.gif")  # A GIF declares no length.
    assert pickle.loads(pickle.dumps(clip)).damage == clip.damage
    np.testing.assert_array_equal(read_from_every_start(clip)[:-3], whole[: len(clip) - 3])


def read_from_every_start(clip):
    frames = list(clip.read())
    assert len(frames) == len(clip)
    for start in range(len(clip)):
        np.testing.assert_array_equal(list(clip.read(start, start + 2)), frames[start : start + 2])
    return frames


@pytest.mark.parametrize("filler", [b"", b"\0"])
def test_an_mp4_that_ends_between_packets(tmp_path, filler):
    path = encode(tmp_path / "a.mp4", moving(), options=X264, muxer={"movflags": "faststart"})
    with av.open(str(path)) as container:
        end = list(container.demux())[24].pos
    data = path.read_bytes()
    path.write_bytes(data[:end] + filler * (len(data) - end))
    assert len(list(FileVideo(path).read())) == 24
    assert FileVideo(path).damage


def test_sound_that_outlasts_the_picture_is_no_damage(tmp_path):
    def setup(stream):
        sound = stream.container.add_stream("pcm_s16le", rate=8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 40_000), np.int16), "s16", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        stream.container.mux(sound.encode(silence))

    for name in "a.mkv", "a.mov":
        assert FileVideo(encode(tmp_path / name, moving(5), setup=setup)).damage is None


def test_data_after_the_last_box_is_not_truncation(tmp_path):
    path = encode(tmp_path / "a.mp4", moving(3))
    path.write_bytes(path.read_bytes() + b"maker notes follow")
    assert (len(FileVideo(path)), FileVideo(path).damage) == (3, None)


@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv", "hevc.mov", "mpeg4.avi"])
@pytest.mark.parametrize("number", [16, COUNT - 1])
def test_a_damaged_packet(tmp_path, name, number):
    path = encode(tmp_path / name, moving(), **ENCODINGS[name])
    whole = straight(path)
    with av.open(str(path)) as container:
        payload = bytes(list(container.demux())[number])
    head, _, tail = path.read_bytes().rpartition(payload)
    path.write_bytes(head + b"\xff" * len(payload) + tail)
    clip = FileVideo(path)
    frames = read_from_every_start(clip)
    assert len(clip) >= COUNT - 8
    np.testing.assert_array_equal(frames[:12], whole[:12])
    if number == 16:
        np.testing.assert_array_equal(frames[-8:], whole[-8:])
    assert "damaged" in clip.damage


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"some text\n" * 99, "not a video"), (None, "No such file")],
)
def test_unreadable(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.mp4").write_bytes(content)
    clip = FileVideo(tmp_path / "a.mp4")
    with pytest.raises(VideoError, match=f"a.mp4: .*{cause}"):
        clip.read()


def test_a_path_is_only_a_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    encode(tmp_path / "a.mp4", moving(2))
    for name in "concat:a.mp4", "é 猫 %03d?.mp4":
        encode(tmp_path / name, moving(3))
        assert len(FileVideo(name)) == 3
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile a.mp4\n")
    with pytest.raises(VideoError, match="not a video"):
        len(FileVideo("list.mp4"))


def test_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(video, "MAX_PIXELS", 1000)
    with pytest.raises(VideoError, match="96×64 is above the limit"):
        len(FileVideo(encode(tmp_path / "a.mp4", moving(1))))


@pytest.mark.parametrize("wrong", [{"start": -1}, {"stop": -1}, {"step": 0}, {"size": (0, 4)}])
def test_wrong_arguments(wrong):
    with pytest.raises(UsageError, match="cannot"):
        FileVideo("a.mp4").read(**wrong)


def test_metadata_that_is_not_utf8_is_no_obstacle(tmp_path):
    path = tmp_path / "a.avi"
    encode(path, moving(3), codec="mpeg4")
    assert b"Lavf" in path.read_bytes()  # The name of the software.
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"caf\xe9"))
    assert len(list(FileVideo(path).read())) == 3


def restamped(path, stamps):
    source = encode(path.with_stem("source"), moving(len(stamps)), options={"bf": "0"})
    with av.open(str(source)) as container, av.open(str(path), "w") as target:
        stream = target.add_stream_from_template(container.streams.video[0])
        for stamp, packet in zip(stamps, container.demux(), strict=False):
            packet.stream, packet.pts, packet.dts = stream, *[round(stamp / packet.time_base)] * 2
            target.mux(packet)
    return path


def test_a_repeated_timestamp_moves_no_other(tmp_path):
    clip = FileVideo(restamped(tmp_path / "a.mkv", [0, 0.1, 0.3, 0.3, 0.4, 2]))
    np.testing.assert_allclose(clip.times, [0, 0.1, 0.3, 0.35, 0.4, 2])


def test_a_clock_that_jumps_and_is_reset(tmp_path):
    stamps = [0, 0.1, 0.2, 1.2, 25_000, 25_000.1]
    path = restamped(tmp_path / "a.ts", stamps)
    path.write_bytes(path.read_bytes() * 2)
    clip, once = FileVideo(path), np.array([0, 0.1, 0.2, 1.2, 1.3, 1.4])
    np.testing.assert_allclose(clip.times, [*once, *(once + 1.5)])
    assert (len(read_from_every_start(clip)), clip.damage) == (12, None)


def test_a_given_rate_times_only_a_raw_stream(tmp_path):
    for name in "a.mp4", "b.h264":
        encode(tmp_path / name, moving(3))
    ends = [clip.times[-1] for clip in find_videos([tmp_path], frame_rate=2)]
    assert ends == pytest.approx([0.08, 1])


def test_interlacing_that_begins_midway(tmp_path):
    parts = [
        encode(tmp_path / "a.ts", moving(10), **ENCODINGS[name]).read_bytes()
        for name in ("h264.ts", "interlaced.mp4")
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    frames, expected = (
        read_from_every_start(FileVideo(tmp_path / "a.ts")),
        straight(tmp_path / "a.ts"),
    )
    # On a whole stream, the filter gives the first interlaced frame no neighbours.
    np.testing.assert_array_equal(np.delete(frames, 10, 0), np.delete(expected, 10, 0))


def test_combing_is_removed(tmp_path):
    fields = np.array(moving(18))
    woven = fields[::3].copy()
    woven[:, 1::2] = fields[2::3, 1::2]
    clip = FileVideo(encode(tmp_path / "a.mp4", woven, **ENCODINGS["interlaced.mp4"]))
    combing = [
        np.abs(np.diff(np.array(x, int), 2, axis=1)).mean() for x in (woven, list(clip.read()))
    ]
    assert combing[1] < combing[0] / 4


@pytest.mark.parametrize("later", [0, 1])
def test_the_earlier_field_is_kept_whatever_the_file_flags(tmp_path, later):
    fields = np.array(moving(16))
    woven = fields[::2].copy()
    woven[:, later::2] = fields[1::2, later::2]
    clip = FileVideo(encode(tmp_path / "a.mp4", woven, **ENCODINGS["interlaced.mp4"]))
    frames = np.array(list(clip.read()), int)
    assert np.abs(frames - fields[::2]).mean() < np.abs(frames - fields[1::2]).mean() / 2


def test_clean_aperture(tmp_path):
    path = encode(tmp_path / "a.mov", moving(2), setup=lambda s: s.set_display_rotation(90))
    whole, data = straight(path), bytearray(path.read_bytes())
    # 80×50, with its centre 3 pixels right of the picture's and 2 above.
    box = struct.pack(">I4s8i", 40, b"clap", 80, 1, 50, 1, 3, 1, -2, 1)
    end = data.rindex(b"avcC") - 4
    for kind in b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1":
        at = data.rindex(kind, 0, end) - 4
        data[at : at + 4] = (int.from_bytes(data[at : at + 4]) + len(box)).to_bytes(4)
    path.write_bytes(data[:end] + box + data[end:])
    clip = FileVideo(path)
    assert (clip.size, next(clip.read(size=(20, 30))).shape) == ((50, 80), (30, 20, 3))
    np.testing.assert_array_equal(next(clip.read(1)), np.rot90(whole[1][5:55, 11:91]))


@pytest.mark.parametrize("name", ["list.m3u8", "list.mp4"])
def test_playlists_are_not_followed(tmp_path, name):
    encode(tmp_path / "a.ts", moving(2))
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        for target in "a.ts", url:
            lines = "#EXTM3U", "#EXT-X-TARGETDURATION:1", "#EXTINF:1,", target, "#EXT-X-ENDLIST"
            (tmp_path / name).write_text("\n".join(lines))
            with pytest.raises(VideoError, match="not a video"):
                len(FileVideo(tmp_path / name))
        with pytest.raises(VideoError, match="No such file"):
            len(FileVideo(url))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_ffmpeg_can_open_no_other_file_whatever_the_format(tmp_path, monkeypatch):
    monkeypatch.delitem(decoding._OPEN_OPTIONS, "format_whitelist")
    encode(tmp_path / "a.mp4", moving(2))
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile a.mp4\n")
    with pytest.raises(VideoError, match="not a video"):
        len(FileVideo(tmp_path / "list.mp4"))


def test_ffmpeg_says_which_unfamiliar_files_are_videos(tmp_path):
    clip = encode(tmp_path / "a.mp4", moving(3)).read_bytes()
    for name in "b.rec", "c", "a.proxy", "GL01.LRV":
        (tmp_path / name).write_bytes(clip)
    encode(tmp_path / "d.nut", moving(3))
    encode(tmp_path / "still.3g2", moving(1))
    (tmp_path / "e.thm").write_bytes(cv2.imencode(".jpg", moving(1)[0])[1].tobytes() * 2)
    for name in "notes.txt", "notes.nfo", "dump.bin", "broken.mov":
        (tmp_path / name).write_text("some words here\n" * 4000)
    with av.open(str(tmp_path / "sound.wav"), "w") as container:
        container.add_stream("pcm_s16le")
        container.start_encoding()
    assert [clip.name for clip in find_videos([tmp_path])] == ["a", "b", "broken", "c", "d"]


@pytest.mark.parametrize(
    ("name", "frames", "last", "size", "is_damaged"),
    [
        ("repeated-timestamp.webm", 150, 5.19, (96, 64), False),
        ("open-gop-trimmed.mp4", 175, 6.96, (96, 64), False),
        ("bad-sei.mp4", 40, 1.56, (96, 64), False),
        ("joined.ts", 80, 3.16, (96, 64), False),
        ("clock-jump.ts", 83, 3.28, (96, 64), False),
        ("power-loss.mp4", 79, 3.25, (160, 90), True),
        ("one-byte-short.mkv", 80, 3.29, (160, 90), True),
        ("recorder.dav", 16, 0.6, (854, 480), False),
        ("cropped.mov", 10, 0.36, (174, 130), False),
        ("stills", 7, 0.25, (768, 432), False),
    ],
)
def test_recordings(data_dir, name, frames, last, size, is_damaged):
    (clip,) = (v for v in find_videos([data_dir / "recordings"]) if v.path.name == name)
    assert (len(clip), clip.size, bool(clip.damage)) == (frames, size, is_damaged)
    assert clip.times[-1] == pytest.approx(last, abs=0.005)
    assert np.all(np.diff(clip.times) > 0)
    pixels = list(clip.read())
    assert (len(pixels), pixels[0].shape[1::-1], bool(clip.damage)) == (frames, size, is_damaged)
    for start in frames // 2, frames - 1:
        np.testing.assert_array_equal(next(clip.read(start)), pixels[start])
