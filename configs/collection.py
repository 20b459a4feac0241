"""What `tools.collection` spoils, and how."""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    """Returns the settings."""
    return ConfigDict(
        {
            # Clips of the development data by class. No two show the same individual.
            "clips": {
                "bear": "davis16-train/videos/bear.mp4,field/videos/trap-8831",
                "bird": "davis16-train/videos/flamingo.mp4,davis16-train/videos/mallard-water.mp4,"
                "field/videos/swans.mp4,field/videos/heron-night.mp4,field/videos/trap-49",
                "car": "davis16-train/videos/car-turn.mp4,davis16-train/videos/drift-turn.mp4,"
                "field/videos/car-overhead.mp4",
                "motorcycle": "davis16-train/videos/motocross-bumps.mp4,"
                "davis16-train/videos/motorbike.mp4,davis16-train/videos/scooter-gray.mp4",
            },
            # Darkening multiplies by a gain, and adds noise of so many grey levels.
            "gain": 0.08,
            "noise": 3.0,
            # The width of a shrunk frame, and the blur's σ as a share of the width.
            "width": 64,
            "blur": 0.012,
        }
    )
