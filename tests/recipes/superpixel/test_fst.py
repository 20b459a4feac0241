"""FST from end to end, on made-up clips and on a real one."""

import jax
import numpy as np
import pytest
from ml_collections import FrozenConfigDict
from numpy.testing import assert_array_equal
from PIL import Image

from jaxvos import ops
from jaxvos.configs import fst
from jaxvos.errors import UsageError
from jaxvos.evaluation.metrics import jaccard
from jaxvos.io import FileVideo
from jaxvos.recipes.fst import Fst, fst_masks
from jaxvos.recipes.fst.motion import inside_map
from jaxvos.runner.frames import Frames
from jaxvos.runner.packing import pack, unpack


def settings(**changes):
    config = fst.get_config()
    config.spacetime.update(side=96, superpixels=150, window=8, overlap=3, cut_match=0.6)
    config.update(changes)
    return FrozenConfigDict(config)


def segment(clip):
    recipe = Fst(settings())
    summary, payload = unpack(pack(recipe.discover(clip, ())))
    (choice,) = recipe.select([summary], [()], keep_all=False)
    kept, masks, _ = recipe.segment(clip, payload, choice.plan)
    return [choice.subjects[i] for i in kept], np.array(list(masks))


def test_finds_a_disc_that_moves_against_a_pan(discs):
    clip = discs(14, speed=2)
    subjects, masks = segment(clip)
    assert [(subject.class_name, subject.score) for subject in subjects] == [("object", 1)]
    assert (
        min(jaccard(m == 1, truth == 1) for m, truth in zip(masks, clip.truth, strict=True)) > 0.8
    )


def test_keeps_an_object_through_a_pause(discs):
    clip = discs(8, speed=2)
    order = [0, 1, 2, 3, 3, 3, 4, 5]
    clip.images = [clip.images[t] for t in order]
    for mask, t in zip(fst_masks(clip, settings()), order, strict=True):
        assert jaccard(mask, clip.truth[t] == 1) > 0.8


def test_neither_motion_nor_the_location_prior_crosses_a_cut(discs):
    clip = discs(8, speed=2)
    # A still of another scene follows, with a like disc near the first one's place.
    clip.images[5:] = [np.roll(clip.images[5][::-1, ::-1], -32, 1)] * 3
    masks = np.array(list(fst_masks(clip, settings())))
    assert min(jaccard(masks[t], clip.truth[t] == 1) for t in range(5)) > 0.8
    assert not masks[5:].any()


@pytest.mark.parametrize(("length", "count"), [(6, 0), (1, 1)])
def test_a_pan_or_a_single_frame_has_no_object(discs, length, count):
    subjects, masks = segment(discs(length, count))
    assert not subjects
    assert_array_equal(masks, np.zeros((length, 64, 96)))


@pytest.mark.parametrize("size", [(1, 1), (3, 500), (501, 2)])
def test_blank_frames_of_any_shape_have_no_object(discs, size):
    clip = discs(3)
    clip.size, clip.images = size, [0 * image for image in clip.images]
    assert_array_equal(segment(clip)[1], np.zeros((3, *size[::-1])))


def test_scaling_the_flow_finds_an_object_too_slow_for_the_papers_constants():
    square = np.pad(np.ones((20, 20), bool), [(22, 22), (38, 38)])
    flow = np.float32(square[..., None] * [0.4, 0] + [1, 0])
    config = fst.get_config().motion
    assert jaccard(inside_map(flow, 1, config), square) > 0.7
    config.boundary_share = 0.0
    assert not inside_map(flow, 1, config).any()
    assert jaccard(inside_map(flow, 10, config), square) > 0.7


def test_refuses_classes():
    assert Fst(settings()).canonical("object") == "object"
    with pytest.raises(UsageError, match="no classes"):
        Fst(settings()).canonical("dog")


@pytest.mark.parametrize(
    ("name", "value"), [("rounds", 0), ("motion.boundary_share", 1.5), ("spacetime.edges", "all")]
)
def test_an_impossible_setting_is_named(name, value):
    config = fst.get_config()
    config.update_from_flattened_dict({name: value})
    with pytest.raises(UsageError, match=f"^config.{name} must be .+, not {value!r}$"):
        Fst(FrozenConfigDict(config))


def test_finds_the_bear_by_cuts_that_equal_pymaxflows(data_dir, monkeypatch):
    maxflow, min_cut, gaps = pytest.importorskip("maxflow"), ops.min_cut, []

    def checked_cut(energy, **options):
        cut = min_cut(energy, **options)
        unary, (first, second, weight) = jax.device_get(energy)
        graph, labels, real = maxflow.Graph[float](), np.asarray(cut.labels), weight > 0
        graph.add_grid_tedges(graph.add_nodes(len(labels)), unary[1], unary[0])
        graph.add_edges(first[real], second[real], weight[real], weight[real])
        paid = np.choose(labels, unary), weight[labels[first] != labels[second]]
        gaps.append(np.concatenate(paid).sum(dtype=float) - graph.maxflow())
        return cut

    monkeypatch.setattr(ops, "min_cut", checked_cut)
    root, config = data_dir / "davis16-train", fst.get_config()
    config.spacetime.window = 16
    clip = Frames(FileVideo(root / "videos/bear.mp4"))
    clip.times = clip.times[:16]
    scores = [
        jaccard(mask, np.array(Image.open(root / f"masks/bear/{t:05}.png")) > 0)
        for t, mask in enumerate(fst_masks(clip, config))
    ]
    assert np.mean(scores) > 0.8
    assert np.abs(gaps).max() < 1e-4
