"""Labels the superpixels of a video, joined in space and time: FST's graph, and Wang's Eq. 6."""

from jaxvos.recipes.spacetime.labelling import label_clip

__all__ = ["label_clip"]
