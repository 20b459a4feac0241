"""Labels the superpixels of a video, joined in space and time: FST's graph, and Wang's Eq. 6."""

from jaxvos.recipes.spacetime.confidence import label_clip
from jaxvos.recipes.spacetime.settings import check_settings

__all__ = ["check_settings", "label_clip"]
