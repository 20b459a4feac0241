"""VGG-16, whose layers are tapped by their names in the paper's Caffe model."""

from itertools import pairwise

import jax
from flax import nnx
from jax import Array
from jax.typing import DTypeLike

from jaxvos.errors import UsageError
from jaxvos.models.layers import Dense, standardize
from jaxvos.models.vgg.convolution import Conv3

# The output channels of each stage's convolutions, in multiples of the first's.
STAGES = ((1, 1), (2, 2), (4, 4, 4), (8, 8, 8), (8, 8, 8))


class Trunk(nnx.Module):
    """The first `stages` of the five convolutional stages. It takes images of any size."""

    def __init__(
        self, stages: int = len(STAGES), *, width: int = 64, dtype: DTypeLike, rngs: nnx.Rngs
    ) -> None:
        if not 1 <= stages <= len(STAGES):
            raise UsageError(f"VGG-16 has 1 to {len(STAGES)} stages, not {stages}")
        self.stages = nnx.List[nnx.List[Conv3]]()
        channels = [3]
        for multiples in STAGES[:stages]:
            channels = [channels[-1], *(width * multiple for multiple in multiples)]
            convs = [Conv3(a, b, dtype=dtype, rngs=rngs) for a, b in pairwise(channels)]
            self.stages.append(nnx.List(convs))

    def __call__(self, images: Array) -> dict[str, Array]:
        """Returns the taps `conv1_1`, `conv1_2`, `pool1`, ..., `conv5_3`, `pool5` of images.

        `conv<s>_<i>` is taken after its ReLU, at stride 2^(s - 1). Pooling drops an odd last row
        or column. Under `jit`, layers past the last tap that the caller reads cost nothing.
        """
        x, taps = standardize(images), {}
        for s, stage in enumerate(self.stages, 1):
            for i, conv in enumerate(stage, 1):
                x = taps[f"conv{s}_{i}"] = jax.nn.relu(conv(x))
            x = taps[f"pool{s}"] = nnx.max_pool(x, (2, 2), (2, 2))
        return taps


class Vgg16(nnx.Module):
    """The whole classifier."""

    def __init__(self, *, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.trunk = Trunk(dtype=dtype, rngs=rngs)
        self.fc6 = Dense(512 * 7 * 7, 4096, dtype=dtype, rngs=rngs)
        self.fc7 = Dense(4096, 4096, dtype=dtype, rngs=rngs)
        self.fc8 = Dense(4096, 1000, dtype=dtype, rngs=rngs)

    def __call__(self, images: Array) -> dict[str, Array]:
        """Returns the trunk's taps, `fc6`, `fc7` and `logits` of (batch, 224, 224, 3) images.

        `fc6` and `fc7` are (batch, 4096), after their ReLUs. `logits` is (batch, 1000), in the
        order of ImageNet's sorted synset ids.
        """
        if images.shape[1:3] != (224, 224):
            raise UsageError(f"VGG-16 classifies 224×224 images, not {images.shape[1:3]}")
        taps = self.trunk(images)
        return taps | self.head(taps["pool5"])

    def head(self, pool5: Array) -> dict[str, Array]:
        """Returns `fc6`, `fc7` and `logits` of a `pool5` of any size, stretched to 7×7."""
        pool5 = jax.image.resize(pool5, (len(pool5), 7, 7, pool5.shape[-1]), "bilinear")
        fc6 = jax.nn.relu(self.fc6(pool5.transpose(0, 3, 1, 2).reshape(len(pool5), -1)))
        fc7 = jax.nn.relu(self.fc7(fc6))
        return {"fc6": fc6, "fc7": fc7, "logits": self.fc8(fc7)}
