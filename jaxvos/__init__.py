"""Semantic video object segmentation in JAX: videos in, named object masks out."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxvos.api import segment

__all__ = ["segment"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `jaxvos --help` and `jaxvos.ops` load no more than they need.
    if name == "segment":
        from jaxvos.api import segment

        return segment
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
