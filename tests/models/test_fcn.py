"""FCN-8s against the Caffe model written out in PyTorch, with random weights."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import safetensors.numpy
import skimage.data
import torch
import torch.nn.functional as F
from flax import nnx

from jaxvos.errors import WeightsError
from jaxvos.models import fcn, vgg
from jaxvos.models.fcn.decoder import Upsample

WIDTH = 4
run = jax.jit(fcn.Fcn8s.__call__)


@pytest.fixture(scope="module")
def weights():
    """A narrow `fcn8s_from_caffe`, by PyTorch's names."""
    shapes, inputs = {}, 3
    for stage, (depth, multiple) in enumerate([(2, 1), (2, 2), (3, 4), (3, 8), (3, 8)], 1):
        for i in range(1, depth + 1):
            shapes[f"conv{stage}_{i}"] = (multiple * WIDTH, inputs, 3, 3)
            inputs = multiple * WIDTH
    shapes |= {
        "fc6": (64 * WIDTH, inputs, 7, 7),
        "fc7": (64 * WIDTH, 64 * WIDTH, 1, 1),
        "score_fr": (21, 64 * WIDTH, 1, 1),
        "score_pool4": (21, 8 * WIDTH, 1, 1),
        "score_pool3": (21, 4 * WIDTH, 1, 1),
        "upscore2": (21, 21, 4, 4),
        "upscore_pool4": (21, 21, 4, 4),
        "upscore8": (21, 21, 16, 16),
    }
    rng, arrays = np.random.default_rng(0), {}
    for name, shape in shapes.items():
        fan_in = 4 * 21 if name.startswith("up") else np.prod(shape[1:])
        arrays[f"{name}.weight"] = rng.normal(0, (2 / fan_in) ** 0.5, shape).astype(np.float32)
        if not name.startswith("up"):
            # As large as the signal, so that the margin is far from zero and its edge shows.
            arrays[f"{name}.bias"] = rng.normal(10, 30, shape[0]).astype(np.float32)
    return arrays


def caffe(weights, images):
    w = {name: torch.tensor(array) for name, array in weights.items()}

    def conv(name, x, padding=0):
        return F.conv2d(x, w[f"{name}.weight"], w[f"{name}.bias"], padding=padding)

    def up(name, x, stride):
        return F.conv_transpose2d(x, w[f"{name}.weight"], stride=stride)

    def crop(x, offset, like):
        return x[..., offset : offset + like.shape[2], offset : offset + like.shape[3]]

    bgr = 255 * images[..., ::-1] - [104.00699, 116.66877, 122.67892]
    x = data = torch.tensor(bgr, dtype=torch.float32).movedim(-1, 1)
    pools = {}
    for stage in range(1, 6):
        for name in [f"conv{stage}_{i}" for i in (1, 2, 3) if f"conv{stage}_{i}.bias" in w]:
            x = conv(name, x, 100 if name == "conv1_1" else 1).relu()
        x = pools[stage] = F.max_pool2d(x, 2, ceil_mode=True)
    x = up("upscore2", conv("score_fr", conv("fc7", conv("fc6", x).relu()).relu()), 2)
    x = up("upscore_pool4", x + crop(conv("score_pool4", pools[4]), 5, x), 2)
    x = up("upscore8", x + crop(conv("score_pool3", pools[3]), 9, x), 8)
    return crop(x, 31, data).movedim(1, -1).numpy()


def noise(height, width):
    return np.random.default_rng(1).random((2, height, width, 3), np.float32)


def assert_close(actual, expected, tolerance=1e-5):
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).max() <= tolerance * np.abs(expected).max()


def write(path, arrays, header=None):
    safetensors.numpy.save_file(arrays, path, header and {"jaxvos": json.dumps(header)})
    return path


@pytest.fixture(scope="module")
def voc(weights, tmp_path_factory):
    return fcn.load(write(tmp_path_factory.mktemp("fcn") / "voc.safetensors", weights))


# A side of 60 leaves the early stages' short margins with no pixel to spare.
@pytest.mark.parametrize("size", [(1, 60), (47, 90)])
def test_logits_match_the_caffe_model(weights, voc, size):
    assert_close(run(voc.network, noise(*size)), caffe(weights, noise(*size)))


def test_the_caffe_classes_are_voc_in_coco_spelling(voc):
    assert len(voc.classes) == 21
    assert voc.classes[:2] == ("background", "airplane")
    assert voc.classes[14:16] == ("motorcycle", "person")


@pytest.mark.parametrize("extra", [{}, {"upscore8/b": np.zeros(21, np.float32)}])
def test_the_npz_has_chainer_names(weights, voc, tmp_path, extra):
    arrays = {n.replace(".weight", "/W").replace(".bias", "/b"): a for n, a in weights.items()}
    np.savez(tmp_path / "fcn8s_from_caffe.npz", **arrays, **extra)
    loaded = fcn.load(tmp_path / "fcn8s_from_caffe.npz")
    assert loaded[1:] == voc[1:]
    np.testing.assert_equal(*jax.device_get([jax.tree.leaves(m.network) for m in (loaded, voc)]))


def test_save_writes_the_caffe_layout_and_a_header(weights, voc, tmp_path):
    names = ("background", *"abcdefghijklmnopqrsü")
    fcn.save(tmp_path / fcn.FILE_NAME, voc.network.encoder, voc.network.decoder, names, 320)
    np.testing.assert_equal(safetensors.numpy.load_file(tmp_path / fcn.FILE_NAME), weights)
    assert fcn.load(tmp_path)[1:] == (names, 320)
    assert fcn.read_classes(tmp_path) == names


def test_a_file_without_an_encoder_gets_the_imagenet_one(tmp_path):
    decoder = fcn.Decoder(2, rngs=nnx.Rngs(0))
    fcn.save(tmp_path / fcn.FILE_NAME, None, decoder, ("background", "cat"), 64)
    assert (tmp_path / fcn.FILE_NAME).stat().st_size < 100_000
    image = (skimage.data.cat()[None, 100:133, 150:191] / 255).astype(np.float32)
    mean = np.array([122.67892, 116.66877, 104.00699], np.float32) / 255
    padded = np.pad(image - mean, ((0, 0), (99, 99), (99, 99), (0, 0))) + mean
    expected = jax.jit(lambda trunk, x: trunk(x)["pool3"])(vgg.load_trunk(3), padded)
    actual = jax.jit(lambda encoder, x: encoder(x).pool3)(fcn.load(tmp_path).network.encoder, image)
    assert_close(actual[:, :12, :12], expected[:, 9:21, 9:21], 1e-4)


def test_upsampling_starts_as_bilinear():
    x = noise(5, 7)
    expected = jax.image.resize(x, (2, 40, 56, 3), "bilinear")
    assert_close(Upsample(3, 8)(jnp.asarray(x))[:, 8:-8, 8:-8], expected[:, 4:-4, 4:-4])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"score_pool3.weight": None}, "unmapped: score_pool3.weight"),
        ({"conv1_1.weight": None}, "has no"),
        ({"fc8.weight": np.zeros((2, 2), np.float32)}, "unmapped: fc8.weight"),
        ({"upscore2.bias": np.ones(21, np.float32)}, "unmapped: upscore2.bias"),
        ({"score_fr.bias": np.zeros(60, np.float32)}, r"shape \(60,\)"),
    ],
)
def test_another_network_is_refused(weights, tmp_path, change, message):
    arrays = {name: array for name, array in (weights | change).items() if array is not None}
    with pytest.raises(WeightsError, match=message):
        fcn.load(write(tmp_path / "other.safetensors", arrays))


def test_a_later_format_is_refused(weights, tmp_path):
    with pytest.raises(WeightsError, match="its format is 2"):
        fcn.load(write(tmp_path / "later.safetensors", weights, {"format": 2}))


@pytest.mark.parametrize("name", ["a.npz", "a.safetensors", "a.pth"])
@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 cut short", b"<html>Sign in</html>"])
def test_a_damaged_file_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(WeightsError, match=f"{name}: not FCN-8s weights"):
        fcn.load(tmp_path / name)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(WeightsError, match="when it finishes"):
        fcn.load(tmp_path)
    with pytest.raises(WeightsError, match="no such file"):
        fcn.read_classes(tmp_path / "absent.npz")
