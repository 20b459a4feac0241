"""Tsai et al.'s method with every departure switched off that can be. See docs/tsai2016.md."""

from ml_collections import ConfigDict

from jaxvos import configs

_UNLIMITED = 10**9
_NEVER = 2.0  # No share reaches this.


def get_config() -> ConfigDict:
    """Returns the settings."""
    config = configs.load("tsai2016")
    # §3.2: segments on every frame, clustered by colour alone. The largest 80% of clusters stay.
    config.segments.update(stride=1, speck=0.0, side=480)
    config.starts.update(by_segments=False, regroup=False, at_once=_UNLIMITED)
    config.starts.update(gap=20, refine_all=True)
    # A start is followed to the next one, or to the video's end. Each tracklet stands alone.
    config.track.update(reach=_UNLIMITED, meet=0, cut_match=-1.0, paired=False, agreement=_NEVER)
    # At 854×480, the CRF sees the frame's own pixels, and Eq. 4 as many as the frame has.
    config.track.update(side=480, smallest=1.0, grid=640, band=10)
    # Eq. 1 joins pixels only within Rt.
    config.crf.border = 0.0
    # §3.3: Eq. 3 and 4 in their own units, Algorithm 1 once a class, and one threshold for all.
    config.select.update(scaled=False, scope="collection", confident=0.0, spare=False)
    return config
