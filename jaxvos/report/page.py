"""`index.html`: one file that needs no network. Its script draws a screenful of videos at once."""

import json
import os
import urllib.parse
from collections.abc import Container
from pathlib import Path

from jaxvos.io import atomic_path, stored
from jaxvos.io.drawing import overlay_color
from jaxvos.results import Results, VideoResult

_TEMPLATE = Path(__file__).with_name("page.html")
_LISTED = 100  # Of a video's kept tracklets, and of its dropped ones. Its tracks file has all.


def write_page(path: Path, results: Results, with_overlay: Container[str]) -> None:
    """Writes the page, whose links lead from the output folder."""
    edited = set(results.edited)
    data = {
        "videos": [
            _video(name, result, name in with_overlay) | {"edited": name in edited}
            for name, result in results.items()
        ],
        "failures": sorted(results.failures.items()),
    }
    # Without a "<", no name can end the script element that holds the data.
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    with atomic_path(path) as temporary:
        temporary.write_text(_TEMPLATE.read_text("utf-8").replace("$DATA", text), "utf-8")


def _video(name: str, result: VideoResult, has_overlay: bool) -> dict[str, object]:
    def span(*frames: int) -> list[float]:
        return result.times[list(frames)].round(3).tolist()

    objects = [
        {
            "id": item.id,
            "name": item.class_name,
            "kind": item.kind,
            "score": round(item.score, 2),
            "span": span(item.frames[0], item.frames[-1]) if len(item.frames) else None,
            "colour": bytes(overlay_color(item.id)).hex(),
        }
        for item in sorted(result.objects, key=lambda item: item.frames[:1].tolist())
    ]
    ranked = sorted(result.tracklets, key=lambda tracklet: -tracklet.gain)
    kept, dropped = ([t for t in ranked if t.kept == side] for side in (True, False))
    return {
        "name": name,
        "frames": len(result.times),
        "span": span(0, -1),
        "overlay": _link(stored.overlay_path(name)) if has_overlay else None,
        "tracks": _link(stored.tracks_path(name)),
        "damage": result.damage,
        "objects": objects,
        "kept": len(kept),
        "dropped": len(dropped),
        "tracklets": [
            [t.class_name, span(t.first, t.last), round(t.gain, 3), t.kept]
            for t in kept[:_LISTED] + dropped[:_LISTED]
        ],
    }


def _link(path: str) -> str:
    return urllib.parse.quote(os.fsencode(path))
