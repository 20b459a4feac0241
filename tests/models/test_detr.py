"""DETR against transformers' `DetrForObjectDetection`, with the published weights."""

import cv2
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import skimage.data
import torch
import transformers

from jaxvos.models import detr
from tests.models.oracle import assert_close, to_pixels, to_torch


@pytest.fixture(scope="module")
def images():
    photos = skimage.data.astronaut(), skimage.data.coffee()
    # Neither side is a multiple of the backbone's stride.
    return np.stack([cv2.resize(photo, (299, 211)) for photo in photos]).astype(np.float32) / 255


@pytest.fixture(scope="module")
def expected(images):
    oracle = transformers.DetrForObjectDetection.from_pretrained(detr.PUBLISHED.repo).eval()
    stages = []
    oracle.model.backbone.model.register_forward_hook(lambda *args: stages.extend(args[-1]))
    with torch.no_grad():
        output = oracle(to_pixels(images))
    centre, size = output.pred_boxes.split(2, -1)
    boxes = torch.cat([centre - size / 2, centre + size / 2], -1)
    return detr.DetrOutput(output.logits, boxes, stages, output.encoder_last_hidden_state)


def test_float32_matches_stage_by_stage(images, expected):
    output = jax.jit(detr.Detr.__call__)(detr.load(), images)
    for ours, theirs in zip(output.stages, expected.stages, strict=True):
        assert_close(to_torch(ours), theirs)
    assert_close(output.encoded.reshape(2, -1, 256), expected.encoded)
    assert_close(output.logits, expected.logits)
    assert_close(output.boxes, expected.boxes)


def test_bfloat16_gives_the_same_sure_detections(images, expected):
    output = jax.jit(detr.Detr.__call__)(detr.load(dtype=jnp.bfloat16), images)
    sure = expected.logits.softmax(-1)[..., :-1].max(-1).values.numpy() > 0.95
    assert sure.any(1).all()
    np.testing.assert_array_equal(output.logits.argmax(-1)[sure], expected.logits.argmax(-1)[sure])
    np.testing.assert_allclose(output.boxes[sure], expected.boxes[sure], atol=0.02)
