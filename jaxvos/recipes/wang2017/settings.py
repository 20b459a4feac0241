"""What the recipe's settings must be."""

from ml_collections import FrozenConfigDict

from jaxvos.errors import UsageError
from jaxvos.models import sam2
from jaxvos.ops.srdcf import SrdcfConfig
from jaxvos.recipes.spacetime import check_settings
from jaxvos.rules import POSITIVE, SHARE, Rule, at_least, multiple_of, one_of

_GRID = Rule(
    "two positive integers", lambda x: len(x) == 2 and all(isinstance(n, int) and n > 0 for n in x)
)
_LEVELS = Rule(
    "one or more numbers from 0 to below 1",
    lambda x: len(x) > 0 and all(isinstance(t, int | float) and 0 <= t < 1 for t in x),
)


def check(config: FrozenConfigDict) -> None:
    """Raises `UsageError`, naming the first field that is wrong."""
    one_of(*sam2.PUBLISHED).check(config, "proposals.network")
    one_of("video", "collection").check(config, "selection.scope")
    multiple_of(sam2.SIZE_MULTIPLE).check(config, "proposals.side")
    at_least(64).check(config, "frame_side canvas")
    _GRID.check(config, "proposals.grid")
    _LEVELS.check(config, "regions.thresholds")
    SHARE.check(config, "proposals.overlap mining.overlap")
    POSITIVE.check(
        config,
        "proposals.batch flow.stride scoring.limit classifier.batch regions.power "
        "regions.per_threshold mining.batch selection.samples "
        "carry.flow.stride carry.window carry.noise",
    )
    at_least(0).check(
        config,
        "seed interval flow.level flow.refinements scoring.rim_penalty scoring.spare "
        "classifier.margin classifier.doubt regions.smallest mining.patience "
        "carry.flow.level carry.flow.refinements",
    )
    check_settings(config.spacetime)
    try:
        SrdcfConfig(**config.mining.tracker)
    except ValueError as error:
        raise UsageError(f"config.mining.tracker.{error}") from error
