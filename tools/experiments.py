"""Reads the experiments in the repository's `configs/`."""

from collections.abc import Mapping
from pathlib import Path

from ml_collections import ConfigDict

from jaxvos import configs

FOLDER = Path(__file__).parents[1] / "configs"


def load(name: str, overrides: Mapping[str, str] | None = None) -> ConfigDict:
    """Returns the settings of a built-in config, or else of `configs/<name>.py`."""
    return configs.load(name if name in configs.NAMED else FOLDER / f"{name}.py", overrides)
