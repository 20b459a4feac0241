"""Wang, ICIP 2017: scored proposals, mined tracks, facility location and a superpixel cut."""

import dataclasses

from ml_collections import ConfigDict

from jaxvos.configs import fst
from jaxvos.errors import UsageError
from jaxvos.models import sam2
from jaxvos.ops.srdcf import SrdcfConfig
from jaxvos.rules import POSITIVE, SHARE, Rule, at_least, multiple_of, one_of

_GRID = Rule(
    "two positive integers", lambda x: len(x) == 2 and all(isinstance(n, int) and n > 0 for n in x)
)
_LEVELS = Rule(
    "one or more numbers from 0 to below 1",
    lambda x: len(x) > 0 and all(isinstance(t, int | float) and 0 <= t < 1 for t in x),
)


def get_config() -> ConfigDict:
    """Returns a fresh copy of the settings."""
    shared = fst.get_config()
    # Eq. 6: prior_weight is λₒ. The other two are 2λₚ, since its sum meets each edge twice.
    shared.spacetime.update(prior_weight=1.0, spatial_weight=0.25, temporal_weight=0.25)
    shared.spacetime.update(edges="wang", superpixels=3000)
    # Here the flow only links superpixels, so a coarse one will do.
    shared.spacetime.flow.update(level=1, stride=4, refinements=0)
    return ConfigDict(
        {
            "recipe": "wang2017",
            # Of the networks' products: "float32", "bfloat16", or "auto" for the faster one.
            "precision": "auto",
            # With the video's content, it decides which proposals start tracks.
            "seed": 0,
            # The least seconds between keyframes, which alone have proposals. 0 is one frame.
            "interval": 0.08,
            "keyframes": {
                # Keyframes are at most this many intervals apart. With 1, they are evenly spaced.
                "stride": 4,
                # Two whose pooled maps, aligned by the flow, have a lower IoU get one between them.
                "agreement": 0.6,
            },
            # The longer side, in pixels, of the frames that proposals and crops are taken from.
            # 0 leaves frames as they are.
            "frame_side": 854,
            # Masks, maps, flow and trackers see the frame stretched to a square of this side.
            "canvas": 320,
            # A frame whose detail there matches the previous frame's less than this starts a shot.
            # With −1, none does.
            "cut_match": 0.33,
            "proposals": {
                # SAM 2.1's size, "tiny" or "small", and the side of its square input.
                "network": "tiny",
                "side": 512,
                # Clicks along the frame's longer and shorter side.
                "grid": (12, 7),
                # A click is left out if it lies in a mask with a greater predicted IoU than this.
                "sure": 0.8,
                # Clicks that are decoded at once.
                "batch": 4,
                # Of two masks with a greater IoU than this, the less sure is dropped.
                "overlap": 0.8,
            },
            # The arguments of `dense_flow` for the inside-outside map, and that map's constants.
            "flow": {"level": 0, "stride": 4, "refinements": 3},
            "motion": shared.motion,
            "scoring": {
                # Objectness is multiplied by exp(−this · the share of the frame's rim in the mask).
                "rim_penalty": 3.0,
                # How many of a keyframe's best-scored proposals are classified and pooled.
                "limit": 6,
                # And how many more, taken by objectness times area to the power of size_bias.
                "spare": 6,
                "size_bias": 0.1,
            },
            "classifier": {
                # Pixels added on each side of a box before it is warped.
                "margin": 10,
                # The side that it is warped to. The paper's is 224.
                "side": 128,
                # Whether what lies outside a proposal is painted out. The paper shows it.
                "isolate": True,
                # A tag that no proposal of a video gives this confidence has no object there.
                "floor": 0.01,
                # Added to c, so that the ratios of negligible probabilities decide nothing.
                "doubt": 0.03,
                # Crops that VGG-16 takes at once.
                "batch": 12,
            },
            "regions": {
                # A proposal's confidence is c times s to this power: 1 is s̃, and 0 is c alone.
                "score_power": 1.0,
                # Its weight in Eq. 1 is its confidence to this power.
                "power": 3.0,
                # Whether the map is scaled until the heaviest proposal gives 1, and clipped there.
                "rescale": True,
                # Whether a new proposal's confidence is multiplied by the best that was pooled.
                "inherit": True,
                # The levels, below 1, at which the pooled map is cut into new proposals.
                "thresholds": (0.3, 0.5, 0.7, 0.9),
                # The most components kept at a level, largest first.
                "per_threshold": 4,
                # The least share of the frame that one may cover.
                "smallest": 0.001,
            },
            "mining": {
                # False segments the pooled proposals, with no selection: the first baseline.
                "enabled": True,
                # A tracker absorbs the proposals whose boxes have this IoU with its own.
                "overlap": 0.5,
                # Whether Φ is a share of that of the track with the greatest total.
                "relative": True,
                # A track of one keyframe is dropped unless its Φ reaches this. Above 1, all are.
                "lone_confidence": 0.7,
                # A tracker stops after this many seconds in which it has absorbed nothing.
                "patience": 1.0,
                # Trackers that run at once.
                "batch": 2,
                # See docs/srdcf.md.
                "tracker": dataclasses.asdict(SrdcfConfig()),
            },
            "selection": {
                # False segments every mined track: the second baseline.
                "enabled": True,
                # A tag has one graph in each "video", or one for the whole "collection".
                "scope": "video",
                # The most proposals of a track whose fc6 is averaged.
                "samples": 3,
                # δ in Eq. 2.
                "opening_cost": 7.0,
                # λ in Eq. 4.
                "confidence_weight": 10.0,
                # A track is kept too if its F has a greater cosine than this with a chosen one's.
                # Above 1, none is.
                "likeness": 0.55,
            },
            "carry": {
                # Whether maps are carried across the keyframes that a track skips, too.
                "gaps": True,
                # The arguments of `dense_flow` for carrying maps between keyframes.
                "flow": {"level": 1, "stride": 3, "refinements": 1},
                # The side of the square over which a warp's error is averaged, in pixels.
                "window": 7,
                # Errors of under about this many grey levels count as equal.
                "noise": 3.0,
            },
            "spacetime": shared.spacetime,
        }
    )


def check(config: ConfigDict) -> None:
    """Raises `UsageError`, naming the first field that is wrong."""
    one_of(*sam2.PUBLISHED).check(config, "proposals.network")
    one_of("video", "collection").check(config, "selection.scope")
    multiple_of(sam2.SIZE_MULTIPLE).check(config, "proposals.side")
    multiple_of(32).check(config, "classifier.side")
    at_least(64).check(config, "canvas")
    Rule("0, or at least 64", lambda x: x == 0 or x >= 64).check(config, "frame_side")
    _GRID.check(config, "proposals.grid")
    _LEVELS.check(config, "regions.thresholds")
    SHARE.check(config, "keyframes.agreement proposals.overlap mining.overlap")
    POSITIVE.check(
        config,
        "proposals.batch flow.stride scoring.limit classifier.batch regions.power "
        "keyframes.stride regions.per_threshold mining.batch selection.samples "
        "carry.flow.stride carry.window carry.noise",
    )
    at_least(0).check(
        config,
        "seed interval flow.level flow.refinements scoring.rim_penalty scoring.spare "
        "classifier.margin classifier.doubt regions.score_power regions.smallest mining.patience "
        "carry.flow.level carry.flow.refinements",
    )
    fst.check_spacetime(config.spacetime)
    try:
        SrdcfConfig(**config.mining.tracker)
    except ValueError as error:
        raise UsageError(f"config.mining.tracker.{error}") from error
