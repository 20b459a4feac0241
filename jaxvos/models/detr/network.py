"""DETR's transformer and heads."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jax.typing import DTypeLike

from jaxvos.models.layers import Attention, Dense, Mlp, sine_positions, standardize
from jaxvos.models.resnet import ResNet50

_WIDTH, _HEADS, _DEPTH, _HIDDEN, _QUERIES, _LOGITS = 256, 8, 6, 2048, 100, 92


class DetrOutput(NamedTuple):
    """What DETR makes of a batch of images.

    Attributes:
        logits: (batch, 100, 92), by COCO category id; the last stands for "no object".
        boxes: (batch, 100, 4) as x0, y0, x1, y1, in shares of the image's width and height.
        stages: The backbone's maps, with 256, 512, 1024 and 2048 channels at strides 4 to 32.
        encoded: (batch, height / 32, width / 32, 256), the transformer encoder's output.
    """

    logits: Array
    boxes: Array
    stages: tuple[Array, ...]
    encoded: Array


def _norm(rngs: nnx.Rngs) -> nnx.LayerNorm:
    return nnx.LayerNorm(_WIDTH, epsilon=1e-5, rngs=rngs)


class _Layer(nnx.Module):
    """A post-norm transformer layer. A decoder's layer also attends to the encoded image."""

    def __init__(self, *, decoder: bool, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.self_attn = Attention(_WIDTH, _HEADS, dtype=dtype, rngs=rngs)
        self.self_attn_norm = _norm(rngs)
        if decoder:
            self.encoder_attn = Attention(_WIDTH, _HEADS, dtype=dtype, rngs=rngs)
            self.encoder_attn_norm = _norm(rngs)
        self.mlp = Mlp(_WIDTH, _HIDDEN, _WIDTH, dtype=dtype, rngs=rngs)
        self.final_norm = _norm(rngs)

    def __call__(self, x: Array, positions: Array, image: tuple[Array, Array] | None) -> Array:
        x = self.self_attn_norm(x + self.self_attn(x + positions, x + positions, x))
        if image is not None:
            x = self.encoder_attn_norm(x + self.encoder_attn(x + positions, *image))
        return self.final_norm(x + self.mlp(x))


class Detr(nnx.Module):
    """The detector, for images of any size."""

    def __init__(self, *, dtype: DTypeLike = jnp.float32, rngs: nnx.Rngs) -> None:
        self.backbone = ResNet50(dtype=dtype, rngs=rngs)
        self.input_projection = Dense(2048, _WIDTH, dtype=dtype, rngs=rngs)
        self.encoder = nnx.List(
            [_Layer(decoder=False, dtype=dtype, rngs=rngs) for _ in range(_DEPTH)]
        )
        self.decoder = nnx.List(
            [_Layer(decoder=True, dtype=dtype, rngs=rngs) for _ in range(_DEPTH)]
        )
        self.decoder_norm = _norm(rngs)
        self.queries = nnx.Param(jax.random.normal(rngs.params(), (_QUERIES, _WIDTH)))
        self.classifier = Dense(_WIDTH, _LOGITS, dtype=dtype, rngs=rngs)
        # Box coordinates need more digits than bfloat16 has, and this head costs next to nothing.
        self.bbox_predictor = Mlp(_WIDTH, _WIDTH, _WIDTH, 4, dtype=jnp.float32, rngs=rngs)

    def __call__(self, images: Array) -> DetrOutput:
        """Returns the objects detected in (batch, height, width, 3) images."""
        stages = self.backbone(standardize(images))
        batch, height, width, _ = stages[-1].shape
        positions = sine_positions(height, width, _WIDTH).reshape(-1, _WIDTH)
        encoded = self.input_projection(stages[-1]).reshape(batch, -1, _WIDTH)
        for layer in self.encoder:
            encoded = layer(encoded, positions, None)

        objects = jnp.zeros((batch, _QUERIES, _WIDTH))
        for layer in self.decoder:
            objects = layer(objects, self.queries[...], (encoded + positions, encoded))
        objects = self.decoder_norm(objects)

        centre, size = jnp.split(jax.nn.sigmoid(self.bbox_predictor(objects)), 2, axis=-1)
        return DetrOutput(
            logits=self.classifier(objects),
            boxes=jnp.concatenate([centre - size / 2, centre + size / 2], axis=-1),
            stages=stages,
            encoded=encoded.reshape(batch, height, width, _WIDTH),
        )
