"""What `tools.benchmark` measures, unless its flags of the same names say otherwise."""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    """Returns the settings."""
    return ConfigDict(
        {
            "configs": "default,quality",
            "sample": "dog-agility,rollerblade",
            "peer_sides": "1024,512",
            "single": "lucia",
        }
    )
