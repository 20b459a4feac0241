"""An object that is being tracked, and what its detections and its past lead one to expect."""

import dataclasses
import itertools
from typing import Any

import numpy as np

from jaxvos import ops
from jaxvos.recipes.default.tracklet import Tracklet
from jaxvos.vision.masks import SoftMask

TRUSTED = 0.95
"""The confidence of a detection that may replace a tracked mask."""

# The first prompt is the earliest detection that is nearly as good as the best in a tracklet's
# first seconds.
_LEAD_SECONDS, _NEARLY = 2.0, 0.85
_GUIDE_SECONDS = 0.15  # A detection this near in time says where the object is.
_SLACK = 0.2  # Without one, it may be this share of its size from where it was heading.
_PART = 1 / 4  # A mask may show as little of its object, and so have that part's colours alone.
_TOGETHER = 0.3  # The mean IoU of two tracklets that may show one object.
_FADING = 0.2  # The weight of a new mask in the object's colours.


@dataclasses.dataclass
class Target:
    """An object on its way through the keyframes, in one direction.

    Attributes:
        tracklet: Its detections, with those of the tracklets that it has taken over.
        first: With `last`, the frames between its first prompt and the end of its reach.
        masks: By frame, in the order seen.
        between: Its masks on frames between those that it was tracked over. None is out of view.
        given: Masks that a user gave, by frame.
        whole: The index of the target of which it is a part.
        is_taken_over: Whether another target turned out to be its object.
        memory: The mask tracker's.
        colours: A running mean of its masks' histograms.
    """

    tracklet: Tracklet
    first: int
    last: int
    masks: dict[int, SoftMask] = dataclasses.field(default_factory=dict)
    between: dict[int, SoftMask | None] = dataclasses.field(default_factory=dict)
    given: dict[int, SoftMask] = dataclasses.field(default_factory=dict)
    whole: int | None = None
    is_taken_over: bool = False
    memory: Any = None
    colours: np.ndarray | None = None

    def last_seen(self, back: int = 0) -> int:
        """Returns the frame of the latest mask, or of the one `back` before it if there is one."""
        return [*itertools.islice(reversed(self.masks), back + 1)][-1]

    def undetected(self, time: float) -> float:
        """Returns the seconds to its nearest detection."""
        return float(np.abs(self.tracklet.times - time).min())

    def guide(self, frame: int, time: float) -> np.ndarray | None:
        """Returns where its detections put it, in shares of the frame, if any is near in time."""
        first, last = self.tracklet.frames[[0, -1]]
        is_near = first <= frame <= last and self.undetected(time) < _GUIDE_SECONDS
        return self.tracklet.box_at(frame) if is_near else None

    def expected(
        self, frame: int, time: float, previous: int | None, scale: np.ndarray
    ) -> np.ndarray:
        """Returns boxes, in pixels, whose hull should hold it. `previous` is the last keyframe."""
        detection = self.tracklet.box_at(frame) * scale
        is_guided = self.guide(frame, time) is not None
        if not self.masks or (is_guided and previous not in self.masks):
            return detection[None]
        last, before = self.last_seen(), self.last_seen(1)
        box = self.masks[last].box
        if is_guided:
            return np.stack(
                [detection, _moved(box, detection - self.tracklet.box_at(last) * scale)]
            )
        step = (box - self.masks[before].box) * (frame - last) / (last - before or 1)
        slack = _SLACK * np.tile(box[2:] - box[:2], 2) * (-1, -1, 1, 1)
        return np.stack([box, _moved(box, step)]) + slack

    def familiarity(self, colours: np.ndarray) -> float:
        """Returns the share of a mask's histogram that this object's colours can account for."""
        return 1.0 if self.colours is None else np.minimum(colours, self.colours / _PART).sum()

    def see(self, frame: int, mask: SoftMask, colours: np.ndarray, memory: Any) -> None:
        """Records its mask on a keyframe."""
        old = colours if self.colours is None else self.colours
        self.masks[frame], self.memory = mask, memory
        self.colours = old + _FADING * (colours - old)

    def may_be(self, other: "Target") -> bool:
        """Returns whether the two were not mostly detected in different places at once."""
        _, *rows = np.intersect1d(self.tracklet.frames, other.tracklet.frames, return_indices=True)
        pairs = zip(self.tracklet.boxes[rows[0]], other.tracklet.boxes[rows[1]], strict=True)
        overlaps = [ops.box_iou(a[None], b[None]).item() for a, b in pairs]
        return not overlaps or bool(np.mean(overlaps) > _TOGETHER)

    def take_over(self, other: "Target", trusts: bool) -> None:
        """Gains the detections of a target that has not begun, and which then never does.

        Unless it `trusts` them to hold all of the object, they only guide it.
        """
        mine, theirs = self.tracklet, other.tracklet if trusts else as_guide(other.tracklet)
        frames, rows = np.unique(np.hstack([mine.frames, theirs.frames]), return_index=True)
        times, boxes, confidences = (
            np.concatenate([getattr(mine, name), getattr(theirs, name)])[rows]
            for name in ("times", "boxes", "confidences")
        )
        self.tracklet = mine._replace(
            frames=frames, times=times, boxes=boxes, confidences=confidences
        )
        self.last, other.is_taken_over = max(self.last, other.last), True


def as_guide(tracklet: Tracklet) -> Tracklet:
    """Returns a tracklet whose detections are too doubtful to replace a tracked mask."""
    return tracklet._replace(confidences=np.minimum(tracklet.confidences, 0.99 * TRUSTED))


def first_prompt(tracklet: Tracklet) -> int:
    """Returns the frame from which a tracklet is followed, in both directions."""
    merit = tracklet.quality[tracklet.times <= tracklet.times[0] + _LEAD_SECONDS]
    return int(tracklet.frames[np.argmax(merit >= _NEARLY * merit.max())])


def _moved(box: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Returns a box moved as far as `step`, the difference of two boxes, moves a centre."""
    return box + np.tile(step.reshape(2, 2).mean(0), 2)
