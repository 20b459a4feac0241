import numpy as np
import pytest

from jaxvos.errors import VideoError
from jaxvos.recipes.wang2017.classifier import proposal_crops, warped_crop
from jaxvos.recipes.wang2017.proposals import Proposals, click_uncovered, distinct, on_canvas
from jaxvos.recipes.wang2017.regions import Region, pooled, regenerate
from jaxvos.recipes.wang2017.scoring import best_scored


def rectangle(x0, y0, x1, y1):
    mask = np.zeros((96, 96), bool)
    mask[y0:y1, x0:x1] = True
    return mask


@pytest.mark.parametrize(("sure", "sky_clicks"), [(0.8, 1), (0.95, 8)])
def test_a_sure_mask_spares_the_clicks_within_it(settings, sure, sky_clicks):
    sky, ground = rectangle(0, 0, 96, 48), rectangle(0, 48, 96, 96)

    def click(points):
        is_sky = points[:, 1, None] < 192
        masks = np.where(is_sky[..., None, None], sky, ground)
        return masks - 0.5, np.where(is_sky, 0.9, 0.7)

    points = np.array([(x, y) for x in range(48, 384, 96) for y in range(48, 384, 96)], float)
    config = settings({"proposals.side": 384, "proposals.batch": 1, "proposals.sure": sure})
    logits, iou = click_uncovered(click, points, config.proposals)
    assert sorted(iou) == [0.7] * 8 + [0.9] * sky_clicks
    np.testing.assert_array_equal(logits[:, 0, 0] > 0, iou == 0.9)


def test_near_copies_yield_to_the_surer_mask():
    masks = np.stack([rectangle(0, 0, 10, 10), rectangle(0, 0, 10, 9), rectangle(0, 0, 10, 5)])
    assert distinct(masks, np.array([0.5, 0.9, 0.7]), 0.8) == [1, 2]


def test_scores_add_objectness_and_motion_and_discount_the_rim(settings):
    masks = [rectangle(10, 10, 20, 20), rectangle(40, 40, 60, 60), rectangle(0, 80, 96, 96)]
    proposals = Proposals(np.stack(masks), np.array([1.0, 0.5, 1.0]))
    config = settings({"scoring.limit": 2, "scoring.spare": 0}).scoring
    kept, scores = best_scored(proposals, masks[1], config)
    np.testing.assert_array_equal(kept, [masks[1], masks[0]])
    np.testing.assert_allclose(scores, [1, 1 / 1.5])


def test_ripples_do_not_crowd_out_a_still_object(settings):
    ripples = [rectangle(10, y, 90, y + 8) for y in (50, 60, 70)]
    speck, still = rectangle(5, 5, 8, 8), rectangle(30, 10, 60, 40)
    proposals = Proposals(np.stack([*ripples, speck, still]), np.array([0.5, 0.4, 0.3, 1, 0.9]))
    config = settings({"scoring.limit": 2, "scoring.spare": 1}).scoring
    kept, _ = best_scored(proposals, np.any(ripples, 0), config)
    np.testing.assert_array_equal(kept, [*ripples[:2], still])


@pytest.mark.parametrize("isolate", [True, False])
def test_an_object_vanishes_from_the_isolated_crop_of_its_surroundings(settings, isolate):
    bird = rectangle(40, 40, 60, 60)
    image = np.where(bird[..., None], [250, 0, 0], [0, 0, 90]).astype(np.uint8)
    config = settings({"classifier.isolate": isolate}).classifier
    crops = np.stack(list(proposal_crops(image, np.stack([bird, ~bird]), config)))
    assert crops[..., 0].any((1, 2)).tolist() == [True, not isolate]
    assert crops[0, 0, 0].tolist() == [0, 0, 90]


def test_a_crop_is_the_grown_box_within_the_image():
    image = np.stack(np.meshgrid(np.arange(200), np.arange(100), 0), -1)[:, :, 0].astype(np.uint8)
    boxes = np.array([[0.25, 0.3, 0.5, 0.6], [0, 0, 1, 0.05]])
    crops = np.stack([warped_crop(image, box, 10, 224) for box in boxes])
    assert crops.shape == (2, 224, 224, 3)
    assert crops[:, 0, 0, :2].tolist() == [[40, 20], [0, 0]]
    assert crops[:, -1, -1, :2].tolist() == [[109, 69], [199, 14]]


def test_the_heaviest_region_pools_to_one(settings):
    plain, squared = (settings({"regions.power": power}).regions for power in (1.0, 2.0))
    masks = rectangle(0, 0, 20, 20), rectangle(10, 0, 30, 20), rectangle(25, 0, 40, 20)
    regions = [Region.of(0, *pair) for pair in zip(masks, [0.4, 0.2, 0.1], strict=True)]
    row = pooled(regions, plain)[5, [5, 15, 22, 27, 35, 50]]
    np.testing.assert_allclose(row, [1, 1, 0.5, 0.75, 0.25, 0], atol=1e-6)
    assert pooled(regions, squared)[5, 22] == pytest.approx(0.25)
    assert not pooled([Region.of(0, masks[0], 0.0)], plain).any()


def test_rising_thresholds_part_two_objects_that_a_weak_proposal_joins(settings):
    left, right, both = rectangle(0, 0, 20, 20), rectangle(40, 0, 50, 20), rectangle(0, 0, 50, 20)
    speck = rectangle(90, 90, 92, 92)
    pairs = (left, 0.5), (right, 0.5), (both, 0.2), (speck, 0.5)
    config = settings({"regions.thresholds": (0.1, 0.7), "regions.power": 2.0}).regions
    new = regenerate([Region.of(7, *pair) for pair in pairs], config)
    np.testing.assert_array_equal([region.mask.array() for region in new], [both, left, right])
    np.testing.assert_allclose([r.confidence for r in new], [0.5 * 0.664**0.5, 0.5, 0.5], rtol=1e-4)
    np.testing.assert_allclose(new[2].box * 96, [40, 0, 50, 20])
    assert {region.frame for region in new} == {7}


def test_proposals_of_any_size_reach_the_canvas_and_empty_ones_go():
    masks = np.stack([np.zeros((48, 32)), rectangle(0, 0, 48, 96)[::2, ::3]])
    found = on_canvas((masks, [0.3, 0.5]), 96)
    np.testing.assert_array_equal(found.masks, [rectangle(0, 0, 48, 96)])
    assert found.objectness.tolist() == [0.5]
    assert not len(on_canvas(([], []), 96).masks)


@pytest.mark.parametrize(
    ("shape", "objectness"),
    [((2, 8, 8), [1]), ((1, 8), [1]), ((1, 0, 8), [1]), ((1, 8, 8), [np.nan]), ((1, 8, 8), [-1])],
)
def test_malformed_proposals_are_refused(shape, objectness):
    with pytest.raises(VideoError, match="objectness"):
        on_canvas((np.ones(shape), objectness), 96)
