"""What `tools.accuracy` runs, and what it asks of the composed scenes."""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    """Returns the settings."""
    return ConfigDict(
        {
            # The protocol of each folder that has true masks.
            "protocols": {"davis16-train": "davis2016", "several": "davis2017"},
            # The pedestrians are asked for like this.
            "people": {"keep": "all", "classes": "person"},
            # The least J of each true object in a scene, and of those in the scenes listed.
            "least_j": 0.75,
            "small": {"distant": 0.5},
        }
    )
