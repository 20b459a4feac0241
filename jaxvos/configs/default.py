"""The default recipe: detections on sampled frames, SAM 2 on keyframes, and flow between them."""

import json
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from jaxvos.models import sam2, siglip
from jaxvos.models.compiled import dtype_of
from jaxvos.rules import POSITIVE, SHARE, Rule, at_least, multiple_of, one_of

PROMINENCE = Path(__file__).with_name("prominence.json")


def get_config() -> ConfigDict:
    """Returns a fresh copy of the settings."""
    return ConfigDict(
        {
            "recipe": "default",
            # Of the networks' products: "float32", "bfloat16", or "auto" for the faster one.
            "precision": "auto",
            # Masks are worked out on frames whose longer side is at most this.
            "working_side": 1280,
            "scan": {
                # The detector's input, width and height; the one nearest in shape is used.
                "sizes": ((576, 320), (448, 416), (320, 576)),
                # Whether to run no network and no flow on frames that have not changed.
                "gate": True,
                # Seconds between sampled frames, at least.
                "interval": 0.24,
                # The detector skips a sample within so many seconds of its last run, if nothing new
                # moves and the flow has explained the objects to within `warp_error` grey levels
                # after one interval, half of that after two, and so on.
                "patience": 1.0,
                "warp_error": 20.0,
                # A frame whose detail matches the previous frame's less than this starts a shot.
                "cut_match": 0.4,
                # Less confident detections are dropped.
                "confidence": 0.5,
                # A region that moves against the scene at `speed` frame sizes a second, and fills
                # `area` of the frame, is a detection of this `confidence` with no class. So is any
                # change that travels before a fixed camera. Both need so many `sightings`.
                "movers": {"speed": 0.1, "area": 0.01, "confidence": 0.7, "sightings": 4},
            },
            "link": {
                # Seconds for which a well-established object may be gone and keep its id.
                "patience": 15.0,
                # Appearances whose cosine is above this speak for one object, and others against.
                "alike": 0.76,
                # An object that comes back within so many seconds, also after a cut, keeps its id
                # if it looks this alike, by appearance and embedding, and nothing else does.
                "recall": 60.0,
                "same": 0.9,
                # An object that is detected only once needs this confidence: a brief visit.
                "single_confidence": 0.97,
            },
            "select": {
                # The coefficients of the model that gives a tracklet's chance of being a subject.
                "prominence": json.loads(PROMINENCE.read_bytes()),
                # A tracklet is kept if it covers this much prominence.
                "opening_cost": 0.4,
                # How many tracklets of other videos are consulted.
                "neighbours": 3,
                # They are sought among at most this many of the collection's prominent ones.
                "exemplars": 4096,
                # Their similarity counts from the first value, and fully at the second.
                "alike": (0.6, 0.85),
                # With --keep=all, every tracklet of this median confidence is kept.
                "confident": 0.93,
            },
            "name": {
                # The vocabulary sees up to so many views of each tracklet of this much prominence.
                # With no views it is not loaded: the detector's names stand, and nothing is sought.
                "views": 3,
                "prominence": 0.1,
                # SigLIP's: they make a logit of the cosine between a picture and a phrase.
                "scale": siglip.LOGIT_SCALE,
                "bias": siglip.LOGIT_BIAS,
                # A name is given if it is this probable. Otherwise the one above it in the tree is.
                "sure": 0.6,
                # This is asked of a finer kind, of what a search finds, of what moves beside a
                # subject, and of an object that helps to name those of other videos.
                "surer": 0.8,
                # A tag makes what it names so many times as likely.
                "tag_odds": 10.0,
                # Where the detector alone judges, a tag needs this share of its votes.
                "tag_share": 0.2,
                # Like objects in other videos make their class up to so many times more likely.
                "vote": 10.0,
            },
            "search": {
                # Seconds between searches where there is no subject, or none for one of the tags.
                "interval": 4.0,
                # The mask tracker's clicks on a frame, and the boxes that the vocabulary then sees.
                # With no clicks there is no search.
                "clicks": 24,
                "proposals": 10,
            },
            "track": {
                # SAM 2.1's size, "tiny" or "small", and the side of its input: a multiple of 32.
                "network": "tiny",
                "side": 384,
                # Frames that it remembers, the prompted one included, and their object pointers.
                "memories": 3,
                "pointers": 8,
                # Grey levels that the flow may fail to explain from one keyframe to the next, as
                # the root of the sum of each frame's square. It is less the more a shape changes.
                "warp_error": 38.0,
                # Frames between the keyframes that are added for that reason, at least.
                "min_gap": 1,
                # Seconds for which an object is sought that is neither detected nor seen.
                "patience": 1.0,
                # Seconds for which SAM 2 follows an object that is not detected.
                "coast": 5.0,
                # The window's margin, as a share of its objects' size.
                "margin": 0.15,
                # Objects share a window that is at most so many times as long as the smallest of
                # them, and a keyframe has at most so many windows.
                "coarsest": 5.0,
                "windows": 3,
            },
            "paint": {
                # The canvas's side, and its window's margin, as for tracking.
                "side": 288,
                "margin": 0.15,
                # The side of the canvas on which the flow is found and masks are warped.
                "warp_side": 192,
                # Added to SAM 2's logits, which fall short on thin parts and where objects meet.
                "bias": 0.5,
                # The arguments of `vision.flow.dense_flow`.
                "flow": {"level": 0, "stride": 4, "iterations": 25, "refinements": 0},
                # A warp's weight is 1 / (error_scale + error)², with the error in grey levels.
                "error_scale": 2.0,
                # Mean field's weights, of the frame's colours and of its edges, and its rounds.
                "colour": 0.7,
                "smoothness": 2.0,
                "iterations": 3,
            },
        }
    )


def check(config: ConfigDict) -> None:
    """Raises `UsageError`, naming the first field that is wrong."""
    dtype_of(config.precision)
    one_of(*sam2.PUBLISHED).check(config, "track.network")
    multiple_of(sam2.SIZE_MULTIPLE).check(config, "track.side")
    at_least(64).check(config, "working_side paint.side paint.warp_side")
    Rule(
        "pairs of integers from 64",
        lambda x: len(x) > 0 and all(np.shape(s) == (2,) and np.min(s) >= 64 for s in x),
    ).check(config, "scan.sizes")
    rising = Rule("two rising numbers", lambda x: np.shape(x) == (2,) and x[0] < x[1])
    rising.check(config, "select.alike")
    SHARE.check(config, "scan.confidence scan.movers.confidence")
    SHARE.check(config, "name.sure name.tag_share name.surer")
    POSITIVE.check(
        config,
        "select.opening_cost select.neighbours "
        "select.exemplars track.memories track.pointers track.warp_error track.min_gap "
        "track.coarsest track.windows link.alike link.recall "
        "paint.error_scale paint.flow.stride paint.flow.iterations "
        "name.scale name.tag_odds search.interval",
    )
    at_least(0).check(
        config,
        "scan.patience scan.warp_error name.vote name.views search.clicks search.proposals "
        "track.coast track.margin paint.margin paint.smoothness paint.iterations "
        "paint.colour paint.flow.level paint.flow.refinements",
    )
