"""`index.html`: a page that needs no network. Its script draws a screenful of videos at once."""

import json
import os
import urllib.parse
from collections.abc import Container
from pathlib import Path
from typing import Any

from jaxvos.io import atomic_path, stored
from jaxvos.io.drawing import overlay_color
from jaxvos.io.tracks import TrackedObject
from jaxvos.recipes.base import Candidate
from jaxvos.report import thumbnails
from jaxvos.results import Results, VideoResult

_TEMPLATE = Path(__file__).with_name("page.html")
_NO_REASON = "Selection found that it adds too little."


def write_page(path: Path, results: Results, with_overlay: Container[str]) -> None:
    """Writes the page, whose links lead from the output folder."""
    with atomic_path(path) as temporary:
        temporary.write_text(render(results, with_overlay), "utf-8")


def render(results: Results, with_overlay: Container[str], editor: str = "") -> str:
    """Returns the page. `editor` is the markup and script that `jaxvos review` adds."""
    edited = set(results.edited)
    data = {
        "videos": [
            describe(name, result, has_overlay=name in with_overlay, edited=name in edited)
            for name, result in results.items()
        ],
        "failures": sorted(results.failures.items()),
    }
    # Without a "<", no name can end the script element that holds the data.
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return _TEMPLATE.read_text("utf-8").replace("$EDITOR", editor).replace("$DATA", text)


def describe(name: str, result: VideoResult, *, has_overlay: bool, edited: bool) -> dict[str, Any]:
    """Returns what the page knows of one video."""

    def span(*frames: int) -> list[float]:
        return result.times[list(frames)].round(3).tolist()

    def pictured(view: thumbnails.View | None) -> dict[str, object]:
        return {"frame": view.frame, "thumbnail": link(view.path(name, result))} if view else {}

    def kept(item: TrackedObject) -> dict[str, object]:
        return {
            "id": item.id,
            "name": item.class_name,
            "kind": item.kind,
            "score": round(round(item.score, 4), 2),  # As if read from the tracks file.
            "spans": [span(frames[0], frames[-1]) for frames in result.visits(item)],
            "colour": bytes(overlay_color(item.id)).hex(),
            **pictured(thumbnails.object_view(item)),
        }

    def dropped(index: int, tracklet: Candidate) -> dict[str, object]:
        return {
            "index": index,
            "name": tracklet.class_name,
            "reason": tracklet.reason or _NO_REASON,
            "spans": [span(tracklet.first, tracklet.last)],
            "boxed": tracklet.box is not None,
            **pictured(thumbnails.tracklet_view(tracklet, result.size)),
        }

    listed = thumbnails.dropped(result)
    return {
        "name": name,
        "frames": len(result.times),
        "span": span(0, -1),
        "overlay": link(stored.overlay_path(name)) if has_overlay else None,
        "masks": link(stored.masks_folder(name)),
        "tracks": link(stored.tracks_path(name)),
        "damage": result.damage,
        "edited": edited,
        "objects": [*map(kept, sorted(result.objects, key=lambda item: item.frames[:1].tolist()))],
        "dropped": [dropped(*pair) for pair in listed.items()],
        "unlisted": sum(not tracklet.kept for tracklet in result.tracklets) - len(listed),
    }


def link(path: str) -> str:
    """Returns a relative path as a link."""
    return urllib.parse.quote(os.fsencode(path))
