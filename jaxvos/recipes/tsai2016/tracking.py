"""§3.2, "Tracking Object Segments": carries a cluster's starts through a video by the CRF."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import jax
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.ops.svm import LinearSvm
from jaxvos.recipes.tsai2016 import crf
from jaxvos.recipes.tsai2016.appearance import Observer, View, describe, learn
from jaxvos.recipes.tsai2016.canvas import pack, unpack, whole
from jaxvos.recipes.tsai2016.frames import Frame
from jaxvos.vision import windows
from jaxvos.vision.flow import dense_flow, grey
from jaxvos.vision.patch import Patch


class Sighting(NamedTuple):
    """A tracklet's mask on one frame, the CNN features in it, and the frames since its start."""

    patch: Patch
    feature: np.ndarray
    age: int


class _State(NamedTuple):
    view: View
    mask: np.ndarray
    patch: Patch
    colour: LinearSvm
    age: int


class Follower:
    """Table 1's baseline: a tracklet is its given segments, as they are.

    Args:
        segments: By frame.
        observe: Gives the features.
        config: The recipe's.
    """

    def __init__(
        self, segments: Mapping[int, Patch], observe: Observer, config: FrozenConfigDict
    ) -> None:
        self._segments, self._observe, self._config = segments, observe, config

    def frames(self, order: Sequence[int]) -> set[int]:
        """Those of a pass's frames on which it may find the object."""
        return set(self._segments)

    def __call__(self, frame: Frame) -> Sighting | None:
        """Finds the object on the pass's next frame, if it is there."""
        patch = self._segments.get(frame.number)
        if patch is None:
            return None
        view, _, mask = self._look(frame.image, patch, np.zeros(2))
        return Sighting(patch, np.asarray(describe(view, mask)), age=0)

    def _look(
        self, image: np.ndarray, patch: Patch, shift: np.ndarray
    ) -> tuple[View, np.ndarray, np.ndarray]:
        """The view round a shifted mask, its window, and that mask on its canvas."""
        config, shift = self._config.track, np.tile(shift, 2)
        size = image.shape[1], image.shape[0]
        window = windows.window_around(
            (patch.box + shift)[None], size, margin=config.margin, smallest=config.smallest
        )
        view = self._observe(windows.crop(image, window, config.side))
        return view, window, unpack(patch, window - shift, config.side) > 0.5


class CrfFollower(Follower):
    """Refines each of the given segments, and tracks it until the next."""

    _state: _State | None = None

    def frames(self, order: Sequence[int]) -> set[int]:
        """Those of a pass's frames on which it may find the object."""
        places = map(order.index, self._segments)
        return {n for place in places for n in order[place : place + self._config.track.reach + 1]}

    def __call__(self, frame: Frame) -> Sighting | None:
        """Finds the object on the pass's next frame, if it is there."""
        state, self._state = self._state, None
        if frame.number in self._segments:
            state = self._refine(frame, self._segments[frame.number])
        elif state and frame.flow is not None and state.age < self._config.track.reach:
            state = self._track(frame.image, frame.flow, state)
        else:
            return None
        if not state.mask.any():
            return None
        self._state = state
        return Sighting(state.patch, np.asarray(describe(state.view, state.mask)), state.age)

    def _refine(self, frame: Frame, segment: Patch) -> _State:
        config = self._config
        view, window, mask = self._look(frame.image, segment, np.zeros(2))
        colour = self._learn(view.colour, view, mask, config.appearance.colour_cost)
        mask = crf.minimise(crf.start_energy(view, mask, colour, config.crf), config.crf)
        colour = self._learn(view.colour, view, mask, config.appearance.colour_cost)
        return _State(view, mask, pack(mask, window), colour, age=0)

    def _track(self, image: np.ndarray, flow: np.ndarray, last: _State) -> _State:
        config, frame = self._config, whole(image)
        weights = unpack(last.patch, frame, len(flow))
        shift = np.tensordot(weights, flow) / max(weights.sum(), 1e-6) * frame[2:] / len(flow)
        view, window, expected = self._look(image, last.patch, shift)
        cnn = self._learn(last.view.cnn, last.view, last.mask, config.appearance.cnn_cost)
        back = dense_flow(grey(np.asarray(view.image)), grey(np.asarray(last.view.image)), level=0)
        past = crf.Past(last.view.image, last.mask, back)
        mask = crf.minimise(
            crf.energy(view, expected, last.colour, cnn, past, config.crf), config.crf
        )
        return _State(view, mask, pack(mask, window), last.colour, last.age + 1)

    def _learn(self, features: jax.Array, view: View, mask: np.ndarray, cost: float) -> LinearSvm:
        return learn(features, view.regions, mask, cost, self._config.appearance.ring)
