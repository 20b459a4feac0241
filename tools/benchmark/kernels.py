"""Times every kernel against a library's version of it, or else against plain NumPy."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import jax
import jax.numpy as jnp
import numpy as np
import scipy.ndimage
import scipy.special
import scipy.stats
import skimage.data

from jaxvos import ops
from tools.benchmark.measure import best_time, markdown

_BATCH = 4
_SIZES = (100, 60, 107), (4000, 480, 854)


class Case(NamedTuple):
    """A kernel's arguments, and a reference that gives its result, or the first parts of it."""

    arrays: dict[str, Any]
    reference: Callable[[], Any] | None = None
    library: str = "NumPy"
    static: tuple[tuple[str, Any], ...] = ()


def cases(n: int, height: int, width: int) -> dict[str, Case]:
    """Each kernel but those in `solvers`, on `n` things or on frames of this size."""
    real: Callable[..., Any] = functools.partial(np.random.default_rng(0).random, dtype=np.float32)
    photo = cv2.resize(skimage.data.astronaut(), (width, height))
    image, luma = photo.astype(np.float32), photo.mean(2, dtype=np.float32) / 255
    mask, masks = luma > 0.6, luma > np.linspace(0.2, 0.8, 8, dtype="f4")[:, None, None]
    soft, planes = masks.astype(np.float32), real((8, height, width))
    flow = cv2.resize(8 * real((6, 8, 2)) - 4, (width, height))
    flows, grid = np.stack([flow] * 8), np.indices((width, height), "f4").T.copy()
    boxes, vectors, x, y = np.sort(100 * real((n, 4))), real((n, 256)), real(n), real(n)
    maps, groups = real((height, width, 32)), np.arange(n) % 10
    distance = scipy.ndimage.distance_transform_edt(luma < 0.95).astype(np.float32)
    regions = (grid[..., 0] // 16 % 10 + grid[..., 1] // 16 % 10 * 10).astype(np.int32)
    spatial, edges = jax.device_get((ops.contrast_weights(image), ops.temporal_edges(flow)))
    energy = jax.device_get(ops.PottsEnergy(jnp.stack([luma, 1 - luma]), spatial))
    colours = image.reshape(-1, 3)[: 10 * n]
    mixture = jax.device_get(ops.fit_mixture(colours, np.ones(len(colours))))
    ends = (n * real((2, 7, 4 * n))).astype(np.int32)
    links = ops.Links(ends[0], ends[1], real((7, 4 * n)))
    tracker = (("config", ops.SrdcfConfig()),)
    box = np.array([width, height] * 2, "f4") * np.array([0.3, 0.3, 0.6, 0.6], "f4")
    state = ops.srdcf_init(photo, box, **dict(tracker))

    def area() -> np.ndarray:
        return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])

    def overlap(low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return (np.minimum(high[:, None], high) - np.maximum(low[:, None], low)).clip(0)

    def shared() -> np.ndarray:
        return overlap(*boxes.T[::2]) * overlap(*boxes.T[1::2])

    def covered(low: np.ndarray, high: np.ndarray) -> np.ndarray:
        cells = np.arange(32, dtype="f4")
        return (np.minimum(high[:, None], cells + 1) - np.maximum(low[:, None], cells)).clip(0)

    def warp(values: np.ndarray) -> np.ndarray:
        return cv2.remap(values, grid + flow, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)

    def unit() -> np.ndarray:
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def gradient(flow: np.ndarray) -> np.ndarray:
        squares = sum(np.square(np.gradient(flow, axis=axis)) for axis in (-3, -2))
        return np.sqrt(np.asarray(squares) @ np.ones(2, "f4"))

    def band_motion() -> float:
        square = np.ones((21, 21), np.uint8)
        bands = [cv2.morphologyEx(m.view(np.uint8), cv2.MORPH_GRADIENT, square) for m in masks]
        return np.mean([g[b > 0].mean() for g, b in zip(gradient(flows), bands, strict=True)])

    def contrast() -> tuple[np.ndarray, np.ndarray]:
        right, down = (np.square(np.diff(image, axis=a)) @ np.ones(3, "f4") for a in (1, 0))
        rate = (right.size + down.size) / (2 * (right.sum() + down.sum()))
        return np.exp(-rate * right), np.exp(-rate * down)

    def histograms() -> np.ndarray:
        bins = (photo.astype(np.int32) * 10 >> 8) @ (100, 10, 1)
        counts = np.bincount((1000 * regions + bins).ravel(), minlength=100_000).reshape(100, -1)
        return counts / counts.sum(1, keepdims=True).clip(1)

    def edt(inside: np.ndarray) -> np.ndarray:
        return cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)

    def targets() -> np.ndarray:
        x, y = np.moveaxis(np.rint(grid + flow).astype(np.int32), 2, 0)
        return y.clip(0, height - 1) * width + x.clip(0, width - 1)

    def cut_energy() -> float:
        right, down = mask[:, 1:] != mask[:, :-1], mask[1:] != mask[:-1]
        chosen = np.where(mask, energy.unary[1], energy.unary[0])
        return chosen.sum() + spatial.right[right].sum() + spatial.down[down].sum()

    def mean_field() -> np.ndarray:
        field, white = energy.unary[0] - energy.unary[1], (grid[..., 0] + grid[..., 1]) % 2 == 0
        q = np.tanh(field / 2)
        for colour in [white, ~white] * 5:
            total = field.copy()
            total[:, :-1] += spatial.right * q[:, 1:]
            total[:, 1:] += spatial.right * q[:, :-1]
            total[:-1] += spatial.down * q[1:]
            total[1:] += spatial.down * q[:-1]
            q = np.where(colour, np.tanh(total / 2), q)
        return np.stack([1 - q, 1 + q]) / 2

    def neighbours() -> np.ndarray:
        similarity = np.where(groups[:, None] != groups, vectors @ vectors.T, -np.inf)
        return -np.sort(np.partition(-similarity, 3)[:, :3])

    def log_density() -> np.ndarray:
        normal = scipy.stats.multivariate_normal
        logs = [np.log(s) + normal(m, c).logpdf(colours) for s, m, c in zip(*mixture, strict=True)]
        return scipy.special.logsumexp(logs, 0)

    def scores() -> np.ndarray:
        total = x / x.max() + y / y.max()
        return total / total.max()

    pairs, flat = {"a": boxes, "b": boxes}, soft.reshape(8, -1)
    return {
        "accumulate_location": Case({"evidence": real((8, n)), "links": links, "rate": 0.8}),
        "alpha_expansion": Case({"energy": energy._replace(unary=20 * np.abs(luma - _LEVELS))}),
        "boundary_motion": Case({"masks": masks, "flow": flows}, band_motion, "OpenCV"),
        "box_area": Case({"boxes": boxes}, area),
        "box_containment": Case(pairs, lambda: shared() / area()[:, None]),
        "box_intersection": Case(pairs, shared),
        "box_iou": Case(pairs, lambda: (s := shared()) / (area()[:, None] + area() - s)),
        "boxes_to_masks": Case(
            {"boxes": boxes},
            lambda: covered(*boxes.T[1::2])[:, :, None] * covered(*boxes.T[::2])[:, None],
            static=(("shape", (32, 32)),),
        ),
        "colour_histograms": Case(
            {"image": photo, "regions": regions}, histograms, static=(("count", 100),)
        ),
        "compose_flows": Case({"first": flow, "second": flow}, lambda: flow + warp(flow), "OpenCV"),
        "connected_components": Case({"mask": mask}, lambda: scipy.ndimage.label(mask)[0], "SciPy"),
        "contrast_weights": Case({"image": image}, contrast),
        "dilation_radius": Case(
            {"distance": distance, "growth": 2.0},
            lambda: np.partition(distance, k := 2 * (distance == 0).sum() - 1, None)[k],
        ),
        "distance_transform": Case({"mask": mask}, lambda: edt(~mask), "OpenCV"),
        "fit_mixture": Case({"points": colours, "weights": np.ones(len(colours), "f4")}),
        "fit_svm": Case({"features": vectors, "positive": vectors[:, 0] > x}),
        "flow_gradient_norm": Case({"flow": flow}, lambda: gradient(flow)),
        "inside_votes": Case({"boundaries": mask}),
        "l2_normalise": Case({"features": vectors}, unit),
        "labelling_energy": Case({"energy": energy, "labels": mask}, cut_energy),
        "level_regions": Case(
            {"confidence": luma, "thresholds": _LEVELS.ravel()}, static=(("count", 4),)
        ),
        "mask_iou": Case(
            {"a": masks, "b": masks[::-1].copy()},
            lambda: (masks & masks[::-1]).sum((1, 2)) / (masks | masks[::-1]).sum((1, 2)),
        ),
        "mask_motion_score": Case(
            {"masks": soft, "motion": luma}, lambda: (flat @ luma.ravel()) ** 2 / flat.sum(1)
        ),
        "masks_to_boxes": Case(
            {"masks": masks},
            lambda: [cv2.boundingRect(m.view(np.uint8)) for m in masks] @ _CORNERS,
            "OpenCV",
        ),
        "mean_field_marginals": Case({"energy": energy}, mean_field),
        "mean_shift": Case({"points": colours[::10], "bandwidth": 40.0}),
        "min_max_scale": Case({"values": x}, lambda: (x - x.min()) / np.ptp(x)),
        "mixture_log_density": Case({"mixture": mixture, "points": colours}, log_density, "SciPy"),
        "motion_boundaries": Case({"flow": flow}),
        "motion_score": Case({"total": x, "area": y}, lambda: x * x / y),
        "nearest_neighbours": Case(
            {"queries": vectors, "keys": vectors, "query_groups": groups, "key_groups": groups},
            neighbours,
            static=(("k", 3),),
        ),
        "objectness": Case(
            {"masks": soft, "probability": planes}, lambda: np.vdot(soft, planes) / soft.sum()
        ),
        "photometric_confidence": Case(
            {"image": image, "warped": (other := image[::-1].copy()), "scale": 9.0},
            lambda: np.exp(np.abs(image - other) @ np.full(3, -1 / 27, "f4")),
        ),
        "pool_features": Case(
            {"masks": soft, "features": maps},
            lambda: flat @ maps.reshape(-1, 32) / flat.sum(1, keepdims=True),
        ),
        "pool_masks": Case(
            {"masks": soft, "weights": planes}, lambda: (soft * planes).sum(0) / planes.sum(0)
        ),
        "proposal_scores": Case({"appearance": x, "motion": y}, scores),
        "relative_depth": Case({"mask": mask}, lambda: (d := edt(mask)) / d.max(), "OpenCV"),
        "rescore": Case({"scores": x, "confidence": y}, lambda: x * y),
        "selection_objective": Case(
            {"affinity": vectors, "selected": x < 0.5}, lambda: vectors[x < 0.5].max(0).sum()
        ),
        "shape_consistency": Case({"ious": x}, lambda: 1 - x.var()),
        "similarity_matrix": Case(
            {"queries": vectors, "keys": vectors}, lambda: vectors @ vectors.T
        ),
        "srdcf_init": Case({"image": photo, "box": box}, static=tracker),
        "srdcf_step": Case({"state": state, "image": photo}, static=tracker),
        "temporal_edges": Case({"flow": flow}, targets),
        "temporal_unary": Case(
            {"marginals": soft, "edges": edges},
            lambda: edges.weight * (1 - flat.take(edges.target, 1)),
        ),
        "tracklet_features": Case({"features": vectors}, lambda: unit().mean(0)),
        "warp": Case({"image": image, "flow": flow}, lambda: warp(image), "OpenCV"),
    }


_LEVELS = np.array([0.2, 0.5, 0.8], "f4")[:, None, None]
_CORNERS = np.array([[1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 0], [0, 0, 0, 1]])  # From x, y, w, h.


def kernel(name: str, case: Case) -> Callable[..., Any]:
    """The kernel with its static arguments bound."""
    return functools.partial(getattr(ops, name), **dict(case.static))


def _cells(function: Callable[..., Any], case: Case) -> list[str]:
    def ours(timed: Callable[..., Any], arrays: dict[str, Any]) -> float:
        compiled, placed = jax.jit(timed), jax.device_put(arrays)
        return best_time(lambda: jax.block_until_ready(compiled(**placed)), 0.05)

    single = ours(function, case.arrays)
    batch = jax.tree.map(lambda x: np.stack([x] * _BATCH), case.arrays)
    batched = ours(jax.vmap(function), batch) / _BATCH
    theirs = f"{1e3 * best_time(case.reference, 0.05):.3g}" if case.reference else ""
    return [f"{1e3 * single:.3g}", f"{1e3 * batched:.3g}", theirs]


def _bare_call(n: int) -> list[str]:
    """The cells for negating `n` numbers, which is about the least that any call can cost."""
    x = np.ones(n, np.float32)
    return _cells(lambda x: -x, Case({"x": x}, lambda: -x))


def table() -> str:
    """Milliseconds under `jit`, for each item of a batch under `vmap`, and of the reference."""
    small, large = (cases(*size) for size in _SIZES)
    rows = (
        [
            f"`{name}`",
            case.library * bool(case.reference),
            *_cells(kernel(name, case), case),
            *_cells(kernel(name, large[name]), large[name]),
        ]
        for name, case in small.items()
    )
    columns = ["Small", "batched", "reference", "Large", "batched", "reference"]
    floor = ["A bare call", "NumPy", *(cell for n, *_ in _SIZES for cell in _bare_call(n))]
    return markdown(["Kernel", "Reference", *columns], [floor, *rows])
