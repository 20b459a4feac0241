"""The report with the edits at hand, served to a browser on this machine."""

from jaxvos.review.server import serve

__all__ = ["serve"]
