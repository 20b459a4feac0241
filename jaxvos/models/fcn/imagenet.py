"""Turns the ImageNet VGG-16 into an FCN's encoder."""

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.typing import DTypeLike

from jaxvos.models import hub, vgg
from jaxvos.models.fcn.encoder import MEAN_BGR, Encoder
from jaxvos.models.layers import standardize


def imagenet_encoder(*, dtype: DTypeLike = jnp.float32, folder: hub.Folder = None) -> Encoder:
    """Returns the encoder that computes VGG-16's features. The arguments are `vgg.load`'s."""
    classifier = vgg.load(dtype=dtype, folder=folder)
    encoder = nnx.eval_shape(lambda: Encoder(dtype=dtype, rngs=nnx.Rngs(0)))
    encoder.trunk, encoder.fc6, encoder.fc7 = classifier.trunk, classifier.fc6, classifier.fc7
    # VGG-16's input is an affine map of Caffe's, which the first layer absorbs.
    mean = np.array(MEAN_BGR[::-1]) / 255
    offset = standardize(jnp.asarray(mean))
    gain = (standardize(jnp.asarray(mean + 1)) - offset) / 255
    first = encoder.trunk.stages[0][0]
    kernel = first.kernel[...].astype(jnp.float32)
    first.bias[...] += (kernel * offset[:, None]).sum((0, 1, 2))
    first.kernel[...] = (kernel * gain[:, None])[:, :, ::-1].astype(dtype)
    return encoder
