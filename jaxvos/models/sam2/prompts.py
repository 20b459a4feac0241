"""The prompt encoder: clicks and boxes become tokens, and a mask becomes a feature map."""

from typing import NamedTuple

import jax.numpy as jnp
from flax import nnx
from jax import Array
from jax.typing import DTypeLike

from jaxvos.models.layers import Dense, LayerNorm, einsum, gelu
from jaxvos.models.sam2.config import WIDTH


class Points(NamedTuple):
    """The same number of clicks on each object.

    Attributes:
        xy: (objects, clicks, 2), in pixels of the network's input.
        labels: (objects, clicks) integers: 1 is on the object, 0 is off it and -1 is no click.
            2 and 3 are a box's top left and bottom right corners.
    """

    xy: Array
    labels: Array


def gather_points(boxes: Array | None, points: Points | None) -> Points | None:
    """Returns the corners of (objects, 4) boxes, as x0, y0, x1, y1, and then the clicks."""
    if points is not None and (points.xy.ndim != 3 or points.xy.shape != (*points.labels.shape, 2)):
        raise ValueError(
            "points must be (objects, clicks, 2) with labels (objects, clicks), "
            f"not {points.xy.shape} with {points.labels.shape}"
        )
    if boxes is None:
        return points
    if boxes.ndim != 2 or boxes.shape[1] != 4:
        raise ValueError(f"boxes must be (objects, 4), not {boxes.shape}")
    corners = Points(boxes.reshape(-1, 2, 2), jnp.tile(jnp.array([2, 3]), (len(boxes), 1)))
    if points is None:
        return corners
    return Points(*(jnp.concatenate(pair, 1) for pair in zip(corners, points, strict=True)))


def patches(x: Array, size: int) -> Array:
    """Returns a map's patches, (batch, rows / size, columns / size, channels × size²).

    A `Dense` layer on the result is a convolution whose stride is its size.
    """
    batch, rows, columns = len(x), x.shape[1] // size, x.shape[2] // size
    x = x.reshape(batch, rows, size, columns, size, -1).transpose(0, 1, 3, 5, 2, 4)
    return x.reshape(batch, rows, columns, -1)


class PromptEncoder(nnx.Module):
    """Embeds prompts, and the positions of the image's tokens in the same terms."""

    def __init__(self, *, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.frequencies = nnx.Param(jnp.zeros((2, WIDTH // 2)))
        self.point_embed = nnx.Param(jnp.zeros((4, WIDTH)))
        self.not_a_point_embed = nnx.Param(jnp.zeros(WIDTH))
        self.no_mask_embed = nnx.Param(jnp.zeros(WIDTH))
        self.conv1 = Dense(4, 4, dtype=dtype, rngs=rngs)
        self.layer_norm1 = LayerNorm(4, epsilon=1e-6)
        self.conv2 = Dense(16, 16, dtype=dtype, rngs=rngs)
        self.layer_norm2 = LayerNorm(16, epsilon=1e-6)
        self.conv3 = Dense(16, WIDTH, dtype=dtype, rngs=rngs)

    def _angles(self, coordinates: Array, length: int, axis: int) -> Array:
        centred = (jnp.asarray(coordinates, jnp.float32)[..., None] + 0.5) / length * 2 - 1
        return 2 * jnp.pi * centred * self.frequencies[axis]

    def positions(self, rows: int, columns: int) -> Array:
        """Returns the position of each of the image's tokens, (rows × columns, 256)."""
        # Angles add, so waves multiply. As a product of matrices, each wave is computed just once.
        x = self._angles(jnp.arange(columns), columns, 0)
        y = self._angles(jnp.arange(rows), rows, 1)
        sin, cos = jnp.sin(y), jnp.cos(y)
        turns = jnp.array([[cos, sin], [-sin, cos]])
        waves = einsum("ijyc,jxc->yxic", turns, jnp.array([jnp.sin(x), jnp.cos(x)]), jnp.float32)
        return waves.reshape(rows * columns, WIDTH)

    def sparse(self, points: Points | None, image_size: tuple[int, int]) -> Array:
        """Returns tokens (objects, clicks + 1, 256), padding last; (1, 2, 256) for no points."""
        padding = self.not_a_point_embed[...]
        if points is None:
            return jnp.broadcast_to(padding, (1, 2, WIDTH))
        (height, width), xy = image_size, points.xy
        angles = self._angles(xy[..., 0], width, 0) + self._angles(xy[..., 1], height, 1)
        tokens = jnp.concatenate([jnp.sin(angles), jnp.cos(angles)], -1)
        tokens += self.point_embed[...][points.labels]
        tokens = jnp.where(points.labels[..., None] < 0, padding, tokens)
        return jnp.concatenate([tokens, jnp.broadcast_to(padding, (len(tokens), 1, WIDTH))], 1)

    def dense(self, logits: Array | None) -> Array:
        """Returns (objects, H / 16, W / 16, 256) for logits at H / 4; (256,) for no mask."""
        if logits is None:
            return self.no_mask_embed[...]
        x = gelu(self.layer_norm1(self.conv1(patches(logits[..., None], 2))))
        return self.conv3(gelu(self.layer_norm2(self.conv2(patches(x, 2)))))
