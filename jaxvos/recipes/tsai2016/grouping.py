"""§4.3 and §4.4: tells which class-free objects are of one kind. The paper does not say how."""

from collections.abc import Sequence

import numpy as np
from ml_collections import FrozenConfigDict
from scipy.special import softmax

from jaxvos import names
from jaxvos.recipes.base import Clip
from jaxvos.recipes.tsai2016.coselection import Node, ranked
from jaxvos.recipes.tsai2016.objects import Masks
from jaxvos.recipes.tsai2016.starts import cluster_labels
from jaxvos.vision import windows
from jaxvos.vision.detection import unit
from jaxvos.vision.vocabulary import Vocabulary

_VIEWS, _SIDE = 3, 224
_MARGIN, _SMALLEST_WINDOW = 0.1, 0.15


def embed(clip: Clip, masks: Masks, vocabulary: Vocabulary, config: FrozenConfigDict) -> np.ndarray:
    """Returns the mean embedding of a few views of an object, spread over time, of unit length."""
    stretches = np.array_split(sorted(masks), min(_VIEWS, len(masks)))
    frames = [int(stretch[len(stretch) // 2]) for stretch in stretches]
    size, crops = windows.fit_within(clip.size, config.frame_side), []
    for frame, image in zip(frames, clip.frames(frames, size), strict=True):
        box = masks[frame].box[None]
        window = windows.window_around(box, size, margin=_MARGIN, smallest=_SMALLEST_WINDOW)
        crops.append(windows.crop(image, window, _SIDE))
    return unit(vocabulary.embed_crops(np.stack(crops)).mean(0))


def group_by_kind(videos: Sequence[Sequence[Node]], config: FrozenConfigDict) -> None:
    """Gives kept nodes of one kind, in whichever videos, the same group.

    An embedding holds colour and setting as well as kind. So mean shift sees only the mean of the
    built-in names' vectors, each weighted by how well it fits the embedding.
    """
    if picks := [pick for nodes in videos for pick in ranked(nodes)]:
        table = names.vectors()
        fits = np.array([pick.tracklet.embedding for pick in picks]) @ table.T
        kinds = unit(softmax(config.group_sharpness * fits, axis=1) @ (table - table.mean(0)))
        for pick, label in zip(picks, cluster_labels(kinds, config.group_bandwidth), strict=True):
            pick.group = f"group {label + 1}"
