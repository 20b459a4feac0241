"""The settings of training."""

import math

from ml_collections import ConfigDict

from jaxvos.errors import UsageError

_RANGES = {
    "side": (32, 2048),
    "examples": (1, math.inf),
    "held_out": (0, 0.9),
    "steps": (1, math.inf),
    "batch": (1, math.inf),
    "learning_rate": (0, math.inf),
    "encoder_learning_rate": (0, math.inf),
    "weight_decay": (0, math.inf),
    "balance": (0, 1),
    "checkpoint_every": (1, math.inf),
    "seed": (0, math.inf),
}


def get_config() -> ConfigDict:
    """Returns a fresh copy of the settings."""
    return ConfigDict(
        {
            # Frames are scaled until their longer side has this many pixels.
            "side": 448,
            # About this many frames and mirror images are used, in equal shares of the videos.
            "examples": 256,
            # The share of the videos, or else of each video's frames, that is kept for scoring.
            "held_out": 0.2,
            "steps": 400,
            # Examples in a step, over all devices.
            "batch": 8,
            # AdamW's peak rate for the scoring layers, which see standardised features.
            "learning_rate": 0.5,
            # The same for conv1_1 to fc7; try 1e-5. At 0 they are frozen, and run once an example.
            "encoder_learning_rate": 0.0,
            # Of the scoring layers' kernels.
            "weight_decay": 0.2,
            # A pixel weighs its class's share of all pixels to the minus this power.
            "balance": 0.6,
            # Of a frozen encoder's products: "float32", "bfloat16", or "auto" for the faster one.
            "precision": "auto",
            # Steps between checkpoints.
            "checkpoint_every": 100,
            # Of the held-out videos and the batches.
            "seed": 0,
        }
    ).lock()


def check(config: ConfigDict) -> None:
    """Raises `UsageError` for a setting that is missing, unknown or out of range."""
    if odd := sorted(set(config) ^ set(get_config())):
        raise UsageError(f"not a training config: it lacks or adds {', '.join(odd[:5])}")
    for name, (least, most) in _RANGES.items():
        if not (least <= config[name] <= most and math.isfinite(config[name])):
            bounds = f"at least {least}" if most == math.inf else f"from {least} to {most}"
            raise UsageError(f"config.{name} must be {bounds}, not {config[name]}")
