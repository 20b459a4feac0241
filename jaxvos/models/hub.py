"""Finds a published weights file: in a local folder, or else on huggingface.co, once."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

import huggingface_hub

from jaxvos.errors import WeightsError

Folder = str | os.PathLike[str] | None

# Each repository's commit, and the SHA-256 of its weights there. A branch would move on.
_PINS = {
    "facebook/detr-resnet-50": (
        "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
        "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
    ),
    "facebook/sam2.1-hiera-small": (
        "ee5bba1d82bb8749febdf90f45e84b687142ba03",
        "0a4067b11ce1e23d5229203f11c718a823060d15a4b23fa2372a7d4b77cbbc60",
    ),
    "facebook/sam2.1-hiera-tiny": (
        "de431c4043854a71d8101e17995dfe596bf101a5",
        "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
    ),
    "google/siglip-base-patch16-224": (
        "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
        "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
    ),
    "timm/vgg16.tv_in1k": (
        "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
        "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
    ),
}


class Published(NamedTuple):
    """A repository on huggingface.co, and the SHA-256 of one of its files."""

    repo: str
    sha256: str
    file: str = "model.safetensors"

    @property
    def revision(self) -> str:
        """The commit that the file is fetched from."""
        return _PINS[self.repo][0]


def published(repo: str) -> Published:
    """Returns the pinned weights of a repository."""
    return Published(repo, _PINS[repo][1])


def checksums(*weights: Published) -> dict[str, str]:
    """Returns each one's SHA-256 by its repository, for a run's record."""
    return {each.repo: each.sha256 for each in weights}


def fetch(weights: Published, folder: Folder = None) -> Path:
    """Returns the path of the checked file, downloading it if it is nowhere on this machine.

    Args:
        weights: What to find.
        folder: Searched first, for `<model name>/<file>`. The default is
            `$JAXVOS_WEIGHTS`, or else `~/.cache/jaxvos/weights`.

    Raises:
        WeightsError: The file cannot be had, or is not the published one.
    """
    folder = folder or os.environ.get("JAXVOS_WEIGHTS") or "~/.cache/jaxvos/weights"
    repo, revision, file = weights.repo, weights.revision, weights.file
    local = Path(folder).expanduser() / repo.split("/")[-1] / file
    advice = f"save https://huggingface.co/{repo}/resolve/{revision}/{file} as {local}"
    cached = huggingface_hub.try_to_load_from_cache(repo, file, revision=revision)
    if local.is_file():
        path = local
    elif isinstance(cached, str):
        path = Path(cached)
    else:
        try:
            path = Path(huggingface_hub.hf_hub_download(repo, file, revision=revision))
        except Exception as error:  # The hub passes on its HTTP client's errors as they are.
            raise WeightsError(
                f"cannot download {repo} ({type(error).__name__}); {advice}"
            ) from error
    if sha256(path) != weights.sha256:
        raise WeightsError(f"{path} is not the published file (its SHA-256 differs); {advice}")
    return path


def sha256(path: Path) -> str:
    """Returns a file's SHA-256, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
