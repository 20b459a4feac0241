"""What the `spacetime` settings must be."""

from ml_collections import ConfigDict

from jaxvos.rules import POSITIVE, Rule, at_least, one_of

_SECTION = "spacetime."


def check_settings(config: ConfigDict) -> None:
    """Raises `UsageError`, naming the first field that is wrong."""
    one_of("fst", "wang").check(config, "edges", _SECTION)
    one_of("cut", "mean_field").check(config, "solver", _SECTION)
    POSITIVE.check(
        config,
        "side superpixels compactness prior_floor "
        "colour.components colour.background_components colour.ridge colour.outliers",
        _SECTION,
    )
    at_least(0).check(
        config, "spatial_weight temporal_weight mean_field_iterations overlap", _SECTION
    )
    # Otherwise the next window would start where this one did.
    advances = Rule("at least spacetime.overlap plus 2", lambda x: x >= config.overlap + 2)
    advances.check(config, "window", _SECTION)
