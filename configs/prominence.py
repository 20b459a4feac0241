"""How `tools.fit_prominence` composes its scenes and fits its model."""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    """Returns the settings."""
    return ConfigDict(
        {
            # The DAVIS clips whose subjects are cut out, and those that lend a backdrop.
            "creatures": "bear,elephant,hike,lucia,rollerblade,mallard-water,rhino,flamingo",
            "vehicles": "car-turn,drift-turn,bus",
            "backdrops": "car-turn,hike,lucia,bear,soccerball,boat,kite-walk,tennis",
            "scenes": 24,
            "seed": 0,
            # The fixed camera's long clip is sampled at this rate. Its people are the subjects.
            "room_fps": 0.5,
            # The weight of the squared coefficients, which are of standardised features.
            "decay": 1.0,
            "steps": 200,
            # A feature goes if the loss on the clips left out then falls by this share.
            "gain": 0.005,
        }
    )
