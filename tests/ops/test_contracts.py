"""What every public kernel promises."""

import functools
import inspect
import re
import typing

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from jaxvos import ops
from jaxvos.ops._shapes import check_shapes

N, H, W = 3, 4, 5
KERNELS = [name for name in ops.__all__ if not inspect.isclass(getattr(ops, name))]
TRACKER = ops.SrdcfConfig(cells=4, cell=2, channels=2)
STATIC = {
    "boxes_to_masks": {"shape": (H, W)},
    "colour_histograms": {"count": N, "bins": 2},
    "fit_mixture": {"components": 2},
    "level_regions": {"count": 2},
    "nearest_neighbours": {"k": 2},
    "srdcf_init": {"config": TRACKER},
    "srdcf_step": {"config": TRACKER},
}
# These are constants to `jax.grad`. Every other kernel has a gradient.
NO_GRADIENT = {
    "alpha_expansion": "gives labels",
    "colour_histograms": "counts pixels",
    "connected_components": "gives labels",
    "distance_transform": "takes a binary mask",
    "fit_svm": "is a solver with no fixed number of steps",
    "greedy_select": "gives picks",
    "inside_votes": "counts rays",
    "masks_to_boxes": "takes binary masks",
    "mean_shift": "gives labels",
    "min_cut": "gives labels",
    "relative_depth": "takes a binary mask",
    "srdcf_init": "is a tracker",
    "srdcf_step": "is a tracker",
}
# These hold divisors, which may not be 0.
NEVER_EMPTY = {"mixture", "ridge", "scale"}


pytestmark = pytest.mark.usefixtures("quick_compiles")


def arguments(name, seed):
    rng = np.random.default_rng(seed)

    def real(*shape):
        return rng.random(shape, np.float32)

    boxes, others = np.sort(4 * real(2, N, 4))
    masks, flow, image, vectors = real(N, H, W), real(H, W, 2), real(H, W, 3), real(N, 6)
    valid, pixels = np.arange(N) != seed, real(H, W) < 0.8
    edges = ops.TemporalEdges(rng.integers(0, H * W, (H, W)), real(H, W))
    energy = ops.PottsEnergy(
        real(N, 2, H, W),
        ops.SpatialEdges(real(2, H, W - 1), real(2, H - 1, W)),
        jax.tree.map(lambda x: x[None], edges),
    )
    search = {"queries": vectors, "keys": real(N, 6), "query_valid": valid, "key_valid": valid}
    choice = {"affinity": vectors, "client_weights": real(6), "candidate_valid": valid}
    links = ops.Links(*rng.integers(0, 6, (2, N - 1, 8)), real(N - 1, 8))
    mixture = ops.Mixture(valid / np.float32(2), real(N, 6), (1 + real(N, 1, 6)) * np.eye(6))
    target = {"image": 255 * real(24, 32, 3), "box": np.float32([8, 6, 20, 16]) + real(4)}
    if name == "srdcf_step":
        target["state"] = kernel("srdcf_init")(image=target["image"], box=target.pop("box"))
    return {
        "accumulate_location": {
            "evidence": vectors,
            "links": links,
            "rate": real(),
            "trust": real(N, 6),
        },
        "alpha_expansion": {
            "energy": energy,
            "initial": rng.integers(0, N, (2, H, W)),
            "label_valid": valid,
        },
        "boundary_motion": {"masks": masks > 0.5, "flow": real(N, H, W, 2), "valid": valid},
        "box_area": {"boxes": boxes},
        "box_containment": {"a": boxes, "b": others},
        "box_intersection": {"a": boxes, "b": others},
        "box_iou": {"a": boxes, "b": others},
        "boxes_to_masks": {"boxes": boxes},
        "colour_histograms": {"image": 255 * image, "regions": rng.integers(-1, N, (H, W))},
        "compose_flows": {"first": flow, "second": real(H, W, 2), "valid": pixels},
        "connected_components": {"mask": masks[0].round(), "valid": pixels},
        "contrast_weights": {"image": image, "valid": pixels},
        "dilation_radius": {"distance": np.floor(4 * real(H, W)), "growth": 2 + real()},
        "distance_transform": {"mask": masks[0].round()},
        "fit_mixture": {"points": 9 * real(20, 2), "weights": real(20), "ridge": 1 + real()},
        "fit_svm": {"features": vectors, "positive": real(N) < 0.5, "cost": real(), "valid": valid},
        "flow_gradient_norm": {"flow": flow},
        "greedy_select": choice | {"opening_cost": real(), "gain_ratio": real()},
        "inside_votes": {"boundaries": masks[0].round()},
        "l2_normalise": {"features": vectors},
        "labelling_energy": {"energy": energy, "labels": rng.integers(0, N, (2, H, W))},
        "level_regions": {"confidence": masks[0], "thresholds": real(N), "valid": pixels},
        "mask_iou": {"a": masks, "b": real(N, H, W)},
        "mask_motion_score": {"masks": masks, "motion": real(H, W), "valid": valid},
        "masks_to_boxes": {"masks": masks > 0.9},
        "mean_field_marginals": {"energy": energy, "label_valid": valid},
        "mean_shift": {"points": vectors, "bandwidth": 1 + real(), "valid": valid},
        "min_cut": {"energy": ops.PottsEnergy(4 * real(2, 2, H, W), energy.spatial)},
        "min_max_scale": {"values": real(H), "valid": np.arange(H) != seed},
        "mixture_log_density": {"mixture": mixture, "points": vectors},
        "motion_boundaries": {"flow": 4 * flow - 2},
        "motion_score": {"total": real(N), "area": real(N)},
        "nearest_neighbours": search | {"query_groups": np.arange(N), "key_groups": np.arange(N)},
        "objectness": {"masks": masks, "probability": real(N, H, W), "valid": valid},
        "photometric_confidence": {
            "image": image,
            "warped": real(H, W, 3),
            "scale": 1 + real(),
            "valid": pixels,
        },
        "pool_features": {"masks": masks, "features": image, "valid": valid},
        "pool_masks": {"masks": masks, "weights": real(N, H, W), "valid": valid},
        "proposal_scores": {"appearance": real(N), "motion": real(N), "valid": valid},
        "relative_depth": {"mask": masks[0].round()},
        "rescore": {"scores": real(N), "confidence": real(N), "valid": valid},
        "selection_objective": choice | {"selected": real(N) < 0.7},
        "shape_consistency": {"ious": real(N), "valid": valid},
        "similarity_matrix": search,
        "srdcf_init": target,
        "srdcf_step": target,
        "temporal_edges": {"flow": flow, "weight": real(H, W), "valid": pixels},
        "temporal_unary": {"marginals": masks, "edges": edges},
        "tracklet_features": {"features": vectors, "valid": valid},
        "warp": {"image": image, "flow": flow, "valid": pixels},
    }[name]


def kernel(name):
    return functools.partial(getattr(ops, name), **STATIC.get(name, {}))


@functools.partial(jax.jit, static_argnames="name")
def gradients(name, inputs):
    def total(inputs):
        results = jax.tree.leaves(kernel(name)(**inputs))
        # Entries count unequally, since the plain sum of a distribution is constant.
        return sum(jnp.cumsum(x.real, dtype=float).sum() for x in results)

    leaves = jax.tree.leaves(jax.grad(total, allow_int=True)(inputs))
    return [x for x in leaves if x.dtype != jax.dtypes.float0]


@pytest.mark.parametrize("name", KERNELS)
def test_jit_and_vmap_agree_with_plain_calls(name):
    def stack(*leaves):
        return np.stack(leaves)

    examples = [arguments(name, seed) for seed in range(2)]
    expected = jax.tree.map(stack, *(kernel(name)(**example) for example in examples))
    batch = jax.tree.map(stack, *examples)
    traced = jax.jit(jax.vmap(kernel(name))).trace(**batch)
    assert "callback" not in str(traced.jaxpr)
    lowered = traced.lower()
    assert all("HIGHEST" in line for line in lowered.as_text().split("\n") if ".dot_" in line)
    result = lowered.compile()(**batch)
    for got, wanted in zip(jax.tree.leaves(result), jax.tree.leaves(expected), strict=True):
        assert_allclose(got, wanted, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("name", KERNELS)
def test_empty_and_invalid_input_gives_finite_values_and_gradients(name):
    usual = arguments(name, 0)
    masks = {key for key in usual if key.endswith("valid")}
    for cleared in (masks, usual.keys() - masks - NEVER_EMPTY, usual.keys() - NEVER_EMPTY):
        inputs = usual | {key: jax.tree.map(np.zeros_like, usual[key]) for key in cleared}
        results = jax.tree.leaves(kernel(name)(**inputs))
        if name == "distance_transform":  # An empty mask is infinitely far away.
            results = [np.exp(-x) for x in results]
        assert all(np.isfinite(x).all() for x in results + gradients(name, inputs))


@pytest.mark.parametrize("name", KERNELS)
def test_a_gradient_flows_unless_the_table_says_otherwise(name):
    assert any(x.any() for x in gradients(name, arguments(name, 0))) != (name in NO_GRADIENT)


@pytest.mark.parametrize("name", KERNELS)
def test_a_wrong_shape_is_named(name):
    usual = arguments(name, 0)
    for key, value in usual.items():
        if isinstance(value, np.ndarray) and value.ndim and key not in ("values", "weight"):
            with pytest.raises(ValueError, match=f"^{key} must have shape"):
                jax.eval_shape(kernel(name), **usual | {key: value.flat[0]})


@pytest.mark.parametrize("name", KERNELS)
def test_a_wrong_dtype_is_named(name):
    usual = arguments(name, 0)
    for key, value in usual.items():
        if isinstance(value, np.ndarray):
            wrong = np.float32 if value.dtype.kind in "bi" and key != "masks" else np.complex64
            with pytest.raises(TypeError, match=f"^{key} must hold"):
                jax.eval_shape(kernel(name), **usual | {key: value.astype(wrong)})


@pytest.mark.parametrize("name", KERNELS)
def test_every_array_has_its_true_shape_in_its_annotation(name):
    values = arguments(name, 0)
    values["return"] = jax.eval_shape(kernel(name), **values)
    hints = typing.get_type_hints(inspect.unwrap(getattr(ops, name)), include_extras=True)
    arrays = {key: value for key, value in values.items() if hasattr(value, "shape")}
    check_shapes(**{key: (value, hints[key].__metadata__[0]) for key, value in arrays.items()})


@pytest.mark.parametrize("name", KERNELS)
def test_the_docstring_has_an_example(name):
    assert re.search(rf">>> .*\b{name}\(", getattr(ops, name).__doc__)
