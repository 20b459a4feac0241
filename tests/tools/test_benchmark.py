import cv2
import jax
import numpy as np
import pytest
import skimage.data

from jaxvos import ops
from jaxvos.io import write_mask
from tools.benchmark import kernels, pipeline, solvers
from tools.benchmark.peer import Peer, Target


def test_the_peer_masks_a_target_from_its_first_frame_on():
    frames = np.stack([cv2.resize(skimage.data.astronaut(), (320, 256))] * 3)
    masks = np.stack(list(Peer("float32", 256).segment(frames, [Target(1, (12, 8, 230, 255))])))
    assert masks[:, 64, 140].tolist() == [0, 1, 1]  # Her face.
    assert not masks[:, :128, 240:].any()


def test_the_table_gives_speed_as_a_multiple_of_the_peers(tmp_path):
    for run, columns in {"truth": 8, "ours/masks": 6, "peer/masks": 4}.items():
        for frame in range(3):
            mask = np.tile(np.arange(16) < columns, (16, 1))
            write_mask(tmp_path / f"{run}/a/{frame}.png", mask, objects=1)
    ours, peer = (
        pipeline.score(pipeline.Timing(*timing), tmp_path / "truth")
        for timing in (
            ("default", tmp_path / "ours", 600, 100, 1.5e9),
            ("peer, 512², float32", tmp_path / "peer", 3, 12, 3e9),
        )
    )
    *_, first, second = pipeline.table([ours], [peer]).splitlines()
    assert first.startswith("| default | 600 | 100 | 6.00 | 24.00 | 1.50 | 0.750 |")
    assert second.startswith("| peer, 512², float32 | 3 | 12 | 0.25 | 1.00 | 3.00 | 0.500 |")


@pytest.fixture(scope="module")
def cases():
    return kernels.cases(40, 30, 44)


def test_every_kernel_is_timed(cases):
    functions = {name for name in ops.__all__ if name.islower()}
    assert functions - cases.keys() == {"greedy_select", "min_cut"}  # Those are in `solvers`.


def test_each_reference_computes_what_its_kernel_does(cases):
    for name, case in cases.items():
        if case.reference:
            ours = jax.tree.leaves(jax.jit(kernels.kernel(name, case))(**case.arrays))
            # OpenCV may round the place that it samples to 1/32 of a pixel.
            slack = {"warp": 8, "compose_flows": 0.05}.get(name, 1e-4)
            for got, wanted in zip(ours, jax.tree.leaves(case.reference()), strict=False):
                np.testing.assert_allclose(got, wanted, 1e-3, slack, err_msg=name)


def test_pymaxflow_is_given_the_same_grid(cases):
    energy = cases["labelling_energy"].arrays["energy"]
    energy = energy._replace(unary=5 * energy.unary)
    labels = solvers.by_pymaxflow(energy)
    assert 0 < labels.mean() < 1
    np.testing.assert_array_equal(ops.min_cut(energy).labels, labels)
