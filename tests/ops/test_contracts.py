"""What every public kernel promises."""

import functools
import inspect

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from jaxvos import ops

N, H, W = 3, 4, 5
KERNELS = [name for name in ops.__all__ if not inspect.isclass(getattr(ops, name))]
STATIC = {"boxes_to_masks": {"shape": (H, W)}, "nearest_neighbours": {"k": 2}}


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
    return {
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
        "compose_flows": {"first": flow, "second": real(H, W, 2), "valid": pixels},
        "contrast_weights": {"image": image, "valid": pixels},
        "flow_gradient_norm": {"flow": flow},
        "greedy_select": choice | {"opening_cost": real(), "gain_ratio": real()},
        "l2_normalise": {"features": vectors},
        "labelling_energy": {"energy": energy, "labels": rng.integers(0, N, (2, H, W))},
        "mask_iou": {"a": masks, "b": real(N, H, W)},
        "mask_motion_score": {"masks": masks, "motion": real(H, W), "valid": valid},
        "masks_to_boxes": {"masks": masks > 0.9},
        "mean_field_marginals": {"energy": energy, "label_valid": valid},
        "min_cut": {"energy": ops.PottsEnergy(4 * real(2, 2, H, W), energy.spatial)},
        "min_max_scale": {"values": real(N), "valid": valid},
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
        "rescore": {"scores": real(N), "confidence": real(N), "valid": valid},
        "selection_objective": choice | {"selected": real(N) < 0.7},
        "shape_consistency": {"ious": real(N), "valid": valid},
        "similarity_matrix": search,
        "temporal_edges": {"flow": flow, "weight": real(H, W), "valid": pixels},
        "temporal_unary": {"marginals": masks, "edges": edges},
        "tracklet_features": {"features": vectors, "valid": valid},
        "warp": {"image": image, "flow": flow, "valid": pixels},
    }[name]


def kernel(name):
    return functools.partial(getattr(ops, name), **STATIC.get(name, {}))


@pytest.mark.parametrize("name", KERNELS)
def test_jit_and_vmap_agree_with_plain_calls(name):
    def stack(*leaves):
        return np.stack(leaves)

    examples = [arguments(name, seed) for seed in range(2)]
    expected = jax.tree.map(stack, *(kernel(name)(**example) for example in examples))
    batch = jax.tree.map(stack, *examples)
    traced = jax.jit(jax.vmap(kernel(name))).trace(**batch)
    assert "callback" not in str(traced.jaxpr)
    result = traced.lower().compile()(**batch)
    for got, wanted in zip(jax.tree.leaves(result), jax.tree.leaves(expected), strict=True):
        assert_allclose(got, wanted, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("name", KERNELS)
def test_empty_and_invalid_input_gives_finite_values_and_gradients(name):
    def total(inputs):
        return sum(jnp.sum(x, dtype=float) for x in jax.tree.leaves(kernel(name)(**inputs)))

    evaluate = jax.jit(jax.value_and_grad(total, allow_int=True))
    usual = arguments(name, 0)
    masks = {key for key in usual if key.endswith("valid")}
    for cleared in (masks, usual.keys() - masks - {"scale"}, usual.keys() - {"scale"}):
        inputs = usual | {key: jax.tree.map(np.zeros_like, usual[key]) for key in cleared}
        for x in jax.tree.leaves(evaluate(inputs)):
            assert x.dtype == jax.dtypes.float0 or np.isfinite(x).all()


@pytest.mark.parametrize("name", KERNELS)
def test_a_wrong_shape_is_named(name):
    usual = arguments(name, 0)
    for key, value in usual.items():
        if isinstance(value, np.ndarray) and value.ndim and key not in ("values", "weight"):
            with pytest.raises(ValueError, match=f"^{key} must have shape"):
                jax.eval_shape(kernel(name), **usual | {key: value.flat[0]})
