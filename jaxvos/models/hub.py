"""Finds a published weights file: in a local folder, or else on huggingface.co, once."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

import huggingface_hub

from jaxvos.errors import WeightsError

_FILE = "model.safetensors"


class Published(NamedTuple):
    """A repository on huggingface.co, and the SHA-256 of its `model.safetensors`."""

    repo: str
    sha256: str


def fetch(weights: Published, folder: str | os.PathLike[str] | None = None) -> Path:
    """Returns the path of the checked file, downloading it if it is nowhere on this machine.

    Args:
        weights: What to find.
        folder: Searched first, for `<model name>/model.safetensors`. The default is
            `$JAXVOS_WEIGHTS`, or else `~/.cache/jaxvos/weights`.

    Raises:
        WeightsError: The file cannot be had, or is not the published one.
    """
    folder = folder or os.environ.get("JAXVOS_WEIGHTS") or "~/.cache/jaxvos/weights"
    local = Path(folder).expanduser() / weights.repo.split("/")[-1] / _FILE
    advice = f"save https://huggingface.co/{weights.repo}/resolve/main/{_FILE} as {local}"
    cached = huggingface_hub.try_to_load_from_cache(weights.repo, _FILE)
    if local.is_file():
        path = local
    elif isinstance(cached, str):
        path = Path(cached)
    else:
        try:
            path = Path(huggingface_hub.hf_hub_download(weights.repo, _FILE))
        except Exception as error:  # The hub passes on its HTTP client's errors as they are.
            raise WeightsError(
                f"cannot download {weights.repo} ({type(error).__name__}); {advice}"
            ) from error
    if sha256(path) != weights.sha256:
        raise WeightsError(f"{path} is not the published file (its SHA-256 differs); {advice}")
    return path


def sha256(path: Path) -> str:
    """A file's SHA-256, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
