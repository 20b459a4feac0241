"""What every public kernel promises."""

import functools
import inspect
import re
import typing

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jaxtyping import Shaped, jaxtyped
from numpy.testing import assert_allclose

from jaxvos import ops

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
MASKED = [name for name in KERNELS if "valid" in str(inspect.signature(getattr(ops, name)))]
NARROW = [np.int8, np.uint8, np.int16, np.float16, jnp.bfloat16]
# What leaves an entry of these arguments out. Elsewhere a mask of what is valid does.
ABSENT = dict.fromkeys(["affinity", "boundaries", "client_weights", "gain_ratio", "mask"], 0)
ABSENT |= dict.fromkeys(["distance", "opening_cost", "thresholds"], np.inf)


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


def is_jitted(name):
    return hasattr(getattr(ops, name), "lower")


@functools.cache
def compiled(name):
    return kernel(name) if is_jitted(name) else jax.jit(kernel(name))


def results_of(name, inputs):
    return [np.asarray(x) for x in jax.tree.leaves(compiled(name)(**inputs))]


@functools.partial(jax.jit, static_argnames="name")
def gradients(name, inputs):
    def total(inputs):
        results = jax.tree.leaves(kernel(name)(**inputs))
        # Entries count unequally, since the plain sum of a distribution is constant.
        return sum(jnp.cumsum(x.real, dtype=float).sum() for x in results)

    leaves = jax.tree.leaves(jax.grad(total, allow_int=True)(inputs))
    return [x for x in leaves if x.dtype != jax.dtypes.float0]


@pytest.mark.parametrize("name", KERNELS)
def test_vmap_agrees_with_single_calls(name):
    def stack(*leaves):
        return np.stack(leaves)

    examples = [arguments(name, seed) for seed in range(2)]
    expected = jax.tree.map(stack, *(compiled(name)(**example) for example in examples))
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
        results = results_of(name, inputs)
        if name == "distance_transform":  # An empty mask is infinitely far away.
            results = [np.exp(-x) for x in results]
        assert all(np.isfinite(x).all() for x in results + gradients(name, inputs))


@pytest.mark.parametrize("name", KERNELS)
def test_a_gradient_flows_unless_the_table_says_otherwise(name):
    assert any(x.any() for x in gradients(name, arguments(name, 0))) != (name in NO_GRADIENT)


def masks_over(name, inputs, key):
    """The masks of `inputs` that say which entries of one argument count."""
    if (name, key) in [("warp", "image"), ("compose_flows", "second")]:
        return []
    own = {"queries": "query_valid", "keys": "key_valid"}.get(key, "valid")
    shape = np.shape(jax.tree.leaves(inputs[key])[0])
    return [k for k, x in inputs.items() if k.endswith(own) and shape[: x.ndim] == x.shape]


@pytest.mark.parametrize("name", KERNELS)
def test_narrow_types_give_what_their_values_give_in_32_bits(name):
    rng, usual = np.random.default_rng(list(name.encode())), arguments(name, 0)

    def narrow(x, turn):
        if x.dtype.kind == "i":
            return x.astype(NARROW[turn % 3])
        if x.dtype.kind != "f":
            return x
        # Values fill the type's range, so any sum or product of them would overflow or round.
        top = (127, 255, 30000, 60000, 1000)[turn]
        return np.asarray(np.abs(x) * (top / max(np.abs(x).max(), 1))).astype(NARROW[turn])

    def widen(x, like):
        return x.astype(like.dtype)

    # One mix of types is run. For each type, the trace shows that the rest is the same program.
    small = jax.tree.map(lambda x: narrow(x, rng.integers(len(NARROW))), usual)
    if not is_jitted(name):
        expected = results_of(name, jax.tree.map(widen, small, usual))
        for got, wanted in zip(results_of(name, small), expected, strict=True):
            assert_allclose(got, wanted, rtol=1e-5, strict=True)
    plain = getattr(ops, name).__wrapped__ if is_jitted(name) else getattr(ops, name)
    for turn in range(len(NARROW)):
        small = jax.tree.map(functools.partial(narrow, turn=turn), usual)
        jaxpr = jax.make_jaxpr(functools.partial(plain, **STATIC.get(name, {})))(**small).jaxpr
        made = [x.aval.dtype for step in jaxpr.eqns for x in step.outvars]
        assert not [dtype for dtype in made if dtype in NARROW]


@pytest.mark.parametrize("name", KERNELS)
def test_a_nan_is_passed_on_or_left_out_or_reported(name):
    rng = np.random.default_rng(list(name.encode()))
    for seed in (0, 1, 2):
        usual = arguments(name, seed)
        clean = results_of(name, usual)
        for path, leaf in jax.tree.leaves_with_path(usual):
            if leaf.dtype.kind not in "fc":
                continue
            key, at = path[0].key, tuple(rng.integers(leaf.shape)) if leaf.ndim else ()

            def put(inputs, old, at, value):
                new = np.array(old)
                new[at] = value
                return jax.tree.map(lambda x: new if x is old else x, inputs)

            spoilt, without = put(usual, leaf, at, np.nan), usual
            if key in ABSENT:
                without = put(usual, leaf, at, ABSENT[key])
            elif name == "colour_histograms":
                without = put(usual, usual["regions"], at[:2], -1)
            elif key != "energy":
                for mask in masks_over(name, usual, key):
                    without = usual | put(
                        {mask: usual[mask]}, usual[mask], at[: usual[mask].ndim], 0
                    )
            result = compiled(name)(**spoilt)
            if not getattr(result, "converged", True):
                continue
            triples = zip(results_of(name, spoilt), clean, results_of(name, without), strict=True)
            for got, unchanged, left_out in triples:
                right = np.isnan(got) | np.isclose(got, left_out)
                if name == "compose_flows":
                    right = (right.T | ~np.asarray(result.inside).T).T
                # Flow that is left out makes no boundary.
                right |= (got == 0) & (name == "motion_boundaries")
                assert right.all() or (np.isnan(got) | (got == unchanged)).all(), (path, at)


@pytest.mark.parametrize("junk", [np.nan, np.inf, -1e30])
@pytest.mark.parametrize("name", MASKED)
def test_what_is_invalid_never_matters(name, junk):
    usual = arguments(name, 1)
    filled = jax.tree.map(np.copy, usual)
    for key in usual:
        values = jax.tree.leaves(filled[key])[0]
        for mask in masks_over(name, usual, key) if values.dtype.kind == "f" else []:
            values[~usual[mask]] = junk
    np.testing.assert_equal(results_of(name, filled), results_of(name, usual))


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
    hints = typing.get_type_hints(inspect.unwrap(getattr(ops, name)))
    with jaxtyped("context"):
        for key, value in values.items():
            if hasattr(value, "shape"):
                options = typing.get_args(hints[key]) or [hints[key]]
                shapes = [Shaped[typing.Any, x.dim_str] for x in options if hasattr(x, "dim_str")]
                assert isinstance(value, tuple(shapes)), key


@pytest.mark.parametrize("name", KERNELS)
def test_the_docstring_has_an_example(name):
    assert re.search(rf">>> .*\b{name}\(", getattr(ops, name).__doc__)
