"""Listens on loopback, and lets in only requests from the page at the secret address."""

import contextlib
import os
import secrets
import socket
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import flask
import werkzeug.serving

from jaxvos.editing.folder import FinishedFolder
from jaxvos.errors import UsageError
from jaxvos.review.job import Job
from jaxvos.review.routes import routes

_HOST = "127.0.0.1"
_REQUEST_BYTES = 64 << 10
_HEADERS = {
    "Cache-Control": "no-cache",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Server(NamedTuple):
    """A running server, and the address to open, which holds its token."""

    address: str
    thread: threading.Thread

    def wait(self) -> None:
        """Blocks until Ctrl-C, which on Windows cannot end a wait without a timeout."""
        while self.thread.is_alive():
            self.thread.join(1)


class _Quiet(werkzeug.serving.WSGIRequestHandler):
    def log(self, *_: object) -> None:
        """Logs no request, since each holds the token."""


@contextlib.contextmanager
def serve(folder: str | os.PathLike[str], *, port: int = 0, **options: Any) -> Iterator[Server]:
    """Serves an output folder for as long as the block lasts. An edit under way is then abandoned.

    Args:
        folder: The `out` of a finished run.
        port: 0 takes a free one.
        **options: `source` and `config`, for each video's `Editor`.
    """
    finished, token = FinishedFolder(Path(folder).absolute()), secrets.token_urlsafe(24)
    app = flask.Flask(__name__, static_folder=None)
    app.config.update(TRUSTED_HOSTS=[_HOST, "localhost"], MAX_CONTENT_LENGTH=_REQUEST_BYTES)

    @app.before_request
    def admit() -> None:
        request = flask.request
        own = f"http://{request.host}"  # This refuses a host that is not trusted.
        has_token = secrets.compare_digest(request.path.split("/")[1].encode(), token.encode())
        if not has_token or request.headers.get("Origin", own) != own:
            flask.abort(403, "Open the whole address that `jaxvos review` printed.")

    @app.after_request
    def protect(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        raise UsageError(
            f"cannot listen on port {port}: {os.strerror(error.errno or 0)}"
        ) from error
    with listener, contextlib.closing(Job()) as job:
        app.register_blueprint(routes(finished, job, options), url_prefix=f"/{token}")
        server = werkzeug.serving.make_server(
            _HOST, port, app, threaded=True, request_handler=_Quiet, fd=listener.fileno()
        )
        thread = threading.Thread(target=server.serve_forever, args=[0.05], daemon=True)
        thread.start()
        try:
            yield Server(f"http://{_HOST}:{listener.getsockname()[1]}/{token}/", thread)
        finally:
            server.shutdown()
