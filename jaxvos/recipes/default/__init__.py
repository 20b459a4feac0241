"""The fast recipe: it selects among tracklets of boxes, and only the chosen pay for masks."""

from jaxvos.recipes.default.recipe import Default
from jaxvos.recipes.default.tracklet import Tracklet
from jaxvos.vision.detection import Detections
from jaxvos.vision.tracking import MaskTracker, Prompt, TrackedMask

__all__ = ["Default", "Detections", "MaskTracker", "Prompt", "TrackedMask", "Tracklet"]
