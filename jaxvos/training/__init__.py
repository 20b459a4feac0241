"""Fits an FCN-8s to labelled frames, or to the masks of a `segment` run."""

from jaxvos.training.config import get_config
from jaxvos.training.fit import Report, train

__all__ = ["Report", "get_config", "train"]
