"""The whole network."""

from flax import nnx
from jax import Array

from jaxvos.models.fcn.decoder import Decoder
from jaxvos.models.fcn.encoder import Encoder


class Fcn8s(nnx.Module):
    """Scores every pixel for every class."""

    def __init__(self, encoder: Encoder, decoder: Decoder) -> None:
        self.encoder = encoder
        self.decoder = decoder

    def __call__(self, images: Array) -> Array:
        """Returns the logits (batch, height, width, classes) of images of any size."""
        return self.decoder(self.encoder(images), *images.shape[1:3])
