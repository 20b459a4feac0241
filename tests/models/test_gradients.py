"""Each network can sit inside a training step."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

from jaxvos.models import detr, fcn, sam2, vgg


def on_an_empty_mask(model, images):
    features = model.encode(images)
    memory = model.remember(features, model.adopt(features, jnp.zeros((1, 64, 64), bool)))
    bank = sam2.anchor(sam2.empty_bank(1, (64, 64), slots=2, pointers=2), memory)
    return model.track(features, bank).logits


def narrow_fcn():
    options = {"width": 4, "rngs": nnx.Rngs(0)}
    network = fcn.Fcn8s(fcn.Encoder(dtype=jnp.float32, **options), fcn.Decoder(2, **options))
    rng = np.random.default_rng(0)
    return jax.tree.map(lambda x: x + rng.normal(0, 0.01, x.shape).astype(x.dtype), network)


NETWORKS = {
    "detr": (detr.load, lambda model, images: model(images).boxes),
    "fcn": (narrow_fcn, lambda model, images: model(images)),
    "sam2": (sam2.load, on_an_empty_mask),
    "vgg": (vgg.load_trunk, lambda model, images: model(images)["pool5"]),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_gradients_are_finite_under_jit_and_vmap(name):
    load, apply = NETWORKS[name]
    gradient = jax.grad(lambda model, image: jnp.sin(apply(model, image[None])).sum(), 1)
    images = np.random.default_rng(0).random((2, 64, 64, 3), np.float32)
    images[1] = 0
    gradients = jax.jit(jax.vmap(gradient, (None, 0)))(load(), images)
    assert np.isfinite(gradients).all()
    assert gradients[0].any()
