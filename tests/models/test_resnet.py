"""The ImageNet classifier against timm, with the published weights."""

import cv2
import jax
import numpy as np
import skimage.data
import timm
import torch

from jaxvos import imagenet
from jaxvos.models import resnet
from tests.models.oracle import assert_close, to_pixels


def test_logits_match_and_name_a_cat():
    photos = skimage.data.chelsea(), skimage.data.coffee()
    images = np.stack([cv2.resize(photo, (224, 224)) for photo in photos]).astype(np.float32) / 255
    logits = jax.jit(resnet.Classifier.__call__)(resnet.load(), images)
    with torch.no_grad():
        oracle = timm.create_model(f"hf-hub:{resnet.PUBLISHED.repo}", pretrained=True).eval()
        assert_close(logits, oracle(to_pixels(images)))
    assert logits[0].argmax() in imagenet.lookup("cat").indices
