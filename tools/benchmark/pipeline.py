"""Times and scores the command line and its peer on the same videos."""

import json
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
    """A `Timing` with its scores: J and F on all its videos, and on the peer's sample."""

    timing: Timing
    videos: int
    overall: tuple[float, float]
    sample: tuple[float, float] | None

    @property
    def rate(self) -> float:
        """Frames a second."""
        return self.timing.frames / self.timing.seconds


def time_jaxvos(config: str, videos: Sequence[Source], tags: str | None, out: Path) -> Timing:
    """Runs the whole process, after a few frames have warmed the compilation cache."""
    command = ["jaxvos", "segment", f"--config={config}", "--nooverlays"]
    command += [f"--tags={tags}"] if tags else []
    with tempfile.TemporaryDirectory() as scratch:
        run_module(*command, videos[0].path, "--end=0.3", f"--out={scratch}")
    usage = run_module(*command, *(video.path for video in videos), f"--out={out}")
    return Timing(Path(config).stem, out, sum(map(len, videos)), *usage)


def time_peer(videos: Sequence[Source], chosen: Path, side: int, out: Path) -> Timing:
    """Runs the peer, in its faster precision, on the objects in the output folder `chosen`.

    Its time leaves out start-up and loading. Call this in a process of its own.
    """
    from tools.benchmark.peer import Peer, Target, native_precisions

    def trial(precision: str) -> float:
        frames = np.stack(list(videos[0].read(0, _TRIAL_FRAMES)))
        masks = Peer(precision, side).segment(frames, [Target(0, (0, 0, *videos[0].size))])
        next(masks)
        start = time.perf_counter()
        list(masks)
        return time.perf_counter() - start

    precision = min(native_precisions(), key=trial)
    peer, start = Peer(precision, side), time.perf_counter()
    for video in videos:
        objects = json.loads((chosen / f"tracks/{video.name}.json").read_bytes())["objects"]
        targets = [Target(o["frames"][0], o["boxes"][0]) for o in objects if o["frames"]]
        masks = peer.segment(np.stack(list(video.read())), targets)
        for stem, mask in zip(video.stems, masks, strict=True):
            write_mask(out / f"masks/{video.name}/{stem}.png", mask, objects=len(targets))
    seconds = time.perf_counter() - start
    return Timing(f"peer, {side}², {precision}", out, sum(map(len, videos)), seconds, own_peak())


def score(timing: Timing, truth: str | Path, sample: Sequence[str]) -> Row:
    """Evaluates a run's masks."""
    report = evaluate(timing.out / "masks", truth)
    shared = [(report.videos[v].j, report.videos[v].f) for v in sample if v in report.videos]
    on_sample = tuple(np.mean(shared, 0)) if len(shared) == len(sample) else None
    return Row(timing, len(report.videos), (report.overall.j, report.overall.f), on_sample)


def table(ours: Sequence[Row], peers: Sequence[Row]) -> str:
    """Speed, memory and accuracy, with speeds also as multiples of each peer's."""
    header = ["Method", "Clips", "Frames", "Seconds", "Frames/s"]
    header += [f"× {peer.timing.name.rpartition(',')[0]}" for peer in peers]
    header += ["Peak GB", "J", "F", "J, sample", "F, sample"]

    def cells(row: Row) -> list[object]:
        name, _, frames, seconds, peak = row.timing
        speed = [f"{row.rate:.2f}", *(f"{row.rate / peer.rate:.1f}" for peer in peers)]
        scores = [f"{x:.3f}" for x in (*row.overall, *(row.sample or ()))] + ["", ""]
        return [
            name,
            row.videos,
            frames,
            f"{seconds:.0f}",
            *speed,
            f"{peak / 1e9:.2f}",
            *scores[:4],
        ]

    return markdown(header, map(cells, [*ours, *peers]))


def stage_table(timings: Sequence[Timing]) -> str:
    """Seconds in each stage. The rest is starting Python, opening the videos and the report."""

    def cells(timing: Timing) -> list[str]:
        seconds = json.loads((timing.out / "run.json").read_bytes())["seconds"]
        stages = [seconds[stage] for stage in _STAGES]
        return [timing.name, *(f"{x:.1f}" for x in (*stages, timing.seconds - sum(stages)))]

    return markdown(["Seconds", *_STAGES, "the rest"], map(cells, timings))


def plot(rows: Sequence[Row], path: str | Path) -> None:
    """Draws J against speed, on the peer's sample and on all the videos."""
    from matplotlib.figure import Figure

    figure = Figure((6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    most = max(row.videos for row in rows)
    series = {
        "the peer's clips": [(row, row.sample[0]) for row in rows if row.sample],
        f"all {most} clips": [(row, row.overall[0]) for row in rows if row.videos == most],
    }
    for (label, points), marker in zip(series.items(), "os", strict=True):
        axes.plot([r.rate for r, _ in points], [j for _, j in points], marker, label=label)
        for row, j in points:
            name = row.timing.name.rsplit(",", 1)[0]
            axes.annotate(name, (row.rate, j), (0, 7), textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="frames a second", ylabel="J")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.15)
    axes.grid(alpha=0.3, which="both")
    axes.legend(loc="lower left")
    figure.savefig(path, dpi=130)
