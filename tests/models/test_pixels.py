"""Every network takes floats in [0, 1], and refuses the integers that a decoder gives."""

from unittest.mock import Mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

from jaxvos.models import detr, fcn, sam2, siglip, vgg
from jaxvos.models.sam2.hiera import ImageEncoder
from jaxvos.models.sam2.prompts import PromptEncoder


@pytest.mark.parametrize(
    "call",
    [
        detr.Detr.__call__,
        fcn.Encoder.__call__,
        siglip.ImageTower.__call__,
        vgg.Trunk.__call__,
        ImageEncoder.stages,
    ],
    ids=lambda call: call.__qualname__,
)
@pytest.mark.parametrize("dtype", [np.uint8, np.int32])
def test_integer_pixels_are_refused_before_any_layer_runs(call, dtype):
    with pytest.raises(TypeError, match=r"images must be floats in \[0, 1\]"):
        call(Mock(), np.zeros((1, 32, 32, 3), dtype))


def test_narrow_clicks_are_widened():
    encoder = PromptEncoder(dtype=jnp.float32, rngs=nnx.Rngs(0))
    encoder.frequencies[...] += 9
    xy, labels = np.array([[[1023, 701]]]), np.ones((1, 1), int)
    embed = jax.jit(lambda xy: encoder.sparse(sam2.Points(xy, labels), (1056, 736)))
    np.testing.assert_allclose(embed(xy.astype("float16")), embed(xy.astype("float32")), atol=1e-5)
