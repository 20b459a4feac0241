"""What a click means, and how its mask is followed, with stand-ins for the networks."""

from types import SimpleNamespace

import numpy as np
import pytest

from jaxvos.evaluation import jaccard
from jaxvos.io import ArrayVideo
from jaxvos.recipes.default import Detections, TrackedMask, prompting
from jaxvos.recipes.default.corrections import Correction
from jaxvos.recipes.default.propagation import propagate
from jaxvos.runner.frames import Frames
from tests.editing import scenes
from tests.editing.scenes import CONFIG
from tests.recipes.default.blobs import GROUND, scene

WHOLE, PART = (40, 20, 100, 110), (50, 30, 80, 60)


def filled(box, shape=GROUND.shape[:2]):
    (x0, y0, x1, y1), mask = np.round(box).astype(int), np.zeros(shape, bool)
    mask[y0:y1, x0:x1] = True
    return mask


@pytest.mark.parametrize(
    ("known", "meant"), [((0, 0, 0, 0), WHOLE), ((40, 50, 100, 110), PART)], ids=["new", "known"]
)
def test_a_click_means_the_whole_unless_that_is_an_object_already(known, meant):
    prompter = prompting.Prompter(CONFIG)
    prompter.detector = lambda _: [Detections.of(GROUND, [PART, WHOLE], ["a", "b"], [1.0, 0.9])]
    prompter.tracker = SimpleNamespace(
        encode=lambda images: images,
        prompt=lambda _, prompts: [TrackedMask(16.0 * filled(prompts[0].box, (64, 64)) - 8, 1.0)],
    )
    assert jaccard(prompter.under(GROUND, (60, 40), filled(known)), filled(meant)) > 0.85


@pytest.mark.parametrize("is_detected", [True, False])
def test_the_detector_finds_a_hidden_object_again_and_runs_only_if_it_sees_it(
    monkeypatch, is_detected
):
    frames = scene(12, (range(6), (10, 40)), (range(8, 12), (70, 40)))
    truth, calls = frames[..., 0] > 200, scenes.use_blobs(monkeypatch)
    prompter = prompting.Prompter(CONFIG)

    def detect(images):
        return prompter.detector(images if is_detected else [GROUND])

    clip = Frames(ArrayVideo(frames, frame_rate=3))
    masks = dict(propagate(clip, 2, truth[2], range(12), detect, prompter.tracker, CONFIG, float))
    assert min(jaccard(masks[t], truth[t]) for t in (0, 1, 3, 4, 5, 6, 7)) > 0.85
    assert (jaccard(masks[11], truth[11]) > 0.85) == (calls.count("detect") > 1) == is_detected


def test_only_changes_like_the_correction_reach_other_frames():
    old, bag = filled(WHOLE), filled((100, 40, 130, 70))
    grown = filled(np.add(WHOLE, (-2, 2, 0, 0)))  # Tracking has also moved the outline a little.
    carried = Correction.of(old, old | bag).applied(old, grown | bag)
    np.testing.assert_array_equal(carried, old | bag)
