"""SAM 2's parts, joined into the steps of a tracker."""

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jax.typing import DTypeLike

from jaxvos.models.layers import Dense
from jaxvos.models.sam2.bank import Bank, Memory
from jaxvos.models.sam2.config import MEMORY_WIDTH, WIDTH, Config
from jaxvos.models.sam2.decoder import Candidates, MaskDecoder, Prediction
from jaxvos.models.sam2.hiera import Features, ImageEncoder
from jaxvos.models.sam2.memory_attention import MemoryAttention
from jaxvos.models.sam2.memory_encoder import MemoryEncoder
from jaxvos.models.sam2.prompts import Points, PromptEncoder, gather_points, patches


def _signed(probabilities: Array) -> Array:
    """Returns [0, 1] mapped to [-10, 10], the range of masks between SAM 2's parts."""
    return 20.0 * probabilities - 10.0


def _is_ambiguous(boxes: Array | None, points: Points | None) -> bool:
    return boxes is None and (points is None or points.labels.shape[1] <= 1)


class Sam2(nnx.Module):
    """SAM 2.1. Every method is pure, and the network is a pytree: `jax.jit(Sam2.track)` works.

    Objects lie along the leading axis of prompts, banks and results, and never affect each other.
    The `features` that a method takes are those of one image, which all objects share, or of one
    image for each object.
    """

    def __init__(self, config: Config, *, dtype: DTypeLike = jnp.float32, rngs: nnx.Rngs) -> None:
        self.image_encoder = ImageEncoder(config, dtype=dtype, rngs=rngs)
        self.prompt_encoder = PromptEncoder(dtype=dtype, rngs=rngs)
        self.mask_decoder = MaskDecoder(dtype=dtype, rngs=rngs)
        self.memory_encoder = MemoryEncoder(dtype=dtype, rngs=rngs)
        self.memory_attention = MemoryAttention(dtype=dtype, rngs=rngs)
        self.mask_downsample = Dense(16, 1, dtype=dtype, rngs=rngs)
        self.no_memory_embedding = nnx.Param(jnp.zeros(WIDTH))
        self.no_object_pointer = nnx.Param(jnp.zeros(WIDTH))
        self.no_object_memory = nnx.Param(jnp.zeros(MEMORY_WIDTH))

    def encode(self, images: Array) -> Features:
        """Returns the features of (batch, H, W, 3) RGB in [0, 1]. Training was at 1024 × 1024.

        Raises:
            ValueError: H or W is not a multiple of 32.
        """
        return self.image_encoder(images)

    def decode(
        self,
        features: Features,
        boxes: Array | None = None,
        *,
        points: Points | None = None,
        logits: Array | None = None,
        bank: Bank | None = None,
    ) -> Candidates:
        """Returns all four masks of each object, from any mix of prompts and memories.

        Args:
            features: Of the frame.
            boxes: (objects, 4) as x0, y0, x1, y1, in pixels of the network's input.
            points: Clicks.
            logits: (objects, H / 4, W / 4), an earlier prediction on this frame, to refine.
            bank: Memories of other frames. Each object needs a valid slot.
        """
        if bank is None:
            coarse = features.coarse + self.no_memory_embedding[...]
        else:
            coarse = self.memory_attention(features.coarse, bank)
        return self._decode(features._replace(coarse=coarse), gather_points(boxes, points), logits)

    def _decode(
        self, features: Features, points: Points | None, logits: Array | None
    ) -> Candidates:
        return self.mask_decoder(
            features._replace(coarse=features.coarse + self.prompt_encoder.dense(logits)),
            self.prompt_encoder.sparse(points, features.image_size),
            self.prompt_encoder.positions(*features.coarse.shape[-3:-1]),
        )

    def prompt(
        self,
        features: Features,
        boxes: Array | None = None,
        *,
        points: Points | None = None,
        logits: Array | None = None,
    ) -> Prediction:
        """Returns prompted objects' masks, with no memory. The arguments are `decode`'s."""
        if boxes is None and points is None and logits is None:
            raise ValueError("prompt needs boxes, points or logits")
        candidates = self.decode(features, boxes, points=points, logits=logits)
        return candidates.choose(ambiguous=_is_ambiguous(boxes, points))

    def track(
        self,
        features: Features,
        bank: Bank,
        boxes: Array | None = None,
        *,
        points: Points | None = None,
    ) -> Prediction:
        """Returns the masks of the bank's objects on a new frame. Boxes or points correct them."""
        candidates = self.decode(features, boxes, points=points, bank=bank)
        return candidates.choose(ambiguous=_is_ambiguous(boxes, points))

    def adopt(self, features: Features, masks: Array) -> Prediction:
        """Returns the prediction that stands for known masks, (objects, H, W) and boolean."""
        if masks.shape[1:] != features.image_size:
            raise ValueError(f"masks of {masks.shape} do not fit images of {features.image_size}")
        masks = jnp.clip(masks.astype(jnp.float32), 0, 1)  # A PNG's mask may be 0 and 255.
        hint = self.mask_downsample(patches(masks[..., None], 4))[..., 0]
        decoded = self._decode(features, None, hint).choose(ambiguous=True)
        return Prediction(
            logits=jax.image.resize(_signed(masks), hint.shape, "bilinear"),
            iou=jnp.ones(len(masks)),
            presence=_signed(masks.max((1, 2))),
            pointer=self._pointer(decoded),
        )

    def _pointer(self, prediction: Prediction) -> Array:
        present = prediction.presence[:, None] > 0
        return jnp.where(present, prediction.pointer, self.no_object_pointer[...])

    def remember(
        self, features: Features, prediction: Prediction, *, prompted: Array | bool = False
    ) -> Memory:
        """Returns the memory of a frame's prediction, for the bank.

        Args:
            features: Of the frame.
            prediction: An object is remembered as hidden unless its `presence` is positive, so
                replace that field to apply another rule. The `logits` may be of any resolution.
            prompted: Broadcasts to (objects,). If True, the mask is trusted and so made binary.
        """
        size = (len(prediction.logits), *features.image_size)
        logits = jax.image.resize(prediction.blanked(), size, "bilinear")
        masks = jnp.where(jnp.reshape(prompted, (-1, 1, 1)), logits > 0, jax.nn.sigmoid(logits))
        spatial = self.memory_encoder(features.coarse, _signed(masks))
        hidden = prediction.presence[:, None, None, None] <= 0
        return Memory(spatial + hidden * self.no_object_memory[...], self._pointer(prediction))
