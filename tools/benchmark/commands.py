"""What users call outside the networks, small and large. A recipe that has none stands in.

    python -m tools.benchmark.commands DAVIS/videos/bear.mp4 DAVIS/masks

All times are CPU time, of all threads. The large results have small frames, so that they show what
each video and each frame costs beside its pixels.
"""

import functools
import itertools
import logging
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from absl import app

import jaxvos
from jaxvos import classes
from jaxvos.evaluation import evaluate
from jaxvos.io import FileVideo, FolderVideo, OverlayWriter, Size, Video, read_mask, write_mask
from jaxvos.io.export import export
from jaxvos.io.tracks import find_boxes
from jaxvos.recipes.base import Choice, Clip, Segmentation, Subject
from tools.benchmark.measure import alone, markdown, own_peak, run_module

_SCAN, _SPARSE = (576, 320), 6  # The size and the step at which `default` reads most.
_SMALL, _FPS, _CLIP_FRAMES = (64, 48), 5, 4
_CROWD, _CROWD_FRAMES = 30, 24
_FORMATS = "mot", "coco", "ytvis", "cvat", "yolo", "cutout", "blur"


class Scene(NamedTuple):
    """Videos, and what the stand-in finds in them.

    Attributes:
        name: Its column's.
        videos: A file, or a folder of them.
        masks: Are given in turn, over and over.
        is_large: Whether to time only what takes seconds at its size.
    """

    name: str
    videos: Path
    masks: Sequence[np.ndarray]
    is_large: bool = False


class Replay:
    """A recipe that reads every sixth frame, and gives the masks that it is made with."""

    needs_tags = False
    canonical = staticmethod(classes.canonical)

    def __init__(self, masks: Sequence[np.ndarray]) -> None:
        self._masks, self._objects = masks, int(np.max(masks))

    def prepare(self) -> Mapping[str, object]:
        """Returns a version, without which no work would be reused."""
        return {"weights": {}, "version": "1"}

    def discover(self, clip: Clip, tags: Sequence[str]) -> tuple[None, None]:
        """Finds nothing."""
        return None, None

    def select(
        self, summaries: Sequence[None], tags: Sequence[Sequence[str]], keep_all: bool
    ) -> list[Choice]:
        """Chooses every id of the masks."""
        return [Choice(None, [Subject("cat", 0.9, 0.5, "cat")] * self._objects)] * len(summaries)

    def segment(self, clip: Clip, payload: None, plan: None) -> Segmentation:
        """Reads its frames, and gives the masks."""
        _drain(clip.frames(range(0, len(clip.times), _SPARSE), min(clip.size, _SCAN)))
        masks = itertools.islice(itertools.cycle(self._masks), len(clip.times))
        return Segmentation(range(self._objects), masks)


def _drain(items: Iterator[object]) -> None:
    for _ in items:
        pass


def _cpu(call: Callable[..., object], *arguments: object) -> float:
    """Returns a call's CPU seconds, with those of the processes that it waits for."""

    def clock() -> float:
        return time.process_time() + os.times().children_user + os.times().children_system

    start = clock()
    call(*arguments)
    return clock() - start


def _discs(size: Size, count: int, frames: int) -> list[np.ndarray]:
    """Returns masks of discs on a grid, which sway. No two are the same."""
    columns = int(np.ceil(np.sqrt(count)))
    cell, masks = np.divide(size, columns), []
    for frame in range(frames):
        masks.append(mask := np.zeros(size[::-1], np.uint8))
        angle = 2 * np.pi * frame / frames
        for number in range(count):
            sway = 0.15 * np.array([np.cos(angle), np.sin(angle)])
            centre = (np.add(divmod(number, columns)[::-1], 0.5) + sway) * cell
            cv2.circle(mask, centre.astype(int).tolist(), int(cell.min() / 3), number + 1, -1)
    return masks


def _write(path: Path, images: Sequence[np.ndarray], frames: int) -> Path:
    """Writes a video that shows the images in turn, over and over."""
    path.parent.mkdir(exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", _FPS, {"preset": "superfast"})
        stream.height, stream.width = images[0].shape[:2]
        pictures = [
            av.VideoFrame.from_ndarray(image).reformat(format="yuv420p") for image in images
        ]
        for number, picture in zip(range(frames), itertools.cycle(pictures)):
            picture.pts = number
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path


def _scenes(
    video: FileVideo | FolderVideo, masks: list[np.ndarray], root: Path, most: int
) -> Iterator[Scene]:
    yield Scene(f"{video.name}, {len(video)} frames", video.path, masks)
    size = video.size[0] // 2 * 2, video.size[1] // 2 * 2
    images = [*video.read(0, _CROWD_FRAMES, size=size)]
    crowd = _write(root / "crowd.mp4", images, len(images))
    yield Scene(f"{_CROWD} objects, {len(images)} frames", crowd, _discs(size, _CROWD, len(images)))
    images, discs = [*video.read(size=_SMALL)], _discs(_SMALL, 2, 20)
    clip = _write(root / "clip.mp4", images, _CLIP_FRAMES)
    for count in most // 10, most:
        (folder := root / f"clips-{count}").mkdir()
        for number in range(count):  # Each differs, by an empty box at its end.
            (folder / f"{number}.mp4").write_bytes(
                clip.read_bytes() + b"\0\0\0\14free%04d" % number
            )
        yield Scene(f"{count:,} clips", folder, discs, count == most)
    for frames in 18 * most // 20, 18 * most:
        path = _write(root / f"long-{frames}.mp4", images, frames)
        yield Scene(f"{frames:,} frames", path, discs, frames == 18 * most)


def _time_scene(scene: Scene, root: Path) -> dict[str, str]:
    """Returns each command's cell. It runs alone, for its peak memory."""
    import jax

    jax.devices()
    logging.getLogger("jaxvos").setLevel(logging.ERROR)
    segment = functools.partial(jaxvos.segment, scene.videos, recipe=Replay(scene.masks))
    segment, out = functools.partial(segment, progress=False), root / "out"
    seconds = {"`segment`": _cpu(lambda: segment(out=out))}
    peak = own_peak()
    seconds["`segment` again"] = _cpu(lambda: segment(out=out))
    if not scene.is_large:
        seconds["`segment --nooverlays`"] = _cpu(lambda: segment(out=root / "bare", overlays=False))
    for name in _FORMATS[:1] if scene.is_large else _FORMATS:
        seconds[f"`export --format={name}`"] = _cpu(export, out, name, root / name)
    if not scene.is_large:
        for protocol in "davis2016", "coseg", "davis2017":
            if protocol != "davis2017" or np.max(scene.masks) <= 20:
                seconds[f"`evaluate --protocol={protocol}`"] = _cpu(
                    evaluate, out / "masks", root / "bare/masks", protocol
                )
    editor = jaxvos.Editor(out, min((out / "masks").iterdir()).name, progress=False)
    if not scene.is_large or scene.videos.is_dir():
        seconds["`edit --rename`"] = _cpu(editor.rename, 1, "dog")
    if not scene.is_large:
        seconds["`edit --delete`"] = _cpu(editor.delete, 1)
        seconds["`edit --undo`"] = _cpu(editor.undo)
    cells = {name: f"{value:.2f}" for name, value in seconds.items()}
    return {"Peak MB of `segment`": f"{peak / 1e6:.0f}"} | cells


def _scene_table(scenes: Sequence[Scene], root: Path) -> str:
    columns = []
    for scene in scenes:
        with tempfile.TemporaryDirectory(dir=root) as scratch:
            columns.append(alone(_time_scene, scene, Path(scratch)))
    rows = ([name, *(column.get(name, "") for column in columns)] for name in columns[0])
    return markdown(["CPU seconds", *(scene.name for scene in scenes)], rows)


def _frame_table(video: Video, masks: list[np.ndarray], root: Path) -> str:
    frames, images = range(len(video)), [*video.read()]
    empty = [np.zeros((1080, 1920), np.uint8)] * len(video)
    paths = [root / "frames" / f"{frame}.png" for frame in frames]

    def read(step: int, size: Size) -> None:
        _drain(video.read_at(frames[::step], size))

    def reread() -> None:
        with video.keeping():
            for step, size in (_SPARSE, video.size), (_SPARSE, _SCAN), (1, _SCAN):
                read(step, size)

    def store(given: list[np.ndarray]) -> None:
        for path, mask in zip(paths, given, strict=True):
            write_mask(path, mask, objects=1)
        find_boxes(given)

    def overlay() -> None:
        with OverlayWriter(root / "overlay.mp4", video.size, {}) as writer:
            for image, mask, second in zip(images, masks, video.times, strict=True):
                writer.write(image, mask, second)

    steps: dict[str, Callable[[], object]] = {
        f"Read {which} at {size[0]}×{size[1]}": functools.partial(read, step, size)
        for size in (_SCAN, video.size)
        for which, step in (("every frame", 1), ("every sixth", _SPARSE))
    }
    steps["Read every sixth twice, then every frame"] = reread
    steps["Hash the source"] = video.fingerprint
    for name, given in ("a mask", masks), ("an empty 1080p mask", empty):
        steps[f"Write and locate {name}"] = functools.partial(store, given)
        steps[f"Read {name}"] = lambda: _drain(map(read_mask, paths))
    steps["Draw and encode the overlay"] = overlay
    rows = ([name, f"{1e3 * _cpu(step) / len(video):.2f}"] for name, step in steps.items())
    return markdown([video.name, "CPU ms a frame"], rows)


def _start_table(scene: Scene, root: Path) -> str:
    """Whole commands on a result of next to no size, and `segment` up to its networks."""
    out = root / "start"
    jaxvos.segment(scene.videos / "0.mp4", out=out, recipe=Replay(scene.masks), progress=False)
    commands: dict[str, tuple[str | Path, ...]] = {
        "--help": ("--help",),
        "export": ("export", out, "--format=coco", f"--to={root}/start.json"),
        "evaluate": ("evaluate", out / "masks", f"--truth={out}/masks"),
        "edit --rename": ("edit", out, "0", "--object=1", "--rename=dog"),
        "edit --delete": ("edit", out, "0", "--object=1", "--delete"),
    }
    seconds = {f"`{name}`": _cpu(run_module, "jaxvos", *given) for name, given in commands.items()}
    imports = "import jaxvos.api, jaxvos.recipes.default"
    seconds["The imports of `segment`"] = _cpu(run_module, "timeit", "-n1", "-r1", imports)
    return markdown(["Start-up", "CPU seconds"], ([n, f"{s:.2f}"] for n, s in seconds.items()))


def _train_table(scenes: Sequence[Scene], root: Path) -> str:
    """Five steps from a random encoder of a sixteenth of VGG-16's width, after a warm-up."""
    import jax
    from flax import nnx

    from jaxvos import training
    from jaxvos.models import fcn

    def networks() -> tuple[fcn.Encoder, fcn.Decoder]:
        rngs = nnx.Rngs(0)
        return fcn.Encoder(width=4, dtype=np.float32, rngs=rngs), fcn.Decoder(2, width=4, rngs=rngs)

    rng, init, rows = np.random.default_rng(0), root / "narrow.safetensors", []
    weights = jax.tree.map(lambda x: rng.random(x.shape, np.float32) / 99, nnx.eval_shape(networks))
    encoder, decoder = weights
    fcn.save(init, encoder, decoder, ("background", "cat"), _SMALL[0])
    config = training.get_config()
    config.update(side=_SMALL[0], steps=5)
    for scene in scenes[0], *scenes:
        labels = root / "labels"
        jaxvos.segment(scene.videos, out=labels, recipe=Replay(scene.masks), progress=False)
        train = functools.partial(training.train, init=init, config=config, progress=False)
        seconds = _cpu(functools.partial(train, [scene.videos], labels=labels, out=labels / "fcn"))
        rows.append([scene.name, f"{seconds:.2f}"])
        shutil.rmtree(labels)
    return markdown(["`train`, five steps", "CPU seconds"], rows[1:])


def table(video: FileVideo | FolderVideo, truth: Path, most: int = 1000) -> str:
    """Returns the tables of a frame's costs, of start-up, of each command, and of `train`.

    Args:
        video: A short one, with one object.
        truth: Holds its masks, in a folder of its name.
        most: The clips of the largest collection. The longest file has 18 times as many frames:
            an hour at five a second.
    """
    masks = [read_mask(truth / video.name / f"{stem}.png").clip(0, 1) for stem in video.stems]
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        scenes = [*_scenes(video, masks, root, most)]
        # First, since a child's peak memory starts from its parent's.
        commands = _scene_table(scenes, root)
        frame, start = _frame_table(video, masks, root), _start_table(scenes[2], root)
        return "\n\n".join([frame, start, commands, _train_table(scenes[2::2], root)])


def main(argv: Sequence[str]) -> None:
    """Prints the tables."""
    if len(argv) != 3:
        raise app.UsageError("give a video file, and the folder that has the folder of its masks")
    logging.getLogger().setLevel(logging.WARNING)
    print(table(FileVideo(argv[1]), Path(argv[2])))


if __name__ == "__main__":
    app.run(main)
