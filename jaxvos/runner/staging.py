"""Makes the files that a video's result lacks, in a work folder from which they are published."""

import contextlib
import functools
import itertools
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxvos.errors import UsageError, VideoError
from jaxvos.io import OverlayWriter, Video, read_mask, stored, write_json, write_mask
from jaxvos.io.atomic import checksum
from jaxvos.io.tracks import entries
from jaxvos.recipes.base import Recipe
from jaxvos.report import thumbnails
from jaxvos.results import VideoResult
from jaxvos.runner import tasks
from jaxvos.runner.collect import Located, locate, result_of
from jaxvos.runner.ledger import Entry, Ledger
from jaxvos.runner.packing import digest
from jaxvos.runner.progress import Report
from jaxvos.runner.store import WorkStore
from jaxvos.runner.tasks import SegmentJob


class Staged(NamedTuple):
    """A video's new entry, and why it lacks the overlay that was asked for, if it does."""

    entry: Entry
    overlay_failure: str | None


def staging_key(job: SegmentJob) -> str:
    """Returns a hash of all that a video's mask files depend on."""
    return digest(job.video.name, job.discovery, job.choice.plan)


def stage(
    job: SegmentJob, ledger: Ledger, overlays: bool, recipe: Recipe[Any, Any], report: Report
) -> Staged:
    """Returns what it has staged. Published files that are still right are not made again."""
    with job.video.keeping():
        return _stage(job, ledger, overlays, recipe, report)


def _stage(
    job: SegmentJob, ledger: Ledger, overlays: bool, recipe: Recipe[Any, Any], report: Report
) -> Staged:
    video, key = job.video, staging_key(job)
    root, staging, earlier = ledger.root, ledger.work / key, ledger[video.name]
    masks = [stored.mask_path(video.name, stem) for stem in video.stems]
    overlay, tracks = stored.overlay_path(video.name), stored.tracks_path(video.name)
    valid = earlier.files if earlier.staging == key and earlier.notes else {}

    def is_published(path: str) -> bool:
        return path in valid and _is_whole(root / path)

    if all(map(is_published, masks)):
        home, located = root, Located(earlier.notes["kept"], earlier.notes["tables"])
        files = {path: valid[path] for path in masks}
    else:
        home, located = staging, _stage_masks(job, staging, masks, recipe, report)
        files = {path: checksum(f"{staging}/{path}") for path in masks}
    result = stored_result(job, located, home, None)

    labels, failure = [*result.labels.values()], None
    (staging / overlay).unlink(missing_ok=True)
    if is_published(overlay) and earlier.notes["labels"] == labels:
        files[overlay] = valid[overlay]
    elif overlays and labels:
        try:
            # The report moves no bar here, but it is where an interrupted thread stops.
            write_overlay(staging / overlay, video, result, lambda _: report(1.0))
            files[overlay] = checksum(staging / overlay)
        except Exception as error:
            failure = str(error) if isinstance(error, UsageError) else tasks.cause_of(error)

    views = thumbnails.views(video.name, result)
    files |= {path: valid[path] for path in views if is_published(path)}
    missing = {path: view for path, view in views.items() if path not in files}
    with contextlib.suppress(VideoError):  # The masks do not depend on the source any more.
        thumbnails.write_thumbnails(staging, video, missing)
        files |= {path: checksum(staging / path) for path in missing}

    damage = (earlier.notes["damage"] if valid else None) or tasks.known_damage(video, job.steps)
    write_json(staging / tracks, _tracks(video, result, damage), indent=None)
    files[tracks] = checksum(staging / tracks)
    if home == root and is_published(tracks) and valid[tracks] == files[tracks]:
        (staging / tracks).unlink()

    notes = {"discovery": job.discovery, **located._asdict(), "labels": labels, "damage": damage}
    return Staged(Entry(video.name, files, key, notes), failure)


def stored_result(job: SegmentJob, located: Located, root: Path, damage: str | None) -> VideoResult:
    """Returns the result whose masks lie below `root`."""
    read = functools.partial(_read_mask, root, job.video.name, job.video.stems)
    return result_of(job, located, read, damage)


def _is_whole(path: Path) -> bool:
    """A power cut can leave a renamed file empty."""
    return path.exists() and path.stat().st_size > 0


def _stage_masks(
    job: SegmentJob, staging: Path, names: Sequence[str], recipe: Recipe[Any, Any], report: Report
) -> Located:
    def is_readable(name: str) -> bool:
        with contextlib.suppress(VideoError):
            return read_mask(staging / name).shape[::-1] == job.video.size
        return False

    store = WorkStore(staging)
    kept = store.get("kept")
    if kept is None:
        shutil.rmtree(staging / "masks", ignore_errors=True)
    done = list(itertools.takewhile(is_readable, names))
    masks: Iterator[np.ndarray] = iter(())
    if len(done) < len(names):
        earlier, (kept, masks) = kept, tasks.segment(job, len(done), recipe, report)
        if done and kept != earlier:  # On another device, say. The staged ids mean nothing now.
            shutil.rmtree(staging / "masks")
            return _stage_masks(job, staging, names, recipe, report)
        store.put("kept", kept)

    def every_mask() -> Iterator[np.ndarray]:
        yield from (read_mask(staging / name) for name in done)
        for name, mask in zip(names[len(done) :], masks, strict=True):
            try:
                write_mask(staging / name, mask, objects=len(kept))
            except UsageError as error:  # The recipe's fault, and no reason to stop the others.
                raise VideoError(str(error)) from error
            yield mask

    return locate(kept, every_mask())


def write_overlay(path: Path, video: Video, result: VideoResult, report: Report) -> None:
    """Draws a result on its video."""
    frames, is_shown = range(len(video)), np.zeros(len(video), bool)
    for item in result.objects:
        is_shown[item.frames] = True
    empty = np.zeros(video.size[::-1], np.uint8)
    with OverlayWriter(path, video.size, result.labels) as overlay:
        for frame, image in zip(frames, video.read_roughly(frames, video.size), strict=True):
            report(frame / len(video))
            mask = result.masks[frame] if is_shown[frame] else empty
            overlay.write(image, mask, result.times[frame])


def _tracks(video: Video, result: VideoResult, damage: str | None) -> dict[str, Any]:
    return {
        "format": stored.FORMAT,
        "frames": len(video),
        "size": result.size,
        **entries(result.objects, result.tracklets, result.size),
        "times": result.times.round(6).tolist(),
        "stems": video.stems,
        "images": video.image_names,
        "numbers": result.numbers.tolist(),
        "source_frames": video.source_length,
        **({"stored_sizes": sizes} if set(sizes := video.stored_sizes) != {video.size} else {}),
        **({"damage": damage} if damage else {}),
        **({"clock": result.clock} if result.clock else {}),
    }


def _read_mask(root: Path, name: str, stems: Sequence[str], frame: int) -> np.ndarray:
    return read_mask(root / stored.mask_path(name, stems[frame]))
