"""What the page may ask for: the report and its files, frames, previews and edits."""

import functools
import io
import os
import urllib.parse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import flask
import numpy as np
from PIL import Image

from jaxvos.editing import Editor
from jaxvos.editing.folder import FinishedFolder
from jaxvos.errors import JaxvosError, UsageError
from jaxvos.io.names import entries
from jaxvos.report import page
from jaxvos.review.job import Job
from jaxvos.runner.collect import result_from

_EDITOR = Path(__file__).with_name("editor.html")
_EDITS = ("delete", "rename", "merge", "split", "add", "restore", "refine", "undo")
_OPEN_VIDEOS = 4
_HIGHLIGHT = np.array([(0, 0, 0, 0), (0, 200, 255, 150)], np.uint8)
_LISTING = """<!doctype html><meta charset="utf-8"><title>jaxvos files</title>
{% for link, name in files %}<a href="{{ link }}">{{ name }}</a><br>{% endfor %}"""


def routes(folder: FinishedFolder, job: Job, options: Mapping[str, Any]) -> flask.Blueprint:
    """Returns the routes. Those under `api/` that concern a video take its name as `?video=`."""
    app = flask.Blueprint("review", __name__)

    @functools.lru_cache(_OPEN_VIDEOS)
    def editor_of(name: str) -> Editor:
        return Editor(folder.root, name, progress=job.report, **options)

    def video_name() -> str:
        """Flask's own reading would spoil a file's name that is not valid UTF-8."""
        query = flask.request.query_string.decode("latin-1")
        return dict(urllib.parse.parse_qsl(query, errors="surrogateescape")).get("video", "")

    @app.errorhandler(JaxvosError)
    @app.errorhandler(OSError)
    def refuse(error: Exception) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 400

    @app.get("/")
    def report() -> str:
        results = folder.results(folder.record())
        drawn = {*filter(folder.has_overlay, results)}
        return page.render(results, drawn, _EDITOR.read_text("utf-8"))

    @app.get("/<path:path>")
    def file(path: str) -> flask.Response:
        found = _within(folder.root, path)
        if found.is_dir():
            names = [os.fsencode(entry.name) + b"/" * entry.is_dir() for entry in entries(found)]
            files = [(urllib.parse.quote(name), name.decode(errors="replace")) for name in names]
            return flask.Response(flask.render_template_string(_LISTING, files=files))
        response = flask.send_file(found)
        # The folder may come from anyone, and a script in it must not act as this page.
        response.headers["Content-Security-Policy"] = "script-src 'none'"
        return response

    @app.get("/api/video")
    def video() -> dict[str, object]:
        editor = editor_of(name := video_name())
        version, now = editor.version, editor.snapshot.video
        shown = {"has_overlay": folder.has_overlay(name), "edited": now.edited}
        known = {
            "version": version,
            "size": now.size,
            "numbers": now.numbers,
            "edits": editor.edits,
        }
        return page.describe(name, result_from(now, None), **shown) | known

    @app.get("/api/frame/<int:frame>")
    def picture(frame: int) -> flask.Response:
        return _image(editor_of(video_name()).picture(frame), "JPEG", quality=90)

    @app.get("/api/frame/<int:frame>/<int:x>/<int:y>")
    def pick(frame: int, x: int, y: int) -> dict[str, int]:
        now = editor_of(video_name()).snapshot
        return {"id": int(now.video.mask(now.marks(frame, [(x, y)], (), None).frame)[y, x])}

    @app.post("/api/preview")
    def preview() -> flask.Response:
        try:
            mask = editor_of(video_name()).preview(**flask.request.get_json())
        except TypeError as error:
            raise UsageError(f"not a preview's arguments: {error}") from error
        return _image(mask.view(np.uint8), "PNG", palette=_HIGHLIGHT, compress_level=1)

    @app.post("/api/edit/<any" + str(_EDITS) + ":edit>/<int:version>")
    def start(edit: str, version: int) -> tuple[dict[str, object], int]:
        editor, arguments = editor_of(video_name()), flask.request.get_json()
        if editor.version != version:  # The page's ids may stand for other objects by now.
            raise UsageError("this video has been changed elsewhere; look at it again")
        job.start(lambda: getattr(editor, edit)(**arguments))
        return job.state, 202

    @app.get("/api/job")
    def state() -> dict[str, object]:
        return job.state

    @app.post("/api/stop")
    def stop() -> dict[str, object]:
        job.stop()
        return job.state

    return app


def _within(root: Path, path: str) -> Path:
    """Returns a visible file or folder that lies in `root`, wherever links lead; or aborts."""
    try:
        found = (root / path).resolve(strict=True)
        parts = found.relative_to(root.resolve()).parts
    except (OSError, ValueError, RuntimeError):
        flask.abort(404)
    if (parts and parts[0].startswith(".")) or not (found.is_file() or found.is_dir()):
        flask.abort(404)
    return found


def _image(
    pixels: np.ndarray, format: str, palette: np.ndarray | None = None, **options: int
) -> flask.Response:
    image, data = Image.fromarray(pixels), io.BytesIO()
    if palette is not None:
        image.putpalette(palette.tobytes(), "RGBA")
    image.save(data, format, **options)
    return flask.Response(data.getvalue(), mimetype=f"image/{format.lower()}")
