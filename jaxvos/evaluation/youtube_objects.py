"""The YouTube-Objects benchmark, with Jain and Grauman's masks."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image

from jaxvos.classes import COCO_CLASSES
from jaxvos.evaluation.metrics import Outcome, Scores, average_precision
from jaxvos.evaluation.pairing import FramePair, Videos, map_frames
from jaxvos.evaluation.tracks import Track, read_tracks
from jaxvos.io.datasets import shot_of_truth
from jaxvos.io.masks import read_mask
from jaxvos.io.runs import Runs


def youtube_objects(videos: Videos) -> Outcome:
    """Scores the folder's class, and averages over frames, then videos, then classes.

    All objects are merged, except those that the tracks give another COCO class. Masks are scaled
    to the truth's size. Frames with empty truth count: 1 for an empty mask, and 0 otherwise.
    """
    shots = {name: shot_of_truth(f[0].truth.parent.absolute()) for name, f in videos.items()}
    tags = {name: shot.tag for name, shot in shots.items() if shot}
    tracks = {name: read_tracks(frames[0].mask.parent) for name, frames in videos.items()}
    scores = {name: _score(videos[name], tag, tracks[name] or ()) for name, tag in tags.items()}
    classes = {
        tag: Scores.mean(scores[name] for name in tags if tags[name] == tag)
        for tag in sorted(set(tags.values()))
    }
    known = {name: objects for name, objects in tracks.items() if objects is not None}
    class_ap = {tag: _class_ap(tag, tags, known) for tag in classes} if known == tracks else {}
    return Outcome(Scores.mean(classes.values()), scores, classes, class_ap)


def _score(frames: Sequence[FramePair], tag: str, tracks: Sequence[Track]) -> Scores:
    others = [t.id for t in tracks if t.class_name != tag and t.class_name in COCO_CLASSES]

    def score_frame(frame: FramePair) -> Scores:
        truth = read_mask(frame.truth) > 0
        mask = Image.fromarray(~Runs.of(read_mask(frame.mask)).among([0, *others]))
        return Scores.of(np.array(mask.resize(truth.shape[::-1], Image.Resampling.NEAREST)), truth)

    return Scores.mean(map_frames(score_frame, frames))


def _class_ap(tag: str, tags: Mapping[str, str], tracks: Mapping[str, Sequence[Track]]) -> float:
    """Ranks the videos by their best object of a class. Those in its folder are relevant."""
    best = [
        max((t.score for t in tracks[name] if t.class_name == tag), default=-math.inf)
        for name in tags
    ]
    return average_precision(best, [true == tag for true in tags.values()])
