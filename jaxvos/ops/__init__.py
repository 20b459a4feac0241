"""Pure array kernels that work under `jax.jit` and `jax.vmap`.

Conventions:

- Images are ``[H, W, C]``. Masks are ``[..., H, W]``, boolean or soft in [0, 1]. Label costs and
  marginals put the labels first: ``[L, H, W]``, ``[L, T, H, W]`` or, on a graph, ``[L, N]``.
- Flow is ``[H, W, 2]`` and holds (dx, dy) in pixels, with x to the right and y down.
- Boxes are (x₀, y₀, x₁, y₁) on pixel edges: the top left pixel is (0, 0, 1, 1). Pad with zeros.
- A ``valid`` mask marks real entries; the padding may hold anything, NaN included. A mean over
  nothing is 0, with finite gradients.
- Arguments marked static fix shapes or the program: bind them before `jax.jit` or `jax.vmap`.
- Narrow types are widened to 32 bits before any arithmetic, and matrix products use the highest
  precision on every device.
- A NaN is never read as a number. Each result is NaN, or is what it would be with that entry left
  out, or comes with ``converged`` or ``inside`` false.
- jaxtyping annotations give the axes. At trace time a wrong shape raises `ValueError`. A complex
  argument, or a float for `Int` or `Bool`, raises `TypeError`.

References:
    Tsai, Zhong and Yang, "Semantic Co-segmentation in Videos", ECCV 2016.

    Wang, "Submodular Video Object Proposal Selection for Semantic Object Segmentation", ICIP 2017.

    Papazoglou and Ferrari, "Fast Object Segmentation in Unconstrained Video", ICCV 2013.
"""

from jaxvos.ops.boxes import (
    box_area,
    box_containment,
    box_intersection,
    box_iou,
    boxes_to_masks,
    mask_iou,
    masks_to_boxes,
)
from jaxvos.ops.clustering import Clusters, mean_shift
from jaxvos.ops.components import LevelRegions, connected_components, level_regions
from jaxvos.ops.distance import dilation_radius, distance_transform, relative_depth
from jaxvos.ops.energy import (
    GraphEdges,
    GraphEnergy,
    PottsEnergy,
    SpatialEdges,
    TemporalEdges,
    contrast_weights,
    labelling_energy,
    temporal_edges,
    temporal_unary,
)
from jaxvos.ops.graph_cut import Cut, alpha_expansion, min_cut
from jaxvos.ops.histograms import colour_histograms
from jaxvos.ops.location import Links, accumulate_location
from jaxvos.ops.mean_field import mean_field_marginals
from jaxvos.ops.mixture import Mixture, fit_mixture, mixture_log_density
from jaxvos.ops.motion import inside_votes, motion_boundaries
from jaxvos.ops.pooling import l2_normalise, pool_features, pool_masks, tracklet_features
from jaxvos.ops.scoring import (
    boundary_motion,
    flow_gradient_norm,
    mask_motion_score,
    min_max_scale,
    motion_score,
    objectness,
    proposal_scores,
    rescore,
    shape_consistency,
)
from jaxvos.ops.selection import Selection, Stop, greedy_select, selection_objective
from jaxvos.ops.similarity import Neighbours, nearest_neighbours, similarity_matrix
from jaxvos.ops.srdcf import SrdcfConfig, SrdcfState, srdcf_init, srdcf_step
from jaxvos.ops.svm import LinearSvm, fit_svm
from jaxvos.ops.warping import Warped, compose_flows, photometric_confidence, warp

__all__ = [
    "Clusters",
    "Cut",
    "GraphEdges",
    "GraphEnergy",
    "LevelRegions",
    "LinearSvm",
    "Links",
    "Mixture",
    "Neighbours",
    "PottsEnergy",
    "Selection",
    "SpatialEdges",
    "SrdcfConfig",
    "SrdcfState",
    "Stop",
    "TemporalEdges",
    "Warped",
    "accumulate_location",
    "alpha_expansion",
    "boundary_motion",
    "box_area",
    "box_containment",
    "box_intersection",
    "box_iou",
    "boxes_to_masks",
    "colour_histograms",
    "compose_flows",
    "connected_components",
    "contrast_weights",
    "dilation_radius",
    "distance_transform",
    "fit_mixture",
    "fit_svm",
    "flow_gradient_norm",
    "greedy_select",
    "inside_votes",
    "l2_normalise",
    "labelling_energy",
    "level_regions",
    "mask_iou",
    "mask_motion_score",
    "masks_to_boxes",
    "mean_field_marginals",
    "mean_shift",
    "min_cut",
    "min_max_scale",
    "mixture_log_density",
    "motion_boundaries",
    "motion_score",
    "nearest_neighbours",
    "objectness",
    "photometric_confidence",
    "pool_features",
    "pool_masks",
    "proposal_scores",
    "relative_depth",
    "rescore",
    "selection_objective",
    "shape_consistency",
    "similarity_matrix",
    "srdcf_init",
    "srdcf_step",
    "temporal_edges",
    "temporal_unary",
    "tracklet_features",
    "warp",
]
