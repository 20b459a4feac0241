"""Tsai et al.'s Tables 2 and 3: FST's segments, with no classes."""

from ml_collections import ConfigDict

from jaxvos import configs


def get_config() -> ConfigDict:
    """Returns the settings."""
    config = configs.load("tsai2016")
    config.class_free = True
    return config
