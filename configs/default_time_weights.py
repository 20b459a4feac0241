"""Ablation: the two warps are weighted by time alone."""

from ml_collections import ConfigDict

from jaxvos import configs


def get_config() -> ConfigDict:
    """Returns the settings."""
    config = configs.load("default")
    config.paint.error_scale = 1e4
    return config
