"""Wang's second baseline: mining, without selection."""

from ml_collections import ConfigDict

from jaxvos import configs


def get_config() -> ConfigDict:
    """Returns the settings."""
    config = configs.load("wang2017")
    config.selection.enabled = False
    return config
