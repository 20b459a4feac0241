"""Scoring masks against the truth. Nothing here imports JAX."""

from jaxvos.evaluation.metrics import Scores, boundary_f, jaccard
from jaxvos.evaluation.protocols import PROTOCOLS
from jaxvos.evaluation.report import Report, evaluate

__all__ = ["PROTOCOLS", "Report", "Scores", "boundary_f", "evaluate", "jaccard"]
