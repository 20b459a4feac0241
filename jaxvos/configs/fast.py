"""The default recipe at about half the cost: fewer frames for each network, and smaller masks."""

from ml_collections import ConfigDict

from jaxvos.configs import default


def get_config() -> ConfigDict:
    """Returns a fresh copy of the settings."""
    config = default.get_config()
    config.scan.update(interval=0.48, warp_error=30.0)
    config.name.update(views=1, prominence=0.3)
    config.track.update(side=320, warp_error=50.0, windows=2)
    config.paint.update(side=224, warp_side=144, iterations=2, bias=0.4)
    return config
