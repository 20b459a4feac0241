"""What `tools.ablate` compares."""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    """Returns the settings."""
    return ConfigDict(
        {
            # The rivals of facility location keep each tracklet whose prominence reaches the
            # opening cost, or one of these.
            "thresholds": (0.6, 0.8),
            # A choice is scored on one sampled frame in so many, by SAM 2 at this side.
            "stride": 3,
            "side": 384,
            # The experiments that painting is scored with.
            "paintings": "default,default_no_mean_field,default_no_bias,default_time_weights",
        }
    )
