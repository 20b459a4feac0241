"""What `tools.benchmark` measures, unless its flags of the same names say otherwise."""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    """Returns the settings."""
    return ConfigDict(
        {
            "configs": "default,fast",
            # What is compared with the peer: the first five of every third clip by name.
            "sample": "boat,car-turn,drift-turn,hike,kite-walk",
            "sample_configs": "default,fast,quality",
            "peer_sides": "1024",
            "peer_frames": 6,
            "graphs": "dog-agility,rollerblade",
            "single": "lucia",
        }
    )
