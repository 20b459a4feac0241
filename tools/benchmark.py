"""Times jaxvos and its peer in one run, and prints a table.

    python -m tools.benchmark --videos=DAVIS/videos --truth=DAVIS/masks

jaxvos runs as a whole process with `--nooverlays`, after a run on the shortest video has warmed
the compilation cache. The peer is slow, so it gets a sample of the videos, and tracks the objects
that the first config chose there. Its time leaves out start-up and loading, and it runs in its
faster precision.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from absl import app, flags, logging

from jaxvos.evaluation import evaluate
from jaxvos.io import FileVideo, FolderVideo, find_videos, read_tags, write_mask

Source = FileVideo | FolderVideo

_VIDEOS = flags.DEFINE_string("videos", None, "A folder of videos.", required=True)
_TRUTH = flags.DEFINE_string("truth", None, "Their true masks.", required=True)
_CONFIGS = flags.DEFINE_list("configs", "default", "To run on all the videos, without tags.")
_TAGGED = flags.DEFINE_list("tagged_configs", "", "To run on the tagged videos, with their tags.")
_TAGS = flags.DEFINE_string("tags", None, "The tags file for those.")
_SAMPLE = flags.DEFINE_list("sample", "dog-agility,rollerblade", "The peer's videos.")
_SIDE = flags.DEFINE_integer("peer_side", 1024, "The side of the peer's input.")
_OUT = flags.DEFINE_string("out", None, "A folder in which to keep each run's output.")

_TRIAL_FRAMES = 3


class Timing(NamedTuple):
    """One method's run."""

    name: str
    out: Path
    frames: int
    seconds: float
    peak_bytes: int | None


def time_jaxvos(config: str, videos: Sequence[Source], tags: str | None, out: Path) -> Timing:
    """Runs the command line."""

    def run(videos: Sequence[Source], out: str | Path) -> tuple[float, int]:
        command = [sys.executable, "-m", "jaxvos", "segment", *(str(v.path) for v in videos)]
        command += [f"--out={out}", f"--config={config}", "--nooverlays"]
        start = time.perf_counter()
        process = subprocess.Popen(command + ([f"--tags={tags}"] if tags else []), stdout=2)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"jaxvos failed with --config={config}")
        unit = 1 if sys.platform == "darwin" else 1024
        return time.perf_counter() - start, usage.ru_maxrss * unit

    with tempfile.TemporaryDirectory() as scratch:
        run([min(videos, key=len)], scratch)
    return Timing(config, out, sum(map(len, videos)), *run(videos, out))


def time_peer(videos: Sequence[Source], chosen: Path, side: int, out: Path) -> Timing:
    """Runs the peer on the objects in the output folder `chosen`."""
    # Imported after jaxvos has run, since a child's peak memory starts from its parent's.
    from tools.peer import Peer, Target, native_precisions

    def trial(peer: Peer) -> float:
        frames = np.stack(list(videos[0].read(0, _TRIAL_FRAMES)))
        masks = peer.segment(frames, [Target(0, (0, 0, *videos[0].size))])
        next(masks)
        start = time.perf_counter()
        list(masks)
        return time.perf_counter() - start

    peers = {precision: Peer(precision, side) for precision in native_precisions()}
    precision = min(peers, key=lambda precision: trial(peers[precision]))
    start = time.perf_counter()
    for video in videos:
        objects = json.loads((chosen / f"tracks/{video.name}.json").read_bytes())["objects"]
        targets = [Target(o["frames"][0], o["boxes"][0]) for o in objects if o["frames"]]
        masks = peers[precision].segment(np.stack(list(video.read())), targets)
        for stem, mask in zip(video.stems, masks, strict=True):
            write_mask(out / f"masks/{video.name}/{stem}.png", mask, objects=len(targets))
    seconds = time.perf_counter() - start
    return Timing(f"peer, {side}², {precision}", out, sum(map(len, videos)), seconds, None)


def table(timings: Sequence[Timing], truth: str, sample: Sequence[str]) -> str:
    """Markdown, with speeds as multiples of the last run's."""
    lines = [
        "| Method | Videos | Frames | Seconds | Frames/s | × peer | Peak GB | J | F | J, sample |",
        "| --- " * 10 + "|",
    ]
    peer_fps = timings[-1].frames / timings[-1].seconds
    for name, out, frames, seconds, peak in timings:
        report = evaluate(out / "masks", truth)
        shared = [report.videos[video].j for video in sample if video in report.videos]
        cells = (
            f"{name} | {len(report.videos)} | {frames} | {seconds:.0f} | {frames / seconds:.2f}",
            f"{frames / seconds / peer_fps:.1f}",
            f"{peak / 1e9:.2f}" if peak else "",
            f"{report.overall.j:.3f} | {report.overall.f:.3f}",
            f"{np.mean(shared):.3f}" if len(shared) == len(sample) else "",
        )
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def main(argv: Sequence[str]) -> None:
    """Runs each config, and then the peer."""
    logging.set_verbosity(logging.WARNING)
    videos = [v for v in find_videos([_VIDEOS.value]) if isinstance(v, Source)]
    names = [video.name for video in videos]
    if argv[1:] or not _CONFIGS.value or not _SAMPLE.value or set(_SAMPLE.value) - set(names):
        raise app.UsageError("give flags only, with a config, and a sample of the videos' names")
    if _TAGGED.value and not _TAGS.value:
        raise app.UsageError("--tagged_configs needs --tags")
    tagged = read_tags(_TAGS.value, names).by_video if _TAGS.value else {}
    runs: list[tuple[str, list[Source], str | None]] = [(c, videos, None) for c in _CONFIGS.value]
    runs += [(c, [v for v in videos if v.name in tagged], _TAGS.value) for c in _TAGGED.value]

    with tempfile.TemporaryDirectory() as scratch:
        out = Path(_OUT.value or scratch)
        timings = [
            time_jaxvos(*run, out / f"{i}-{Path(run[0]).stem}") for i, run in enumerate(runs)
        ]
        sample = [video for video in videos if video.name in _SAMPLE.value]
        timings.append(time_peer(sample, timings[0].out, _SIDE.value, out / "peer"))
        print(table(timings, _TRUTH.value, _SAMPLE.value))


if __name__ == "__main__":
    app.run(main)
