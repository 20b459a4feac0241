"""Ablation: SAM 2's logits as they are."""

from ml_collections import ConfigDict

from jaxvos import configs


def get_config() -> ConfigDict:
    """Returns the settings."""
    config = configs.load("default")
    config.paint.bias = 0.0
    return config
