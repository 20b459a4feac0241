"""The examples on disk, a file each, so that memory holds one batch however many there are."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import safetensors.numpy

from jaxvos.io import atomic_path
from jaxvos.models.fcn import Encoder, Features
from jaxvos.training import devices
from jaxvos.training.labels import VOID
from jaxvos.training.learner import Batch


@jax.jit
def _encode(encoder: Encoder, images: jax.Array) -> Features:
    return Features(*(x.astype(jnp.bfloat16) for x in encoder(images / 255)))


class Cache:
    """Each example's labels, with its image or, if the encoder is frozen, its features."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def fill(self, pairs: Iterable[tuple[np.ndarray, np.ndarray]], frozen: Encoder | None) -> None:
        """Stores each (image, labels) under its index, unless an interrupted run already has."""
        frozen = devices.replicate(frozen)
        missing = (
            (image.shape, (index, image, labels))
            for index, (image, labels) in enumerate(pairs)
            if not self._path(index).exists()
        )
        for group in devices.one_each(missing):
            indices, images, labels = zip(*group, strict=True)
            inputs = {"image": images}
            if frozen is not None:
                inputs = jax.device_get(_encode(frozen, devices.shard(images)))._asdict()
            for row, index in enumerate(indices):
                arrays = {name: x[row] for name, x in inputs.items()} | {"labels": labels[row]}
                with atomic_path(self._path(index)) as temporary:
                    temporary.write_bytes(safetensors.numpy.save(arrays))

    def batch(self, indices: Sequence[int]) -> Batch:
        """Returns examples of one shape, on the devices. Any padding has void labels."""
        files = [safetensors.numpy.load_file(self._path(index)) for index in indices]
        labels = devices.shard([file.pop("labels") for file in files], VOID)
        inputs = {name: devices.shard([file[name] for file in files]) for name in files[0]}
        return Batch(inputs["image"] if "image" in inputs else Features(**inputs), labels)

    def clear(self, examples: int) -> None:
        """Removes the files of this many examples, and the folder if that empties it."""
        for index in range(examples):
            self._path(index).unlink(missing_ok=True)
        if self._folder.is_dir() and not any(self._folder.iterdir()):
            self._folder.rmdir()

    def _path(self, index: int) -> Path:
        return self._folder / f"{index:06d}.safetensors"
