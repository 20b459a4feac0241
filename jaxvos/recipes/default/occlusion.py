"""Settles whose the pixels are that several objects claim on one keyframe."""

from collections.abc import Iterator, Mapping

import numpy as np

from jaxvos import ops
from jaxvos.recipes.default.sightings import INSIDE, Sighting
from jaxvos.recipes.default.targets import Target
from jaxvos.recipes.default.tracklet import SURE, Tracklet
from jaxvos.vision.masks import SoftMask

_OFTEN = 3  # Detections.


def may_be_part(part: Tracklet, whole: Tracklet) -> bool:
    """Returns whether a tracklet whose mask lies in another's is likely a part of that object.

    The detector takes a skirt for an umbrella only now and then, and is never sure of both half a
    cow and all of it. Of a rider, or of two wrestlers, it is.
    """
    if len(part.frames) < min(_OFTEN, len(whole.frames)):
        return True
    if part.label != whole.label:
        return part.sureness < SURE or part.probability < SURE * part.confidences.mean()
    one, other = (t.frames[t.confidences >= SURE] for t in (part, whole))
    return not len(np.intersect1d(one, other))


def settle(targets: Mapping[int, Target], found: Mapping[int, Sighting]) -> dict[int, SoftMask]:
    """Returns the masks of the targets that are really in view.

    Of two masks that coincide, one is of a hidden object that has slid onto the other, or is the
    first of a tracklet that continues the other, which then takes it over.
    """
    masks = {k: sighting.mask for k, sighting in found.items()}

    def standing(k: int) -> float:
        past = targets[k].masks
        last = past[targets[k].last_seen()].box if past else np.zeros(4)
        steadiness = ops.box_iou(last[None], found[k].mask.box[None]).item()
        return found[k].merit + found[k].familiarity + steadiness

    for small, large, inside, around in _overlaps(dict(masks)):
        if inside < INSIDE or small not in masks or large not in masks:
            continue
        old, new = sorted((small, large), key=lambda k: (not targets[k].masks, k))
        part, whole = targets[small].tracklet, targets[large].tracklet
        is_new = not targets[new].masks
        is_part = is_new and may_be_part(part, whole)
        is_same = around >= INSIDE or (is_part and part.label == whole.label)
        if is_new and is_same and targets[old].may_be(targets[new]):
            targets[old].take_over(targets[new], trusts=around >= INSIDE or new == large)
            del masks[new]
        elif around >= INSIDE:
            del masks[min(small, large, key=standing)]
        elif found[large].is_supported and not found[small].is_supported:
            del masks[small]
        elif is_part:
            targets[small].whole = large
    return masks


def separate(masks: Mapping[int, SoftMask], owners: Mapping[int, int]) -> dict[int, SoftMask]:
    """Returns the masks with each pixel in one owner's at most. Those left empty are left out.

    A pixel goes to the higher logit. But a mask that lies in another keeps all its pixels, since
    the tracker's mask of a motorcycle often includes its rider, and surely so.
    """
    logits: dict[int, np.ndarray] = {}
    for small, large, inside, _ in _overlaps(masks):
        if owners[small] == owners[large]:
            continue
        for k, rival in [(large, small)] + [(small, large)] * (inside < INSIDE):
            own = masks[k].own_logits()
            theirs = masks[rival].logits(masks[k].window, len(own))
            most = -theirs if inside >= INSIDE else own - np.maximum(theirs, 0)
            logits[k] = np.minimum(logits.get(k, own), most)
    masks = {k: SoftMask.of(logits[k], m.window) if k in logits else m for k, m in masks.items()}
    return {k: mask for k, mask in masks.items() if mask.area}


def _overlaps(masks: Mapping[int, SoftMask]) -> Iterator[tuple[int, int, float, float]]:
    """Yields each pair that overlaps, the smaller first, and the share of each in the other."""
    keys = sorted(masks, key=lambda k: masks[k].area)
    boxes = np.reshape([masks[k].box for k in keys], (-1, 4))
    for i, j in zip(*np.nonzero(np.triu(ops.box_intersection(boxes, boxes), 1)), strict=True):
        small, large = masks[keys[i]], masks[keys[j]]
        if inside := small.share_in(large):
            yield keys[i], keys[j], inside, inside * small.area / large.area
