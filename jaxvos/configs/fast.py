"""The default recipe at a fraction of the cost: fewer and smaller inputs for every network."""

from ml_collections import ConfigDict

from jaxvos.configs import default


def get_config() -> ConfigDict:
    """Returns a fresh copy of the settings."""
    config = default.get_config()
    config.scan.update(sizes=((512, 288), (384, 384), (288, 512)), warp_error=60.0)
    config.name.update(views=1, prominence=0.3)
    config.track.update(side=256, margin=0.1, warp_error=60.0, windows=2)
    config.paint.update(side=192, warp_side=128, iterations=2)
    return config
