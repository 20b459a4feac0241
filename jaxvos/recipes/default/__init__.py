"""The fast recipe: it selects among tracklets of boxes, and only the chosen pay for masks."""

from jaxvos.recipes.default.recipe import Default
from jaxvos.recipes.default.tracklet import Tracklet
from jaxvos.recipes.detector import Detections

__all__ = ["Default", "Detections", "Tracklet"]
