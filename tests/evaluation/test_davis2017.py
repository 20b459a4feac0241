import itertools

import numpy as np
import pytest

from jaxvos.errors import UsageError
from jaxvos.evaluation import boundary_f, evaluate, jaccard
from jaxvos.io import write_mask


def score(root, **videos):
    for name, pair in videos.items():
        for folder, frames in zip("mt", pair, strict=True):
            for i, labels in enumerate(frames):
                write_mask(root / folder / name / f"{i:05d}.png", labels, objects=300)
    return evaluate(root / "m", root / "t", "davis2017")


def stripes(*ids):
    """A frame with ten columns for each id."""
    return np.kron(np.array([ids]), np.ones((6, 10), int))


def test_averages_over_objects_and_scores_every_frame(tmp_path):
    report = score(
        tmp_path,
        swapped=([stripes(2, 1, 3)] * 2, [stripes(1, 2, 0)] * 2),  # The extra object is free.
        late=([stripes(0, 0), stripes(1, 0)], [stripes(1, 0)] * 2),
    )
    assert report.videos == {"swapped": (1, 1), "late": (0.5, 0.5)}
    assert report.overall == pytest.approx((2.5 / 3, 2.5 / 3))


def test_an_object_that_the_truths_first_frame_lacks_counts_too(tmp_path):
    report = score(tmp_path, a=([stripes(1, 0)] * 2, [stripes(1, 0), stripes(1, 2)]))
    assert report.overall.j == (1 + 0.5) / 2


def test_void_is_not_scored(tmp_path):
    assert score(tmp_path, a=([stripes(1, 1, 0)], [stripes(1, 255, 0)])).overall == (1, 1)


def test_one_mask_serves_one_object_chosen_by_both_measures(tmp_path):
    report = score(tmp_path, a=([stripes(1, 1, 1, 0)], [stripes(1, 1, 2, 0)]))
    # Object 1 would give J = 2/3 and F = 0. Object 2 gives J = 1/3 and F = 2/3.
    assert report.overall == pytest.approx((1 / 3 / 2, 2 / 3 / 2))


@pytest.mark.parametrize("seed", range(5))
def test_equals_the_best_of_all_matchings(tmp_path, seed):
    rng = np.random.default_rng(seed)
    masks, truth = (np.kron(rng.integers(0, n, (3, 4, 5)), np.ones((6, 6), int)) for n in (5, 4))

    def mean(order):
        frames = list(zip(masks, truth, strict=True))
        pairs = [(m == i, t == k) for k, i in enumerate(order, 1) for m, t in frames]
        return np.mean([(jaccard(*pair), boundary_f(*pair)) for pair in pairs], axis=0)

    best = max(map(mean, itertools.permutations(range(1, 5), 3)), key=sum)
    assert score(tmp_path, a=(masks, truth)).overall == pytest.approx(best)


@pytest.mark.parametrize(
    ("mask", "truth", "message"),
    [
        (stripes(*range(22)), stripes(*[1] * 22), "allows 20 objects, not 21"),
        (stripes(1, 0), stripes(255, 0), "the truth has no object"),
    ],
)
def test_faults(tmp_path, mask, truth, message):
    with pytest.raises(UsageError, match=message):
        score(tmp_path, a=([mask], [truth]))
