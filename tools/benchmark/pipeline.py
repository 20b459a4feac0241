"""Times and scores the command line and its peer on the same videos."""

import json
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxvos.evaluation import evaluate
from jaxvos.io import FileVideo, FolderVideo, write_mask
from tools.benchmark.measure import markdown, own_peak, run_module

Source = FileVideo | FolderVideo

_TRIAL_FRAMES = 3
_STAGES = ("load", "discover", "select", "segment")


class Timing(NamedTuple):
    """One method's run."""

    name: str
    out: Path
    frames: int
    seconds: float
    peak_bytes: int


class Row(NamedTuple):
    """A `Timing`, with J and F on its videos."""

    timing: Timing
    j: float
    f: float

    @property
    def rate(self) -> float:
        """Frames a second."""
        return self.timing.frames / self.timing.seconds


def time_jaxvos(
    config: str, videos: Sequence[Source], tags: str | None, out: Path, checkout: Path | None = None
) -> Timing:
    """Runs the whole process, of this jaxvos or another checkout, on a warm compilation cache."""
    _warm(config, videos[0].path, tags, checkout)
    paths = (video.path for video in videos)
    usage = run_module(*_command(config, tags), *paths, f"--out={out.absolute()}", folder=checkout)
    name = Path(config).stem + ", baseline" * bool(checkout)
    return Timing(name, out, sum(map(len, videos)), *usage)


def _command(config: str, tags: str | None) -> list[str]:
    command = ["jaxvos", "segment", f"--config={config}", "--nooverlays"]
    return command + [f"--tags={tags}"] * bool(tags)


_warmed: set[tuple[str, Path | None]] = set()


def _warm(config: str, video: Path, tags: str | None, checkout: Path | None) -> None:
    if (config, checkout) not in _warmed:
        with tempfile.TemporaryDirectory() as out:
            run_module(*_command(config, tags), video, "--end=0.3", f"--out={out}", folder=checkout)
        _warmed.add((config, checkout))


def time_peer(videos: Sequence[Source], chosen: Path, side: int, frames: int, out: Path) -> Timing:
    """Runs the peer, in its faster precision, on the objects in the output folder `chosen`.

    It takes the first `frames` of each video. Its time leaves out start-up and loading.
    Call this in a process of its own.
    """
    from tools.benchmark.peer import Peer, Target, native_precisions

    def trial(precision: str) -> float:
        images = np.stack(list(videos[0].read(0, _TRIAL_FRAMES)))
        masks = Peer(precision, side).segment(images, [Target(0, (0, 0, *videos[0].size))])
        next(masks)
        start = time.perf_counter()
        list(masks)
        return time.perf_counter() - start

    first, *others = options = native_precisions()
    precision = min(options, key=trial) if others else first
    peer, start = Peer(precision, side), time.perf_counter()
    for video in videos:
        objects = json.loads((chosen / f"tracks/{video.name}.json").read_bytes())["objects"]
        targets = [Target(o["frames"][0], o["boxes"][0]) for o in objects]
        targets = [target for target in targets if target.frame < frames]
        masks = peer.segment(np.stack(list(video.read(0, frames))), targets)
        for stem, mask in zip(video.stems[:frames], masks, strict=True):
            write_mask(out / f"masks/{video.name}/{stem}.png", mask, objects=len(targets))
    seconds, count = time.perf_counter() - start, sum(min(len(v), frames) for v in videos)
    return Timing(f"peer, {side}², {precision}", out, count, seconds, own_peak())


def score(timing: Timing, truth: str | Path, frames: int | None = None) -> Row:
    """Evaluates a run's masks: all of them, or the first `frames` of each video."""
    with tempfile.TemporaryDirectory() as scratch:
        for video in (timing.out / "masks").iterdir():
            for side, folder in ("found", video), ("true", Path(truth, video.name)):
                Path(scratch, side, video.name).mkdir(parents=True)
                for mask in sorted(folder.iterdir())[:frames]:
                    shutil.copy(mask, Path(scratch, side, video.name))
        overall = evaluate(Path(scratch, "found"), Path(scratch, "true")).overall
    return Row(timing, overall.j, overall.f)


def table(ours: Sequence[Row], rivals: Sequence[Row]) -> str:
    """Speed, memory and accuracy, with speeds also as multiples of each rival's."""
    header = ["Method", "Frames", "Seconds", "Frames/s"]
    header += [f"× {rival.timing.name}" for rival in rivals]

    def cells(row: Row) -> list[object]:
        name, _, frames, seconds, peak = row.timing
        speed = [f"{row.rate:.2f}", *(f"{row.rate / rival.rate:.2f}" for rival in rivals)]
        scores = f"{row.j:.3f}", f"{row.f:.3f}"
        return [name, frames, f"{seconds:.0f}", *speed, f"{peak / 1e9:.2f}", *scores]

    return markdown([*header, "Peak GB", "J", "F"], map(cells, [*ours, *rivals]))


def stage_table(timings: Sequence[Timing]) -> str:
    """Seconds in each stage. The rest is starting Python, opening the videos and the report."""

    def cells(timing: Timing) -> list[str]:
        seconds = json.loads((timing.out / "run.json").read_bytes())["seconds"]
        stages = [seconds[stage] for stage in _STAGES]
        return [timing.name, *(f"{x:.1f}" for x in (*stages, timing.seconds - sum(stages)))]

    return markdown(["Seconds", *_STAGES, "the rest"], map(cells, timings))
