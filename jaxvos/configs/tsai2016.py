"""Tsai, Zhong and Yang, "Semantic Co-segmentation in Videos", ECCV 2016."""

from ml_collections import ConfigDict

from jaxvos.configs import fst
from jaxvos.errors import UsageError
from jaxvos.models import sam2
from jaxvos.rules import POSITIVE, SHARE, at_least, multiple_of, one_of


def get_config() -> ConfigDict:
    """Returns a fresh copy of the settings. Greek letters are the paper's, as are their values."""
    return ConfigDict(
        {
            "recipe": "tsai2016",
            # Of the networks' products: "float32", "bfloat16", or "auto" for the faster one.
            "precision": "auto",
            # With each video's content, it decides which segments start a track.
            "seed": 0,
            # False is Table 1's baseline: a class's segments on every frame are its one tracklet.
            "tracking": True,
            # §4.3 and §4.4: segments come from FST, and all tracklets share one graph.
            "class_free": False,
            # Frames are shrunk until their longer side is at most this.
            "frame_side": 854,
            # Parts of each RGB channel in a colour histogram.
            "colour_bins": 10,
            "segments": {
                # The path of FCN-8s weights. Without any, DETR's boxes prompt SAM 2.
                "fcn": "",
                # What to look for in an untagged video, with commas between; "voc" stands for
                # PASCAL VOC's 20 classes. The default is the FCN's own classes, or else "voc".
                "classes": "",
                # Frames from one segmented frame to the next, if there is tracking.
                "stride": 5,
                # A segment below this share of its class's largest in the frame is dropped.
                "smallest": 0.2,
                # Without tags, so is one below this share of the frame's largest of any class.
                "speck": 0.1,
                # Of the canvas on which a segment is kept.
                "side": 256,
                "detector": {
                    # DETR's input, width and height; the one nearest in shape is used.
                    "sizes": ((576, 320), (448, 416), (320, 576)),
                    # A box whose class is less probable is dropped.
                    "confidence": 0.5,
                    # So is the less confident of two boxes with a greater IoU than this.
                    "overlap": 0.85,
                    # SAM 2 sees a canvas of this side round all the boxes,
                    "side": 512,
                    # with this margin, as a share of their size,
                    "margin": 0.15,
                    # and at least this share of the frame.
                    "smallest": 0.3,
                },
            },
            "fst": fst.get_config(),
            "starts": {
                # Of mean shift, as a Euclidean distance between L1-normalised histograms.
                "bandwidth": 0.1,
                # The largest clusters are kept until they hold this share of a class's segments.
                "kept": 0.8,
                # False makes that a share of the clusters.
                "by_segments": True,
                # Whether to split a cluster of look-alikes, and join the clusters of one object.
                # The paper does neither.
                "regroup": True,
                # Boxes on successive segmented frames with this IoU may be one object.
                "overlap": 0.3,
                # Frames between two starts of a cluster, at least.
                "gap": 5,
                # Whether a cut refines SAM 2's segments too, as it does the FCN's and FST's.
                "refine_all": False,
                # No track starts within reach of this many larger clusters' starts.
                "at_once": 5,
            },
            "track": {
                # The CRF's pixels are a canvas of this side round the object,
                "side": 160,
                # with this margin, as a share of its size,
                "margin": 0.3,
                # and at least this share of the frame.
                "smallest": 0.15,
                # Frames for which a start is followed if no other comes.
                "reach": 40,
                # Between starts that are at most so far apart, each direction goes halfway.
                "meet": 5,
                # A track ends where a frame's detail matches the last frame's less than this.
                # With −1, none does.
                "cut_match": 0.245,
                # The whole frame's flow, and Eq. 4, are computed on a square of this side.
                "grid": 320,
                # Φm's band either side of the boundary, on that square: 10 pixels at 854×480.
                "band": 5,
                # Whether a cluster's two directions are one tracklet.
                "paired": True,
                # Clusters whose masks hold this share of each other are one object; 2 is never.
                "agreement": 0.5,
            },
            "appearance": {
                # On a canvas, at most.
                "superpixels": 1024,
                # Negative samples come from a ring out to this many times the mask's area.
                "ring": 3.5,
                # The SVMs' costs: that of all the positive samples, and of all the negative ones.
                "colour_cost": 300.0,
                "cnn_cost": 100.0,
            },
            "crf": {
                # "min_cut" is exact; "mean_field" approximates it.
                "solver": "min_cut",
                # The bound on the cut's loop. A video fails if a cut meets it.
                "max_rounds": 1000,
                # Sweeps of mean field.
                "iterations": 10,
                # Eq. 2: αcol, αcnn and β.
                "colour": 1.0,
                "cnn": 1.0,
                "location": 0.5,
                # Eq. 1: γs and γt.
                "spatial": 3.5,
                "temporal": 1.0,
                # The factor on edges that leave Rt. Eq. 1 has no such edges.
                "border": 1.0,
                # An SVM's score s gives the probability sigmoid(slope · s).
                "colour_slope": 3.0,
                "cnn_slope": 8.0,
                # Φl's log odds rise by 1 in so many pixels, going into the flow-warped mask,
                "location_scale": 2.0,
                # and its probabilities stay this far from 0 and 1.
                "location_floor": 0.01,
                # Rt lies within this many times the area of the mask, shifted by its mean flow,
                "region_area": 3.0,
                # where the mean of closeness and the colour's probability is at least this.
                "region_support": 0.4,
            },
            "select": {
                # "video" runs Algorithm 1 among each video's tracklets, with similarities summed
                # over all videos. "collection" runs it once a class, as the paper reads.
                "scope": "video",
                # Whether Φm is relative to the strongest on each frame, and Eq. 3's sum of
                # similarities is δ times their mean.
                "scaled": True,
                # Eq. 3: ε.
                "opening_cost": 3.0,
                # Eq. 4: λo, λm and λs.
                "objectness": 1.0,
                "motion": 1.0,
                "shape": 1.0,
                # Eq. 5: δ, N and ρ.
                "unary": 20.0,
                "budget": 10,
                "gain_ratio": 0.8,
                # The least normalised gain G that re-ranking keeps.
                "threshold": 0.85,
                # Whether it spares the best tracklet of each of a video's tags, or main classes.
                "spare": True,
                # For that, a tracklet that spans fewer frames ranks below any longer one.
                "shortest": 20,
                # The least Φo of an untagged tracklet whose class is in one video only, and of
                # any tracklet that --keep=all adds.
                "confident": 0.7,
                # A class-free object is the mean of the built-in names' vectors, weighted by the
                # softmax of this times their cosines with it.
                "group_sharpness": 30.0,
                # Of the mean shift that groups those means, which have unit length.
                "group_bandwidth": 0.5,
            },
        }
    )


def check(config: ConfigDict) -> None:
    """Raises `UsageError`, naming the first field that is wrong."""
    one_of("min_cut", "mean_field").check(config, "crf.solver")
    one_of("video", "collection").check(config, "select.scope")
    multiple_of(4).check(config, "track.side")
    multiple_of(sam2.SIZE_MULTIPLE).check(config, "segments.detector.side")
    at_least(32).check(config, "frame_side segments.side track.side track.grid")
    at_least(1).check(config, "appearance.ring crf.region_area")
    SHARE.check(config, "segments.detector.confidence starts.kept crf.location_floor")
    POSITIVE.check(
        config,
        "colour_bins segments.stride starts.bandwidth starts.gap starts.at_once track.band "
        "appearance.superpixels appearance.colour_cost appearance.cnn_cost "
        "crf.location_scale select.group_sharpness select.group_bandwidth",
    )
    at_least(0).check(
        config, "seed track.reach crf.spatial crf.border crf.iterations select.budget"
    )
    if config.class_free:
        fst.check(config.fst, "fst.")
        if config.segments.fcn or config.segments.classes:
            raise UsageError("class_free takes neither segments.fcn nor segments.classes")
