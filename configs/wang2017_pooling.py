"""Wang's first baseline: pooled proposals, with neither mining nor selection."""

from ml_collections import ConfigDict

from jaxvos import configs


def get_config() -> ConfigDict:
    """Returns the settings."""
    config = configs.load("wang2017")
    config.mining.enabled = False
    return config
