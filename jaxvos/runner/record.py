"""What a run's record says of the software and the machine."""

import importlib.metadata
import platform

import cv2
import jax

_PACKAGES = ("jaxvos", "jax", "jaxlib", "flax", "numpy", "av")


def environment() -> dict[str, object]:
    """The versions and the device."""
    versions = {name: importlib.metadata.version(name) for name in _PACKAGES}
    device = jax.devices()[0]
    return {
        "versions": {**versions, "python": platform.python_version(), "opencv": cv2.__version__},
        "device": {"platform": device.platform, "kind": device.device_kind},
    }
