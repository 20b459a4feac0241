"""Makes the files that a video's result lacks, in a work folder from which they are published."""

import functools
import itertools
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxvos.io import OverlayWriter, read_mask, stored, write_json, write_mask
from jaxvos.recipes.base import Recipe
from jaxvos.results import VideoResult
from jaxvos.runner import tasks
from jaxvos.runner.collect import Located, locate, result_of
from jaxvos.runner.frames import Frames
from jaxvos.runner.ledger import Entry, Ledger, checksum
from jaxvos.runner.packing import digest
from jaxvos.runner.progress import Report
from jaxvos.runner.shelf import Shelf
from jaxvos.runner.tasks import Order


def staging_key(order: Order) -> str:
    """Covers all that a video's mask files depend on."""
    return digest(order.video.name, order.discovery, order.choice.plan)


def stage(
    order: Order, ledger: Ledger, overlays: bool, recipe: Recipe[Any, Any], report: Report
) -> Entry:
    """Returns the video's new entry. Published files that are still right are not made again."""
    video, key = order.video, staging_key(order)
    root, staging, earlier = ledger.root, ledger.work / key, ledger[video.name]
    masks = [stored.mask_path(video.name, stem) for stem in video.stems]
    overlay, tracks = stored.overlay_path(video.name), stored.tracks_path(video.name)
    valid = earlier.files if earlier.staging == key else {}

    def is_published(path: str) -> bool:
        return path in valid and (root / path).exists()

    if all(map(is_published, masks)):
        home, located = root, Located(earlier.notes["kept"], earlier.notes["tables"])
        files = {path: valid[path] for path in masks}
    else:
        home, located = staging, _stage_masks(order, staging, masks, recipe, report)
        files = {path: checksum(staging / path) for path in masks}
    result = stored_result(order, located, home)

    labels = [*result.labels.values()]
    (staging / overlay).unlink(missing_ok=True)
    if is_published(overlay) and earlier.notes["labels"] == labels:
        files[overlay] = valid[overlay]
    elif overlays and labels:
        _write_overlay(staging / overlay, result, report)
        files[overlay] = checksum(staging / overlay)

    write_json(staging / tracks, _tracks(result), indent=None)
    files[tracks] = checksum(staging / tracks)
    if home == root and is_published(tracks) and valid[tracks] == files[tracks]:
        (staging / tracks).unlink()

    tables = [list(table) for table in located.tables]
    notes = {"discovery": order.discovery, "kept": located.kept, "labels": labels, "tables": tables}
    return Entry(video.name, files, key, notes)


def stored_result(order: Order, located: Located, root: Path) -> VideoResult:
    """The result whose masks lie below `root`."""
    read = functools.partial(_read_mask, root, order.video.name, order.video.stems)
    return result_of(order, located, read)


def _stage_masks(
    order: Order, staging: Path, names: Sequence[str], recipe: Recipe[Any, Any], report: Report
) -> Located:
    def is_whole(name: str) -> bool:  # A power cut can leave a renamed file empty.
        return (staging / name).exists() and (staging / name).stat().st_size > 0

    shelf = Shelf(staging)
    kept = shelf.get("kept")
    if kept is None:
        shutil.rmtree(staging / "masks", ignore_errors=True)
    done = list(itertools.takewhile(is_whole, names))
    masks: Iterator[np.ndarray] = iter(())
    if len(done) < len(names):
        earlier, (kept, masks) = kept, tasks.segment(order, shelf, len(done), recipe, report)
        if done and kept != earlier:  # On another device, say. The staged ids mean nothing now.
            shutil.rmtree(staging / "masks")
            return _stage_masks(order, staging, names, recipe, report)
        shelf.put("kept", kept)

    def every_mask() -> Iterator[np.ndarray]:
        yield from (read_mask(staging / name) for name in done)
        for name, mask in zip(names[len(done) :], masks, strict=True):
            write_mask(staging / name, mask, objects=len(kept))
            yield mask

    return locate(kept, every_mask())


def _write_overlay(path: Path, result: VideoResult, report: Report) -> None:
    video = result.video
    # The report moves no bar here, but it is where an interrupted thread stops.
    images = Frames(video, lambda _: report(1.0)).frames(range(len(video)), video.size)
    with OverlayWriter(path, video.size, result.labels) as overlay:
        for image, mask, time in zip(images, result.masks, result.times, strict=True):
            overlay.write(image, mask, time)


def _tracks(result: VideoResult) -> dict[str, Any]:
    video = result.video
    objects = [
        {
            "id": item.id,
            "class": item.class_name,
            "score": round(item.score, 4),
            "gain": round(item.gain, 4),
            "group": item.group,
            "frames": item.frames.tolist(),
            "boxes": item.boxes.tolist(),
        }
        for item in result.objects
    ]
    tracklets = [
        {"class": name, "first": first, "last": last, "gain": round(gain, 4), "kept": kept}
        for name, first, last, gain, kept in result.tracklets
    ]
    return {
        "format": stored.FORMAT,
        "frames": len(video),
        "size": result.size,
        "objects": objects,
        "tracklets": tracklets,
        "times": result.times.round(6).tolist(),
        "stems": video.stems,
        "images": video.image_names,
        "numbers": result.numbers.tolist(),
        "source_frames": video.source_length,
    }


def _read_mask(root: Path, name: str, stems: Sequence[str], frame: int) -> np.ndarray:
    return read_mask(root / stored.mask_path(name, stems[frame]))
