"""Reads and writes FCN-8s weights: the converted Caffe files, and those of `jaxvos train`.

Both hold arrays by Caffe's layer names and in its layouts. Ours have a header with the classes,
and leave out the encoder if it is the ImageNet VGG-16.
"""

import contextlib
import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import safetensors.numpy
from flax import nnx
from jax.typing import DTypeLike

from jaxvos.classes import VOC_CLASSES
from jaxvos.errors import WeightsError
from jaxvos.models import hub, loading
from jaxvos.models.fcn.decoder import Decoder
from jaxvos.models.fcn.encoder import Encoder
from jaxvos.models.fcn.imagenet import imagenet_encoder
from jaxvos.models.fcn.network import Fcn8s
from jaxvos.models.vgg.network import STAGES

FILE_NAME = "fcn8s.safetensors"
"""Of the weights, in a folder that `jaxvos train` has written."""

_FORMAT = 1
_HEADER_KEY = "jaxvos"
_CONVOLUTIONS = {
    f"conv{s + 1}_{i + 1}": f"trunk.stages.{s}.{i}"
    for s, stage in enumerate(STAGES)
    for i in range(len(stage))
}
_RULES = (
    ("/W$", ".weight"),  # Chainer's names, which the .npz has.
    ("/b$", ".bias"),
    *((f"^{theirs}", ours) for theirs, ours in _CONVOLUTIONS.items()),
)


class Segmenter(NamedTuple):
    """A trained network, and how to use it.

    Attributes:
        network: With its weights.
        classes: The name of each logit: "background", then COCO's spellings where there are any.
        side: The longer side, in pixels, of the images that it was trained on.
    """

    network: Fcn8s
    classes: tuple[str, ...]
    side: int


class _Header(NamedTuple):
    """The defaults describe the Caffe model."""

    classes: tuple[str, ...] = ("background", *VOC_CLASSES)
    side: int = 500
    has_encoder: bool = True


def weights_file(path: str | os.PathLike[str]) -> Path:
    """Returns the file that `load` reads for `path`, or raises `WeightsError`."""
    given = Path(path).expanduser()
    file = given / FILE_NAME if given.is_dir() else given
    if not file.is_file():
        hint = "; `jaxvos train` writes it when it finishes" if given.is_dir() else ""
        raise WeightsError(f"{file}: no such file{hint}")
    return file


def read_classes(path: str | os.PathLike[str]) -> tuple[str, ...]:
    """Returns `load(path).classes` without reading the weights."""
    return _read_header(weights_file(path)).classes


def load(
    path: str | os.PathLike[str], *, dtype: DTypeLike = jnp.float32, folder: hub.Folder = None
) -> Segmenter:
    """Returns the FCN-8s in a file, with its classes.

    Args:
        path: `fcn8s_from_caffe` as .npz or .safetensors, or the output of `jaxvos train`: its
            folder, or the weights file in it.
        dtype: Of the operands of the encoder's products.
        folder: Searched for VGG-16 before any download, if it is needed; see `hub.fetch`.

    Raises:
        WeightsError: The file is missing, damaged, or of another network or a later format.
    """
    file = weights_file(path)
    header = _read_header(file)
    with _reading(file):
        arrays = loading.rename(_read_arrays(file), _RULES)
        # Early conversions give the upsampling layers a bias, of zeros.
        for name in [n for n in arrays if n.startswith("upscore") and n.endswith(".bias")]:
            if not arrays[name].any():
                del arrays[name]
        width = len(arrays["trunk.stages.0.0.weight"]) if header.has_encoder else 64
        scoring = {
            name: arrays.pop(name)
            for name in list(arrays)
            if "score" in name or not header.has_encoder
        }
        decoder = loading.fill(Decoder, scoring, classes=len(header.classes), width=width)
        if header.has_encoder:
            encoder = loading.fill(Encoder, arrays, width=width, dtype=dtype)
    if not header.has_encoder:
        encoder = imagenet_encoder(dtype=dtype, folder=folder)
    return Segmenter(Fcn8s(encoder, decoder), header.classes, header.side)


def save(
    file: Path, encoder: Encoder | None, decoder: Decoder, classes: Sequence[str], side: int
) -> None:
    """Writes a safetensors file for `load`. No encoder stands for `imagenet_encoder()`."""
    names = {ours: theirs for theirs, ours in _CONVOLUTIONS.items()}
    arrays = {}
    for part in [decoder] if encoder is None else [encoder, decoder]:
        for (*path, kind), variable in nnx.to_flat_state(nnx.state(part)):
            layer, array = ".".join(map(str, path)), np.asarray(variable[...], np.float32)
            if array.ndim == 2:
                size = 7 if layer == "fc6" else 1
                array = array.T.reshape(array.shape[1], -1, size, size)
            elif array.ndim == 4:
                array = array.transpose(3, 2, 0, 1)
            name = f"{names.get(layer, layer)}.{'weight' if kind == 'kernel' else kind}"
            arrays[name] = np.ascontiguousarray(array)
    header = {"format": _FORMAT, **_Header(tuple(classes), side, encoder is not None)._asdict()}
    # `save_file` would make a file that only its owner can read.
    file.write_bytes(safetensors.numpy.save(arrays, {_HEADER_KEY: json.dumps(header)}))


def _read_header(file: Path) -> _Header:
    with _reading(file):
        if file.suffix.lower() == ".npz":
            return _Header()
        with safetensors.safe_open(file, "numpy") as opened:
            text = (opened.metadata() or {}).get(_HEADER_KEY)
        if text is None:
            return _Header()
        fields = json.loads(text)
        if fields["format"] != _FORMAT:
            raise WeightsError(f"its format is {fields['format']}, and this jaxvos reads {_FORMAT}")
        return _Header(tuple(fields["classes"]), int(fields["side"]), fields["has_encoder"])


def _read_arrays(file: Path) -> dict[str, np.ndarray]:
    if file.suffix.lower() != ".npz":
        return safetensors.numpy.load_file(file)
    with np.load(file) as arrays:
        return dict(arrays)


@contextlib.contextmanager
def _reading(file: Path) -> Iterator[None]:
    """Turns whatever a wrong file causes into a `WeightsError` that names it."""
    damage = (OSError, EOFError, zipfile.BadZipFile, zlib.error, safetensors.SafetensorError)
    try:
        yield
    except (WeightsError, LookupError, TypeError, ValueError, *damage) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise WeightsError(f"{file}: not FCN-8s weights as .npz or safetensors: {cause}") from error
