"""Wang's method with every departure switched off that can be. See docs/wang2017.md."""

from ml_collections import ConfigDict

from jaxvos import configs

_UNLIMITED = 10**9
_NEVER = 2.0  # No confidence and no cosine reaches this.
_NEGLIGIBLE = 1e-20  # Where 0 would make a cost infinite.


def get_config() -> ConfigDict:
    """Returns the settings."""
    config = configs.load("wang2017")
    # Every frame, in one shot. The square of the maps has as many pixels as 854×480.
    config.update(interval=0.0, cut_match=-1.0, frame_side=0, canvas=640)
    config.keyframes.stride = 1
    config.proposals.sure = _NEVER
    # §2.1: every proposal is classified, as its grown box shows it.
    config.scoring.update(limit=_UNLIMITED, spare=0, rim_penalty=0.0)
    config.classifier.update(side=224, isolate=False, floor=0.0, doubt=0.0)
    # Eq. 1, weighted by c. Its map may stay low, so the thresholds start low.
    config.regions.update(score_power=0.0, power=1.0, rescale=False, inherit=False)
    config.regions.update(thresholds=tuple(n / 10 for n in range(1, 10)), per_threshold=32)
    # §2.2: trackers run to the last frame, and tracks of one frame are discarded.
    config.mining.update(patience=_UNLIMITED, lone_confidence=_NEVER, relative=False)
    # §3: F is the mean over all of a track's proposals, and only what Eq. 5 chooses is pooled.
    config.selection.update(samples=_UNLIMITED, likeness=_NEVER, opening_cost=5.0)
    config.carry.gaps = False
    # Eq. 6, on one graph over the whole video.
    config.spacetime.update(side=854, window=_UNLIMITED, cut_match=-1.0, prior_floor=_NEGLIGIBLE)
    config.spacetime.colour.outliers = _NEGLIGIBLE
    return config
