import cv2
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from PIL import Image

from jaxvos.io import write_mask
from jaxvos.models import fcn

COLOURS = {1: (230, 40, 30), 2: (30, 60, 230)}


@pytest.fixture(scope="session")
def draw_clip():
    """Writes frames with a disc for each id, and their masks, below `frames` and `labels`."""

    def draw(root, name, ids=(1, 2), length=4, size=(64, 48)):
        rng = np.random.default_rng(list(name.encode()))
        (root / "frames" / name).mkdir(parents=True)
        for t in range(length):
            image = rng.integers(90, 150, (size[1], size[0], 3), np.uint8)
            mask = np.zeros(image.shape[:2], np.uint8)
            for id_ in ids:
                cv2.circle(mask, rng.integers(8, np.array(size) - 8).tolist(), 14, id_, -1)
                image[mask == id_] = COLOURS[id_]
            Image.fromarray(image).save(root / "frames" / name / f"f{t}.png")
            write_mask(root / "labels" / name / f"f{t}.png", mask, objects=2)

    return draw


@pytest.fixture(scope="session")
def narrow_fcn(tmp_path_factory):
    """A file with an encoder of a sixteenth of VGG-16's width: random, but it passes colours on."""
    rng = np.random.default_rng(0)

    def build():
        rngs = nnx.Rngs(0)
        encoder = fcn.Encoder(width=4, dtype=jnp.float32, rngs=rngs)
        return encoder, fcn.Decoder(2, width=4, rngs=rngs)

    def draw(x):
        array = rng.normal(0, 0.3 * np.prod(x.shape[:-1]) ** -0.5, x.shape).astype(np.float32)
        if x.ndim == 4:
            array[1, 1] += np.eye(*x.shape[2:])
        return array

    path = tmp_path_factory.mktemp("narrow") / "narrow.safetensors"
    fcn.save(path, *jax.tree.map(draw, nnx.eval_shape(build)), ("background", "x"), 64)
    return path
