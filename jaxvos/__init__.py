"""Semantic video object segmentation in JAX: videos in, named object masks out."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxvos.api import open_clip, segment
    from jaxvos.editing import Editor
    from jaxvos.results import Results, TrackedObject, VideoResult

__all__ = ["Editor", "Results", "TrackedObject", "VideoResult", "open_clip", "segment"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `jaxvos --help` and `jaxvos.ops` load no more than they need.
    if name in ("configs", "models", "ops"):
        return importlib.import_module(f"jaxvos.{name}")
    if name in __all__:
        home = "editing" if name == "Editor" else "results" if name[0].isupper() else "api"
        return getattr(importlib.import_module(f"jaxvos.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
