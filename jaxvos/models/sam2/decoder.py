"""The mask decoder: prompt tokens and an image embedding exchange attention, and give masks."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jax.typing import DTypeLike

from jaxvos.models.layers import Attention, Dense, LayerNorm, Mlp, einsum, gelu
from jaxvos.models.sam2.config import WIDTH
from jaxvos.models.sam2.hiera import Features

_HEADS = 8
_MASKS = 4
_BLANK = -1024.0
_STABILITY_MARGIN = 0.05
_STABLE = 0.98


class Prediction(NamedTuple):
    """One mask for each object. No field depends on the sign of `presence`.

    Attributes:
        logits: (objects, H / 4, W / 4), positive on the object.
        iou: (objects,), the network's estimate of its mask's IoU.
        presence: (objects,), the logit that the object is in view.
        pointer: (objects, 256), a summary of the object for the memory bank.
    """

    logits: Array
    iou: Array
    presence: Array
    pointer: Array

    def blanked(self) -> Array:
        """Returns `logits` as SAM 2 reports them: -1024 unless `presence` is positive."""
        return jnp.where(self.presence[:, None, None] > 0, self.logits, _BLANK)


class Candidates(NamedTuple):
    """Four masks for each object: 0 answers a clear prompt, and 1 to 3 read an ambiguous one.

    Attributes:
        logits: (objects, 4, H / 4, W / 4).
        iou: (objects, 4).
        presence: (objects,).
        pointers: (objects, 4, 256).
    """

    logits: Array
    iou: Array
    presence: Array
    pointers: Array

    def choose(self, *, ambiguous: bool) -> Prediction:
        """Returns the mask that SAM 2 picks for each object.

        Args:
            ambiguous: If so, takes the best of masks 1 to 3 by IoU. If not, takes mask 0 unless
                its area hangs on the threshold, and in either case mask 0's pointer.
        """
        objects = jnp.arange(len(self.iou))
        index = 1 + self.iou[:, 1:].argmax(-1)
        if ambiguous:
            pointer = self.pointers[objects, index]
        else:
            inner = (self.logits[:, 0] > _STABILITY_MARGIN).sum((1, 2))
            outer = (self.logits[:, 0] > -_STABILITY_MARGIN).sum((1, 2))
            index, pointer = jnp.where(inner >= _STABLE * outer, 0, index), self.pointers[:, 0]
        return Prediction(
            self.logits[objects, index], self.iou[objects, index], self.presence, pointer
        )


class TwoWayBlock(nnx.Module):
    """The tokens attend to each other and to the image, then the image attends to them."""

    def __init__(self, *, first: bool, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.self_attn = Attention(WIDTH, _HEADS, dtype=dtype, rngs=rngs)
        self.token_to_image = Attention(WIDTH, _HEADS, inner=WIDTH // 2, dtype=dtype, rngs=rngs)
        self.mlp = Mlp(WIDTH, 8 * WIDTH, WIDTH, dtype=dtype, rngs=rngs)
        self.image_to_token = Attention(WIDTH, _HEADS, inner=WIDTH // 2, dtype=dtype, rngs=rngs)
        self.layer_norm1 = LayerNorm(WIDTH)
        self.layer_norm2 = LayerNorm(WIDTH)
        self.layer_norm3 = LayerNorm(WIDTH)
        self.layer_norm4 = LayerNorm(WIDTH)
        self.first = first

    def __call__(
        self, tokens: Array, image: Array, prompts: Array, positions: Array
    ) -> tuple[Array, Array]:
        """Returns the updated tokens and image, (objects, tokens or pixels, 256)."""
        if self.first:
            tokens = self.self_attn(tokens, tokens, tokens)
        else:
            tokens += self.self_attn(tokens + prompts, tokens + prompts, tokens)
        tokens, placed = self.layer_norm1(tokens), image + positions
        tokens = self.layer_norm2(tokens + self.token_to_image(tokens + prompts, placed, image))
        tokens = self.layer_norm3(tokens + self.mlp(tokens))
        image = self.layer_norm4(image + self.image_to_token(placed, tokens + prompts, tokens))
        return tokens, image


def _spread(x: Array) -> Array:
    """Returns a map of twice the size: each quarter of the channels fills a pixel of a 2 × 2.

    After a `Dense` layer, this completes a transposed convolution of size and stride 2.
    """
    batch, rows, columns, _ = x.shape
    x = x.reshape(batch, rows, columns, 2, -1).swapaxes(2, 3)
    return x.reshape(batch, 2 * rows, 2 * columns, -1)


class MaskDecoder(nnx.Module):
    """Embedded prompts to `Candidates`."""

    def __init__(self, *, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        def head(outputs: int) -> Mlp:
            # Heads read single tokens, so a narrower dtype would save no time.
            return Mlp(WIDTH, WIDTH, WIDTH, outputs, dtype=jnp.float32, rngs=rngs)

        # One token for presence, one for the IoUs, then one for each mask.
        self.output_tokens = nnx.Param(jnp.zeros((2 + _MASKS, WIDTH)))
        self.layers = nnx.List(TwoWayBlock(first=not i, dtype=dtype, rngs=rngs) for i in range(2))
        self.token_to_image = Attention(WIDTH, _HEADS, inner=WIDTH // 2, dtype=dtype, rngs=rngs)
        self.layer_norm = LayerNorm(WIDTH)
        self.upscale_conv1 = Dense(WIDTH, WIDTH, dtype=dtype, rngs=rngs)
        self.upscale_layer_norm = LayerNorm(WIDTH // 4, epsilon=1e-6)
        self.upscale_conv2 = Dense(WIDTH // 4, WIDTH // 2, dtype=dtype, rngs=rngs)
        self.mask_heads = nnx.List(head(WIDTH // 8) for _ in range(_MASKS))
        self.iou_head = head(_MASKS)
        self.presence_head = head(1)
        self.pointer_head = head(WIDTH)

    def __call__(self, features: Features, prompts: Array, positions: Array) -> Candidates:
        """Returns each object's candidate masks.

        Args:
            features: Whose `coarse` includes the mask prompt's embedding.
            prompts: (objects, tokens, 256). Here and in `features`, a leading 1 is shared.
            positions: (H / 16 × W / 16, 256).
        """
        (objects,) = jnp.broadcast_shapes(prompts.shape[:1], features.coarse.shape[:-3])
        grid = (objects, *features.coarse.shape[-3:])
        image = jnp.broadcast_to(features.coarse, grid).reshape(objects, -1, WIDTH)
        parts = self.output_tokens[...], prompts
        tokens = prompts = jnp.concatenate(
            [jnp.broadcast_to(part, (objects, *part.shape[-2:])) for part in parts], 1
        )
        for layer in self.layers:
            tokens, image = layer(tokens, image, prompts, positions)
        tokens += self.token_to_image(tokens + prompts, image + positions, image)
        tokens = self.layer_norm(tokens)

        x = _spread(self.upscale_conv1(image.reshape(grid))) + features.middle
        x = gelu(_spread(self.upscale_conv2(gelu(self.upscale_layer_norm(x)))) + features.fine)
        masks = tokens[:, 2 : 2 + _MASKS]
        filters = jnp.stack([head(masks[:, i]) for i, head in enumerate(self.mask_heads)], 1)
        return Candidates(
            logits=einsum("nyxc,nmc->nyxm", x, filters, jnp.float32).transpose(0, 3, 1, 2),
            iou=jax.nn.sigmoid(self.iou_head(tokens[:, 1])),
            presence=self.presence_head(tokens[:, 0])[:, 0],
            pointers=self.pointer_head(masks),
        )
