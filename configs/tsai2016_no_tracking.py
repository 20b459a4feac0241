"""Tsai et al.'s baseline in Table 1: each frame's segments, without tracking."""

from ml_collections import ConfigDict

from jaxvos import configs


def get_config() -> ConfigDict:
    """Returns the settings."""
    config = configs.load("tsai2016")
    config.tracking = False
    return config
