"""Strictly increasing times from the timestamps that recorders and cameras write."""

import numpy as np

from jaxvos.io.video import NOMINAL_FPS


def mend_times(stamps: np.ndarray, longest_step: float = np.inf) -> np.ndarray | None:
    """Returns seconds from the first frame, or None if the stamps do not mostly run forwards.

    A missing (NaN) or stray stamp is interpolated. Frames that share a stamp are spread over the
    following second, or up to the next stamp. A step backwards or over `longest_step` is a jump of
    the clock, and becomes the median step.

    >>> mend_times(np.array([10, 11, 11, 12, np.nan, 14, 900, 901]), longest_step=10).tolist()
    [0.0, 1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 6.0]
    """
    before, middle, after = stamps[:-2], stamps[1:-1], stamps[2:]
    is_known = ~np.isnan(stamps)
    is_known[1:-1] &= ~((before < after) & ((middle < before) | (middle > after)))
    known = np.flatnonzero(is_known)
    steps, frames = np.diff(stamps[known]), np.diff(known)
    is_jump = (steps < 0) | (steps > longest_step)
    is_forward = (steps > 0) & ~is_jump
    if is_forward.sum() < max(is_jump.sum(), 1):
        return None
    usual = np.median((steps / frames)[is_forward])
    shifts = np.append(0, np.cumsum(np.where(is_jump, usual * frames - steps, 0)))
    every = np.arange(len(stamps))
    times = np.interp(every, known, stamps[known] + shifts)
    times += usual * (every - every.clip(known[0], known[-1]))
    starts, firsts, counts = np.unique(times - times[0], return_index=True, return_counts=True)
    room = np.append(np.diff(starts), counts[-1] * usual)
    spacing = np.minimum(room, np.maximum(1, counts / NOMINAL_FPS)) / counts
    return starts.repeat(counts) + spacing.repeat(counts) * (every - firsts.repeat(counts))
