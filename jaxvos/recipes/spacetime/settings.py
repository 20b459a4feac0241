"""Refuses `spacetime` settings that cannot work, before any frame is read."""

from ml_collections import ConfigDict

from jaxvos.errors import UsageError

_CHOICES = {"edges": ("fst", "wang"), "solver": ("cut", "mean_field")}
_POSITIVE = (
    "side",
    "superpixels",
    "compactness",
    "prior_floor",
    "colour.components",
    "colour.background_components",
    "colour.ridge",
    "colour.outliers",
)
_NOT_NEGATIVE = ("spatial_weight", "temporal_weight", "mean_field_iterations", "overlap")


def check_settings(config: ConfigDict) -> None:
    """Raises `UsageError`, naming the first field that is wrong."""
    rules = [
        *((name, config[name] in values, " or ".join(values)) for name, values in _CHOICES.items()),
        *((name, config[name] > 0, "positive") for name in _POSITIVE),
        *((name, config[name] >= 0, "0 or more") for name in _NOT_NEGATIVE),
        ("window", config.window >= config.overlap + 2, "at least the overlap plus 2"),
    ]
    for name, holds, wanted in rules:
        if not holds:
            raise UsageError(f"spacetime.{name} must be {wanted}, not {config[name]!r}")
