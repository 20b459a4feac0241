"""For `jaxvos train` on an accelerator: the encoder learns too, from more frames."""

from ml_collections import ConfigDict

from jaxvos import training


def get_config() -> ConfigDict:
    """Returns the settings."""
    config = training.get_config()
    config.encoder_learning_rate = 1e-5
    config.examples = 2000
    config.steps = 3000
    return config
