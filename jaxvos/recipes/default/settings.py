"""What the default recipe's settings must be."""

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.models import sam2
from jaxvos.models.compiled import dtype_of
from jaxvos.rules import POSITIVE, SHARE, Rule, at_least, multiple_of, one_of

_RISING = Rule("two rising numbers", lambda x: np.shape(x) == (2,) and x[0] < x[1])
_SIZES = Rule(
    "pairs of integers from 64",
    lambda x: len(x) > 0 and all(np.shape(s) == (2,) and np.min(s) >= 64 for s in x),
)


def check(config: FrozenConfigDict) -> None:
    """Raises `UsageError`, naming the first field that is wrong."""
    dtype_of(config.precision)
    one_of(*sam2.PUBLISHED).check(config, "track.network")
    multiple_of(sam2.SIZE_MULTIPLE).check(config, "track.side")
    at_least(64).check(config, "working_side paint.side")
    _SIZES.check(config, "scan.sizes")
    _RISING.check(config, "select.moving_speeds select.alike name.recognised")
    SHARE.check(
        config,
        "scan.confidence scan.overlap scan.movers.confidence select.passer_by track.nearly "
        "merge.overlap",
    )
    POSITIVE.check(
        config,
        "link.half_life select.opening_cost select.floor select.large_area select.neighbours "
        "select.exemplars track.memories track.pointers track.warp_error track.min_gap "
        "paint.error_scale paint.error_blur paint.flow.stride",
    )
    at_least(0).check(
        config,
        "select.window select.bonus select.vote name.views track.lead track.coast track.margin "
        "paint.margin paint.smoothness paint.iterations paint.flow.level paint.flow.refinements",
    )
    # Otherwise the other videos alone could make a speck a subject.
    below_cost = Rule("below select.opening_cost", lambda x: x < config.select.opening_cost)
    below_cost.check(config, "select.bonus")
