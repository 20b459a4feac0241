"""Reads the experiments in the repository's `configs/`, and the flags that scripts share."""

from collections.abc import Mapping
from pathlib import Path

from absl import flags
from ml_collections import ConfigDict

from jaxvos import configs

FOLDER = Path(__file__).parents[1] / "configs"

DATA = flags.DEFINE_string("data", None, "The development data.")
LEFT_OUT = flags.DEFINE_string("left_out", None, "A file of each clip's own model of prominence.")


def load(name: str, overrides: Mapping[str, str] | None = None) -> ConfigDict:
    """Returns the settings of a built-in config, or else of `configs/<name>.py`."""
    return configs.load(name if name in configs.NAMED else FOLDER / f"{name}.py", overrides)
