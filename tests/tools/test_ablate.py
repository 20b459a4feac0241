from types import SimpleNamespace

import numpy as np

from jaxvos.io import ArrayVideo, write_mask
from jaxvos.recipes.default import TrackedMask
from jaxvos.recipes.default.timeline import Timeline
from tests.recipes.default.tracklets import tracklet
from tools.ablate import Found, Judge


def fill_the_box(features, prompts):
    logits = np.full((384, 384), -8.0, np.float32)
    x0, y0, x1, y1 = prompts[0].box.round().astype(int)
    logits[y0:y1, x0:x1] = 8
    return [TrackedMask(logits, 1.0)]


def test_an_object_outside_the_truth_is_false_and_lowers_j(tmp_path):
    video = ArrayVideo(np.zeros((2, 48, 64, 3), np.uint8), "a")
    write_mask(tmp_path / "a/00001.png", np.tile(np.arange(64) < 16, (48, 1)), objects=1)
    true, false = (tracklet(box, frames=[0, 1]) for box in [(0, 0, 0.25, 1), (0.5, 0, 0.75, 1)])
    found = [Found(video, [true, false], Timeline.empty(2)._replace(shots=[np.array([0, 1])]))]
    judge = Judge(SimpleNamespace(encode=list, prompt=fill_the_box), tmp_path)
    assert judge.row(found, [[true]]) == ["1.000", 1, 0]
    assert judge.row(found, [[true, false]]) == ["0.500", 2, 1]
