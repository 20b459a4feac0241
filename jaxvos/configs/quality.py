"""The default recipe with finer masks: a larger SAM 2 sees more pixels on more frames."""

from ml_collections import ConfigDict

from jaxvos.configs import default


def get_config() -> ConfigDict:
    """Returns a fresh copy of the settings."""
    config = default.get_config()
    config.working_side = 1920
    config.track.update(network="small", side=640, memories=5, pointers=16, warp_error=25.0)
    config.paint.update(side=640, warp_side=384, bias=0.3)
    return config
