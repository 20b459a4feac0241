"""The settings of `tools/clicks.py`."""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    """Returns a fresh copy of the settings."""
    return ConfigDict(
        {
            # The first so many tagged clips, in the order of their names, guided the design.
            "development": 6,
            # Each is an edit of its own, on the frame that is worst by then.
            "corrections": 3,
            # Clicks that are timed in each clip, on frames spread evenly over it.
            "timed": 2,
        }
    )
