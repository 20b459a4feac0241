"""One case: a file of a used folder is damaged, and the user goes on working there."""

import contextlib
import io
import json
import random
import shutil
import traceback
from pathlib import Path

from jaxvos.cli.main import main as command
from jaxvos.cli.summary import summarise
from jaxvos.errors import UsageError
from jaxvos.results import Results
from tools.fuzz import corpus
from tools.fuzz.corpus import CLIP, NEIGHBOUR
from tools.fuzz.damage import damaged

_TARGETS = {
    "video": [f"videos/{CLIP}.*"],
    "photograph": [f"videos/{CLIP}/*"],
    "tags": ["tags.csv"],
    "mask": [f"out/masks/{CLIP}/*"],
    "truth": ["truth/*/*"],
    "tracks": [f"out/tracks/{CLIP}.json"],
    "record": ["out/run.json"],
    "report": ["out/summary.csv", "out/index.html", f"out/overlays/{CLIP}.mp4"],
    "ledger": ["out/.jaxvos/ledger/*"],
    "work": ["out/.jaxvos/work/**/*"],
    "aside": ["out/.jaxvos/aside/**/*"],
}

KINDS = (*_TARGETS, *["video"] * 5, "photograph", "mask", "tracks", "ledger")
"""Cases take these in turn."""

OUTCOMES = ("finished", "damage noted", "left as edited", "one video failed", "refused")
"""The right ways for `segment` to end."""


class FaultError(Exception):
    """jaxvos has shown a traceback, or lost something."""


def kind_of(number: int) -> str:
    """Returns what a case damages."""
    return KINDS[number % len(KINDS)]


def run(seed: int, number: int, corpus_folder: Path, folder: Path) -> str:
    """Runs a case in the new `folder`. Returns one of `OUTCOMES`, or raises `FaultError`."""
    rng, kind = random.Random(f"{seed} {number}"), kind_of(number)
    sources = {"video": [*corpus.VIDEOS], "photograph": corpus.PHOTOGRAPHS}
    source = rng.choice(sources.get(kind, ["h264.mp4"]))
    intact = corpus.used_folder(corpus_folder, source)
    shutil.copytree(intact, folder)
    paths = sorted(p for pattern in _TARGETS[kind] for p in folder.glob(pattern) if p.is_file())
    target = rng.choice(paths)
    target.write_bytes(damaged(target.read_bytes(), rng))
    printed = io.StringIO()
    try:
        with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
            outcome = _work_on(folder, intact, kind, target, rng)
        if "Traceback" in printed.getvalue() or "unexpected error" in printed.getvalue():
            raise FaultError("an unexpected error was printed")
    except Exception as error:
        cause = str(error) if isinstance(error, FaultError) else traceback.format_exc()
        place = f"{source}, {target.relative_to(folder)}"
        raise FaultError(f"{place}: {cause}\n{printed.getvalue()}") from None
    return outcome


def _work_on(folder: Path, intact: Path, kind: str, target: Path, rng: random.Random) -> str:
    """Reads the damaged folder, segments into it again, and reads it again."""
    out = folder / "out"
    if target.is_relative_to(out) or kind == "truth":
        _export(folder, "before", rng)
        _evaluate(folder, rng)
        # Results that are made again as they were would hide a loss, so the inputs may change.
        change = rng.choice(["none", "replace the clip", "remove the clip"])
        if change != "none":
            (folder / f"videos/{CLIP}.mp4").unlink()
        if change == "replace the clip":
            shutil.copy(folder / f"earlier/{CLIP}.mp4", folder / "videos")
    elif kind != "tags" and rng.random() < 0.2:
        shutil.rmtree(out)
    kept = _finished_files(out)
    if kind in ("record", "report"):  # To jaxvos, the damage is an edit.
        kept[target] = target.read_bytes()

    try:
        results = corpus.segment(folder)
    except UsageError:
        if kind != "tags":
            raise
        _check_kept(kept, out)
        return "refused"
    summarise(results, str(out))
    retagged = _retagged_tracks(folder, intact) if kind == "tags" else []
    if _export(folder, "after", rng):
        raise FaultError("the finished results cannot be exported")
    _evaluate(folder, rng)
    _check_kept({path: data for path, data in kept.items() if path not in retagged}, out)
    _check_others(results, folder, intact, kind)
    signs = {"one video failed": results.failures, "left as edited": results.edited}
    signs |= {"damage noted": results.damage}
    return next((outcome for outcome, sign in signs.items() if sign), "finished")


def _export(folder: Path, name: str, rng: random.Random) -> int:
    form = rng.choice(["coco", "ytvis", "cvat"])
    return command(["export", str(folder / "out"), f"--format={form}", f"--to={folder / name}"])


def _evaluate(folder: Path, rng: random.Random) -> None:
    protocol = rng.choice(["davis2016", "davis2017", "coseg"])
    flags = f"--truth={folder}/truth", f"--protocol={protocol}", f"--json={folder}/scores.json"
    command(["evaluate", str(folder / "out/masks"), *flags])


def _finished_files(out: Path) -> dict[Path, bytes]:
    """Returns the masks and tracks files, also those that lie aside."""
    paths = *out.glob("**/masks/*/*.png"), *out.glob("**/tracks/*.json")
    return {path: path.read_bytes() for path in paths}


def _retagged_tracks(folder: Path, intact: Path) -> list[Path]:
    """Returns the tracks files that were rightly replaced, since their videos' tags changed."""
    now, then = (json.loads((f / "out/run.json").read_bytes())["tags"] for f in (folder, intact))
    return [folder / f"out/tracks/{name}.json" for name in then if now.get(name) != then[name]]


def _check_kept(kept: dict[Path, bytes], out: Path) -> None:
    """Each file that was not empty must still be somewhere, other than among the work files."""
    paths = (path for path in out.rglob("*") if not path.is_relative_to(out / ".jaxvos/work"))
    present = {b"", *(path.read_bytes() for path in paths if path.is_file())}
    if lost := [str(path.relative_to(out)) for path, data in kept.items() if data not in present]:
        raise FaultError(f"lost: {', '.join(sorted(lost))}")


def _check_others(results: Results, folder: Path, intact: Path, kind: str) -> None:
    """Damage may fail only the video that it belongs to, and the neighbour's masks stay right."""
    # A ledger's entry may be either video's.
    may_fail = {"ledger": {CLIP, NEIGHBOUR}}
    may_fail |= {own: {CLIP} for own in ("video", "photograph", "mask", "tracks")}
    if len(results.failures) > 1 or results.failures.keys() - may_fail.get(kind, set()):
        raise FaultError(f"an intact video has failed: {results.failures}")
    if NEIGHBOUR in results.failures:
        return
    for right in intact.glob(f"out/masks/{NEIGHBOUR}/*"):
        path = folder / right.relative_to(intact)
        if NEIGHBOUR not in results or not path.exists() or path.read_bytes() != right.read_bytes():
            raise FaultError("the neighbour has lost its result")
