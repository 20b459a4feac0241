"""Joint RGB histograms of regions."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Float, Int, Shaped

from jaxvos.ops._arguments import checked
from jaxvos.ops._numerics import as_float, divide


@checked
def colour_histograms(
    image: Shaped[ArrayLike, "H W 3"],
    regions: Int[ArrayLike, "H W"],
    *,
    count: int,
    bins: int = 10,
) -> Float[jax.Array, "count K"]:
    """Gives each region's L1-normalised RGB histogram: Tsai et al. (2016), §3.2.

    Each channel's range, 0 to 255, is cut into `bins` equal parts. A pixel whose channels fall
    into the parts r, g and b counts towards the entry (r · bins + g) · bins + b.

    Args:
        image: ``[H, W, 3]``, from 0 to 255.
        regions: ``[H, W]`` integers, each pixel's region. Pixels outside [0, count) are left out.
        count: The number of regions. Static.
        bins: Parts a channel. Static.

    Returns:
        ``[count, bins³]``. A row sums to 1, or to 0 if its region is empty.

    Examples:
        >>> image = jnp.array([[[0, 0, 0], [0, 0, 255], [255, 255, 255]]])
        >>> print(colour_histograms(image, jnp.array([[0, 0, -1]]), count=1, bins=2))
        [[0.5 0.5 0.  0.  0.  0.  0.  0. ]]
    """
    if bins < 1:
        raise ValueError(f"bins must be positive, not {bins}")
    parts = jnp.clip(jnp.asarray(image).astype(jnp.int32) * bins // 256, 0, bins - 1)
    red, green, blue = jnp.unstack(parts, axis=-1)
    if jnp.issubdtype(jnp.result_type(image), jnp.floating):
        regions = jnp.where(jnp.isnan(sum(jnp.unstack(as_float(image), axis=-1))), count, regions)
    entries = jnp.zeros((count, bins**3)).at[regions, (red * bins + green) * bins + blue]
    counts = entries.add(1, mode="drop", wrap_negative_indices=False)
    return divide(counts, counts.sum(1, keepdims=True))
