import math

import numpy as np
import pytest

from jaxvos.evaluation import boundary_f, jaccard


def naive_boundary(mask):
    height, width = mask.shape
    return [
        (y, x)
        for y in range(height)
        for x in range(width)
        if any(
            v < height and u < width and mask[v][u] != mask[y][x]
            for v, u in ((y, x + 1), (y + 1, x), (y + 1, x + 1))
        )
    ]


def naive_f(mask, truth):
    radius = math.ceil(0.008 * math.hypot(*mask.shape))
    a, b = np.array(naive_boundary(mask)), np.array(naive_boundary(truth))
    near = np.linalg.norm(a[:, None] - b[None], axis=2) <= radius
    precision, recall = near.any(axis=1).mean(), near.any(axis=0).mean()
    return 2 * precision * recall / (precision + recall) if near.any() else 0


@pytest.mark.parametrize("seed", range(12))
def test_f_agrees_with_the_definition(seed):
    rng = np.random.default_rng(seed)
    shape = [(30, 40), (50, 140), (300, 24)][seed % 3]
    y, x = np.indices(shape)
    centres = rng.uniform(0, shape, (2, 2))

    def disks():
        moved = centres + rng.normal(0, 2, (2, 2))
        return np.any([np.hypot(y - v, x - u) < rng.uniform(8, 13) for v, u in moved], axis=0)

    mask, truth = disks(), disks()
    assert boundary_f(mask, truth) == pytest.approx(naive_f(mask, truth))


@pytest.mark.parametrize("measure", [jaccard, boundary_f])
def test_extremes(measure):
    empty, left, right = np.zeros((3, 20, 20), bool)
    left[:3, :3] = right[-3:, -3:] = True
    assert measure(empty, empty) == measure(left, left) == measure(~empty, ~empty) == 1
    assert measure(empty, left) == measure(left, empty) == measure(left, right) == 0
