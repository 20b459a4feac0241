"""Correcting a finished result, so that all of its files agree afterwards."""

from jaxvos.editing.editor import Editor

__all__ = ["Editor"]
