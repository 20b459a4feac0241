"""VGG-16 against timm's, with the published weights."""

import cv2
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import safetensors.torch
import skimage.data
import timm
import torch
from flax import nnx

from jaxvos.errors import UsageError
from jaxvos.models import hub, vgg
from jaxvos.models.compiled import bind
from jaxvos.models.layers import Conv
from jaxvos.models.vgg.convolution import Conv3

# Where each tap lies in timm's sequence of layers.
TAPS = {"conv1_2": 3, "conv2_2": 8, "conv3_3": 15, "conv4_3": 22, "conv5_3": 29, "pool5": 30}


def photos(height, width):
    images = [cv2.resize(x, (width, height)) for x in (skimage.data.cat(), skimage.data.coffee())]
    return np.stack(images).astype(np.float32) / 255


def to_pixels(images):
    standard = (images - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return torch.tensor(standard, dtype=torch.float32).movedim(-1, 1)


def error(actual, expected):
    expected = expected.movedim(1, -1).numpy()
    assert actual.shape == expected.shape
    return np.abs(actual - expected).max() / np.abs(expected).max()


@pytest.fixture(scope="module")
def oracle():
    with torch.device("meta"):
        model = timm.create_model("vgg16")
    model.load_state_dict(safetensors.torch.load_file(hub.fetch(vgg.PUBLISHED)), assign=True)
    return model.eval().requires_grad_(False)


@pytest.fixture(scope="module")
def classifier():
    return vgg.load_frozen()


def test_every_tap_matches_timm(classifier, oracle):
    images = photos(224, 224)
    taps = bind(vgg.Vgg16.__call__, classifier)(images)
    x, expected = to_pixels(images), {}
    for start, (name, last) in zip([-1, *TAPS.values()], TAPS.items(), strict=False):
        x = expected[name] = oracle.features[start + 1 : last + 1](x)
    expected["fc6"] = oracle.pre_logits.fc1(x).relu().flatten(1)
    expected["fc7"] = oracle.forward_head(x, pre_logits=True)
    expected["logits"] = oracle.forward_head(x)
    for name, value in expected.items():
        assert error(taps[name], value) < 1e-4, name
    assert taps["logits"][0].argmax() in range(281, 286)  # The domestic cats.


def test_the_head_stretches_the_map_of_a_small_image(classifier, oracle):
    images = photos(128, 128)
    taps = bind(lambda model, x: model.head(model.trunk(x)["pool5"]), classifier)(images)
    pool5 = torch.nn.functional.interpolate(oracle.features(to_pixels(images)), 7, mode="bilinear")
    assert error(taps["logits"], oracle.forward_head(pool5)) < 1e-4


@pytest.mark.parametrize(("dtype", "tolerance"), [(jnp.float32, 1e-4), (jnp.bfloat16, 2e-2)])
def test_the_first_stages_load_alone_and_take_any_size(oracle, dtype, tolerance):
    images = photos(45, 70)
    taps = bind(vgg.Trunk.__call__, vgg.load_trunk(3, dtype=dtype))(images)
    assert "conv4_1" not in taps
    assert error(taps["conv3_3"], oracle.features[:16](to_pixels(images))) < tolerance


@pytest.mark.parametrize("stages", [0, 6])
def test_a_stage_that_does_not_exist_is_refused(stages):
    with pytest.raises(UsageError, match="1 to 5 stages"):
        vgg.Trunk(stages, dtype=jnp.float32, rngs=nnx.Rngs(0))


def test_the_classifier_refuses_other_sizes():
    with pytest.raises(UsageError, match="224×224"):
        jax.eval_shape(lambda: vgg.Vgg16(dtype=jnp.float32, rngs=nnx.Rngs(0))(photos(64, 64)))


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 37, 41), (1, 2, 1300)])
def test_the_product_of_patches_is_the_convolution(shape):
    layer = Conv3(8, 128, dtype=jnp.bfloat16, rngs=nnx.Rngs(0))
    x = np.random.default_rng(0).normal(size=(*shape, 8)).astype(np.float32)
    actual, expected = jax.jit(lambda x: (layer(x), Conv.__call__(layer, x)))(x)
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_the_product_of_patches_has_a_gradient():
    x = np.random.default_rng(0).normal(size=(2, 5, 6, 8)).astype(np.float32)

    def gradient(dtype):
        layer = Conv3(8, 128, dtype=dtype, rngs=nnx.Rngs(0))
        return jax.jit(jax.grad(lambda x: jnp.sin(layer(x)).sum()))(x)

    np.testing.assert_allclose(gradient(jnp.bfloat16), gradient(jnp.float32), atol=0.1)
