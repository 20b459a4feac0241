"""Measures what a user's clicks achieve on the tagged clips, or how long each takes.

    jaxvos segment DAVIS/videos/{bear,boat,...}.mp4 --out=OUT --nooverlays
    python -m tools.clicks OUT --truth=DAVIS/masks [--latency]

It works on a copy of OUT. The simulated user deletes each object that lies mostly in the truth, and
clicks the deepest point of the true mask on the middle frame. Each correction is a click on the
deepest point of the error, on the frame with the least J. J leaves out the first and last frame.
"""

import json
import shutil
import tempfile
import time
import urllib.parse
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from absl import app, flags

from jaxvos import Editor
from jaxvos.cli.cache import keep_compiled_programs
from jaxvos.evaluation import jaccard
from jaxvos.io import read_mask, read_tags
from jaxvos.recipes.default.corrections import deepest, depth
from jaxvos.review import serve
from tools import experiments
from tools.benchmark.measure import markdown

_TRUTH = flags.DEFINE_string("truth", "", "The true masks, with tags.csv beside their folder.")
_LATENCY = flags.DEFINE_bool("latency", False, "Times previews in `jaxvos review` instead.")
_CLIPS = flags.DEFINE_list("clips", None, "Takes only these.")

_PLAN = experiments.load("clicks")
_JSON = {"Content-Type": "application/json"}


def _truth(clip: str) -> np.ndarray:
    return np.array([read_mask(p) > 0 for p in sorted(Path(_TRUTH.value, clip).glob("*.png"))])


def _delete_subject(editor: Editor, truth: np.ndarray) -> None:
    masks = np.asarray(editor.result.masks)
    for item in reversed(editor.result.objects):
        if truth[masks == item.id].mean() > 0.5:
            editor.delete(item.id)


def mended(editor: Editor, name: str, truth: np.ndarray) -> Iterator[float]:
    """Yields J after the click that adds the subject again, and after each correction."""
    _delete_subject(editor, truth)
    editor.add(name, len(truth) // 2, [deepest(truth[len(truth) // 2])])
    for left in range(_PLAN.corrections, -1, -1):
        number = next(item.id for item in editor.result.objects if item.prompted)
        masks = np.asarray(editor.result.masks) == number
        scores = [jaccard(*pair) for pair in zip(masks[1:-1], truth[1:-1], strict=True)]
        yield float(np.mean(scores))
        if left:
            frame = 1 + int(np.argmin(scores))
            missed, extra = truth[frame] & ~masks[frame], masks[frame] & ~truth[frame]
            if depth(missed).max() >= depth(extra).max():
                editor.refine(number, frame, points=[deepest(missed)])
            else:
                editor.refine(number, frame, not_points=[deepest(extra)])


def _timed(address: str, clip: str) -> Iterator[list[float]]:
    """Yields the wall and CPU seconds of a first click on a frame, and then of a correction."""
    query, truth = urllib.parse.urlencode({"video": clip}), _truth(clip)

    def fetch(path: str, body: object = None) -> np.ndarray:
        data = json.dumps(body).encode() if body else None
        request = urllib.request.Request(f"{address}api/{path}?{query}", data, _JSON)
        start = _clocks()
        with urllib.request.urlopen(request) as response:
            response.read()
        return _clocks() - start

    for frame in np.linspace(0, len(truth), _PLAN.timed + 2, dtype=int)[1:-1].tolist():
        x, y = deepest(truth[frame])
        fetch(f"frame/{frame}")  # The page shows a frame, and then asks what a click has hit.
        marks = {"frame": frame, "points": [[x, y]]}
        first = fetch(f"frame/{frame}/{x}/{y}") + fetch("preview", marks)
        yield [*first, *fetch("preview", marks | {"not_points": [[x + 1, y]]})]


def _clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


def _latency(out: Path, clips: Sequence[str]) -> str:
    with serve(out) as server:
        # The first clip is taken twice, since its first clicks load the networks.
        times = [t for clip in [clips[0], *clips] for t in _timed(server.address, clip)]
    warm = np.array(times[_PLAN.timed :])
    rows = ([f.__name__, *f(warm, axis=0).round(2)] for f in (np.median, np.max))
    return markdown([f"{len(warm)} clicks, s", "First", "CPU", "Further", "CPU"], rows)


def _accuracy(out: Path, clips: Sequence[str], tags: Mapping[str, str]) -> str:
    scores = {}
    for clip in clips:
        scores[clip] = [*mended(Editor(out, clip, progress=False), tags[clip], _truth(clip))]
        print(clip, np.round(scores[clip], 3), flush=True)
    development = sorted(tags)[: _PLAN.development]
    groups = {"Development": development, "Others": tags.keys() - development, "All": tags}
    chosen = {name: [scores[c] for c in group if c in scores] for name, group in groups.items()}
    means = ([f"{name}, {len(s)}", *np.mean(s, 0).round(3)] for name, s in chosen.items() if s)
    corrections = (f"+{n + 1}" for n in range(_PLAN.corrections))
    return markdown(["Clips", "J, one click", *corrections], means)


def main(argv: Sequence[str]) -> None:
    """Prints a table."""
    if len(argv) != 2 or not _TRUTH.value:
        raise app.UsageError("give an output folder and --truth")
    keep_compiled_programs()
    truth = Path(_TRUTH.value)
    tagged = read_tags(truth.with_name("tags.csv"), [path.name for path in truth.iterdir()])
    tags = {clip: first for clip, (first, *_) in tagged.by_video.items()}
    clips = _CLIPS.value or sorted(tags)
    with tempfile.TemporaryDirectory() as scratch:
        out = shutil.copytree(argv[1], Path(scratch, "out"), ignore=shutil.ignore_patterns("work"))
        print(_latency(out, clips) if _LATENCY.value else _accuracy(out, clips, tags))


if __name__ == "__main__":
    app.run(main)
