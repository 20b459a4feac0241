import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

from jaxvos.models.layers import Conv
from jaxvos.models.winograd import WinogradConv


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 37, 42), (2, 3, 420)])
def test_it_is_the_convolution(shape):
    rng, conv = np.random.default_rng(0), Conv(8, 5, 3, dtype=jnp.float32, rngs=nnx.Rngs(0))
    conv.bias[...] = jnp.arange(5.0)
    x, fast = rng.normal(size=(*shape, 8)).astype(np.float32), WinogradConv(conv)
    np.testing.assert_allclose(*jax.jit(lambda x: (fast(x), conv(x)))(x), atol=1e-4)


@pytest.mark.parametrize(("size", "options"), [(1, {}), (3, {"stride": 2}), (3, {"groups": 2})])
def test_other_convolutions_are_refused(size, options):
    conv = Conv(2, 2, size, **options, dtype=jnp.float32, rngs=nnx.Rngs(0))
    with pytest.raises(ValueError, match="3×3"):
        WinogradConv(conv)
