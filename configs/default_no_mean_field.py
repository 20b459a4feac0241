"""Ablation: each pixel takes its most probable label."""

from ml_collections import ConfigDict

from jaxvos import configs


def get_config() -> ConfigDict:
    """Returns the settings."""
    config = configs.load("default")
    config.paint.iterations = 0
    return config
