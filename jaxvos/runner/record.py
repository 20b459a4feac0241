"""What a run's record says of the software and the machine, and what makes two runs alike."""

import functools
import hashlib
import importlib.metadata
import json
import platform
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import cv2

_PACKAGES = ("jaxvos", "jax", "jaxlib", "flax", "numpy", "av")


def environment() -> dict[str, object]:
    """Returns the versions and the device."""
    from jaxvos.models.compiled import default_device  # Edits and exports do without JAX.

    versions = {name: importlib.metadata.version(name) for name in _PACKAGES}
    device = default_device()
    return {
        "versions": {**versions, "python": platform.python_version(), "opencv": cv2.__version__},
        "device": {"platform": device.platform, "kind": device.device_kind},
    }


@functools.cache
def code_digest() -> str:
    """Returns a hash of jaxvos's source, which people edit without changing its version."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("[a-z_]*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


class Identity(NamedTuple):
    """Texts that are equal for two runs only if one's work will do for the other.

    Attributes:
        run: For whole stages.
        steps: For single steps, which add their own settings and networks to it.
    """

    run: str
    steps: str


def identity(recipe: object, config: object, loaded: Mapping[str, object]) -> Identity:
    """Returns what stands for a recipe in the keys of its work.

    Args:
        recipe: The method.
        config: Its settings as in the record, or None if the caller made it.
        loaded: The record's entries on the networks and the machine.
    """
    if config is None and "version" not in loaded:
        return Identity(uuid.uuid4().hex, uuid.uuid4().hex)
    software = {name: value for name, value in loaded.items() if name != "device"}
    unset = software if config is None else software | {"weights": None}
    return Identity(
        json.dumps([type(recipe).__name__, config, software, code_digest()], sort_keys=True),
        json.dumps([type(recipe).__name__, unset, code_digest()], sort_keys=True),
    )
