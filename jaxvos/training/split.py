"""Sets examples aside to score the result on."""

from collections.abc import Sequence

import numpy as np

from jaxvos.training.examples import Example


def hold_out(
    examples: Sequence[Example], pixels: np.ndarray, share: float, seed: int
) -> np.ndarray:
    """Returns whether each example is held out.

    Neighbouring frames are nearly the same picture, so whole videos are held out: random ones
    that have an object, and whose classes all remain in other videos. If there is no such video,
    the last frames of each are held out instead.

    Args:
        examples: All of them.
        pixels: (examples, classes): how many pixels each class has, the background first.
        share: Of the videos or frames. Above 0, it holds out at least one where it can.
        seed: Of the choice of videos.
    """
    video, frame, _ = np.array(examples).T
    held = np.zeros(len(examples), bool)
    if share == 0:
        return held
    videos, has = np.unique(video), pixels[:, 1:] > 0
    wanted = max(round(share * len(videos)), 1)
    for candidate in np.random.default_rng(seed).permutation(videos):
        own = video == candidate
        classes = has[own].any(0)
        if wanted and classes.any() and has[~held & ~own].any(0)[classes].all():
            held |= own
            wanted -= 1
    if held.any():
        return held
    for own in video == videos[:, None]:
        frames = np.unique(frame[own])
        kept = max(len(frames) - max(round(share * len(frames)), 1), 1)
        held |= own & (frame > frames[kept - 1])
    return held
