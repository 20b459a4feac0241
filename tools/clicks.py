"""Measures what a user's clicks achieve on the tagged clips, or how long each takes.

    jaxvos segment DAVIS/videos/{bear,boat,...}.mp4 --out=OUT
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
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import scipy.ndimage
from absl import app, flags

from jaxvos import Editor
from jaxvos.cli.cache import keep_compiled_programs
from jaxvos.evaluation import jaccard
from jaxvos.io import read_mask
from jaxvos.review import serve
from tools import experiments
from tools.benchmark.measure import markdown

_TRUTH = flags.DEFINE_string("truth", None, "The true masks, with tags.csv beside their folder.")
_LATENCY = flags.DEFINE_bool("latency", False, "Times previews in `jaxvos review` instead.")
_CLIPS = flags.DEFINE_list("clips", None, "Takes only these.")

_PLAN = experiments.load("clicks")


def deepest(mask: np.ndarray) -> tuple[float, list[int]]:
    """Returns the greatest distance from a mask's outline, and the x and y where it is."""
    depth = scipy.ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
    y, x = divmod(int(depth.argmax()), mask.shape[1])
    return depth[y, x], [x, y]


def _delete_subject(editor: Editor, truth: np.ndarray) -> None:
    masks = np.asarray(editor.result.masks)
    for item in reversed(editor.result.objects):
        if truth[masks == item.id].mean() > 0.5:
            editor.delete(item.id)


def mended(editor: Editor, name: str, truth: np.ndarray) -> Iterator[float]:
    """Yields J after the click that adds the subject again, and after each correction."""
    _delete_subject(editor, truth)
    editor.add(name, len(truth) // 2, [deepest(truth[len(truth) // 2])[1]])
    for left in range(_PLAN.corrections, -1, -1):
        number = next(item.id for item in editor.result.objects if item.prompted)
        masks = np.asarray(editor.result.masks) == number
        scores = [jaccard(*pair) for pair in zip(masks[1:-1], truth[1:-1], strict=True)]
        yield float(np.mean(scores))
        if left:
            frame = 1 + int(np.argmin(scores))
            missed, extra = truth[frame] & ~masks[frame], masks[frame] & ~truth[frame]
            (shortfall, on), (excess, off) = deepest(missed), deepest(extra)
            editor.refine(number, frame, *(([on], []) if shortfall >= excess else ([], [off])))


def _timed(address: str, clip: str, truth: np.ndarray) -> Iterator[list[float]]:
    """Yields the wall and CPU seconds of a first click on a frame, and then of a correction."""
    query = urllib.parse.urlencode({"video": clip})

    def fetch(path: str, body: object = None) -> list[float]:
        data, headers = (
            json.dumps(body).encode() if body else None,
            {"Content-Type": "application/json"},
        )
        start = np.array([time.perf_counter(), time.process_time()])
        with urllib.request.urlopen(
            urllib.request.Request(f"{address}api/{path}?{query}", data, headers)
        ) as response:
            response.read()
        return (np.array([time.perf_counter(), time.process_time()]) - start).tolist()

    for frame in np.linspace(0, len(truth), _PLAN.timed + 2, dtype=int)[1:-1].tolist():
        x, y = deepest(truth[frame])[1]
        fetch(f"frame/{frame}")  # The page shows a frame before it is clicked.
        first = {"frame": frame, "points": [[x, y]]}
        yield fetch("preview", first) + fetch("preview", first | {"not_points": [[x + 1, y]]})


def main(argv: Sequence[str]) -> None:
    """Prints a table."""
    if len(argv) != 2 or not _TRUTH.value:
        raise app.UsageError("give an output folder and --truth")
    keep_compiled_programs()
    masks = Path(_TRUTH.value)
    tags = dict(
        sorted(line.split(",") for line in (masks.parent / "tags.csv").read_text().split()[1:])
    )
    clips = _CLIPS.value or [*tags]

    def truth(clip: str) -> np.ndarray:
        return np.array([read_mask(path) > 0 for path in sorted((masks / clip).glob("*.png"))])

    with tempfile.TemporaryDirectory() as scratch:
        out = shutil.copytree(argv[1], Path(scratch, "out"), ignore=shutil.ignore_patterns("work"))
        if _LATENCY.value:
            with serve(out) as server:
                # The first clip is taken twice, since its first clicks load the networks.
                times = [t for c in clips[:1] + clips for t in _timed(server.address, c, truth(c))]
            warm = np.array(times[_PLAN.timed :])
            rows = ([f.__name__, *f(warm, axis=0).round(2)] for f in (np.median, np.max))
            print(markdown([f"{len(warm)} clicks, s", "First", "CPU", "Further", "CPU"], rows))
            return
        scores = {}
        for clip in clips:
            scores[clip] = [*mended(Editor(out, clip, progress=False), tags[clip], truth(clip))]
            print(clip, np.round(scores[clip], 3), flush=True)
    development = [*tags][: _PLAN.development]
    groups = {"Development": development, "Others": tags.keys() - development, "All": tags}
    chosen = {name: [scores[c] for c in group if c in scores] for name, group in groups.items()}
    means = ([f"{n}, {len(s)}", *np.mean(s, 0).round(3)] for n, s in chosen.items() if s)
    print(
        markdown(["Clips", "J, one click", *(f"+{n + 1}" for n in range(_PLAN.corrections))], means)
    )


if __name__ == "__main__":
    app.run(main)
