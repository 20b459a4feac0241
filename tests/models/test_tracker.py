"""SAM 2 behind the mask tracker's interface, on two discs."""

import cv2
import numpy as np
import pytest
import skimage.data

from jaxvos.evaluation import jaccard
from jaxvos.models.tracker import Sam2Tracker
from jaxvos.vision.tracking import Prompt

SIDE = 384  # The default recipe's, so that most programs are compiled already.


def discs(shift):
    image = np.repeat(skimage.data.grass()[:SIDE, :SIDE, None] // 3 + 90, 3, 2)
    labels = np.zeros((SIDE, SIDE), np.uint8)
    for label, (x, colour) in enumerate([(100, (220, 30, 30)), (270, (30, 30, 220))], 1):
        cv2.circle(image, (x + shift, 190), 55, colour, -1)
        cv2.circle(labels, (x + shift, 190), 55, label, -1)
    return image, labels


def overlap(mask, truth):
    return jaccard(cv2.resize(mask.logits, (SIDE, SIDE)) > 0, truth)


def test_boxes_points_and_masks_each_start_an_object_that_is_then_followed():
    tracker = Sam2Tracker(memories=3, pointers=8)
    (image, labels), (later, moved) = discs(0), discs(20)
    prompts = [
        Prompt(box=np.array([45, 135, 155, 245])),
        Prompt(points=np.array([[270, 190]]), not_points=np.array([[100, 190]])),
        Prompt(mask=labels == 2),
    ]
    first, second = tracker.encode([image, later])
    started = tracker.prompt(first, prompts)
    followed = tracker.track(second, tracker.remember(first, started, [None] * 3))
    for label, before, after in zip([1, 2, 2], started, followed, strict=True):
        assert overlap(before, labels == label) > 0.9
        assert overlap(after, moved == label) > 0.9
        assert 0.5 < after.confidence <= 1
    with pytest.raises(ValueError, match="neither a box nor points"):
        tracker.prompt(first, [prompts[0]._replace(mask=labels == 1)])


def test_an_accelerators_batches_give_the_masks_that_single_calls_do(monkeypatch, quick_compiles):
    tracker, (image, _) = Sam2Tracker(precision="float32", memories=2, pointers=2), discs(0)
    (features,) = tracker.encode([cv2.resize(image, (64, 64))])
    prompts = [Prompt(np.array([x, 22, x + 19, 41])) for x in (7, 36)]
    memories = tracker.remember(features, tracker.prompt(features, prompts), [None] * 2)
    alone = tracker.track(features, memories)
    monkeypatch.setattr("jaxvos.models.pretrained.batch_sizes", lambda: (1, 4))
    memories = tracker.remember(features, tracker.prompt(features, prompts), [None] * 2)
    for one, batched in zip(alone, tracker.track(features, memories), strict=True):
        np.testing.assert_allclose(batched.logits, one.logits, atol=1e-2)
    assert np.abs(alone[0].logits - alone[1].logits).max() > 1
