"""What `tools.scores` takes for right: the classes that each clip shows, model-labelled."""

from ml_collections import ConfigDict

_RIDDEN = "person,motorcycle,helmet"
_WALKERS = "person,backpack,handbag"


def get_config() -> ConfigDict:
    """Returns the classes by folder and clip. `field` has labels of its own."""
    davis = {
        "bear": "bear",
        "bmx-bumps": "person,bicycle,helmet",
        "boat": "boat",
        "bus": "bus",
        "car-turn drift-turn": "car",
        "breakdance-flare dance-jump lucia rollerblade": "person",
        "dog-agility": "dog",
        "elephant": "elephant",
        "flamingo mallard-fly mallard-water": "bird",
        "hike": "person,backpack",
        "hockey": "person,hockey stick",
        "horsejump-low": "person,horse",
        "kite-walk": "person,surfboard",
        "motocross-bumps motorbike scooter-gray": _RIDDEN,
        "paragliding": "person,paraglider",
        "rhino": "rhino",
        "soccerball": "sports ball",
        "stroller": "person,stroller",
        "surf": "person,surfboard,sail",
        "swing": "person,swing",
        "tennis": "person,tennis racket,sports ball",
        "train": "train",
    }
    return ConfigDict(
        {
            "shown": {
                "davis16-train/videos": davis,
                "several/videos": {
                    "gold-fish": "fish",
                    "judo schoolgirls": _WALKERS,
                    "pigs": "pig",
                },
                "people/videos": {"MOT16-09 PETS09-S2L1 TUD-Campus": _WALKERS},
                "clips": {"one-by-one-person-detection": "person"},
                "scenes/videos": {
                    "behind_bus": "bus,car",
                    "crossing cut distant exits night_switch one_fps reflection replaced": _WALKERS,
                    "interlaced": "person,horse",
                    "late_and_hidden": "person,backpack,bear",
                    "pan_away touching": "bear",
                },
            },
            # The lower ends of the table's rows.
            "bins": (0.8, 0.6, 0.0),
        }
    )
