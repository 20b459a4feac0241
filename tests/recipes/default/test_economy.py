"""The work that the recipe leaves out, and what must not suffer from it."""

import threading

import cv2
import numpy as np
import pytest

import jaxvos
from jaxvos import configs
from jaxvos.errors import UsageError
from jaxvos.evaluation import jaccard
from jaxvos.recipes.default import Default
from jaxvos.recipes.default.examining import examine
from jaxvos.recipes.default.naming import Namer
from jaxvos.vision.flow import dense_flow
from tests.fakes import results_in
from tests.recipes.default.blobs import SMALL, Blobs, scene
from tests.recipes.default.tracklets import Axes, picture, tracklet


def segment(video, recipe, **options):
    return jaxvos.segment(video, recipe=recipe, progress=False, **options)["video"]


def overlaps(result, video):
    return np.array([*map(jaccard, np.asarray(result.masks) > 0, video[..., 0] > 200)])


def pausing(frames):
    """A blob walks for a second, stands for so many frames, and walks on."""
    walk = scene(48, (range(48), (40, 40)))
    return np.concatenate([walk[:24], walk[[24] * frames], walk[24:]])


def test_an_object_that_stands_still_stays_masked_and_costs_no_network_and_no_flow():
    def work(video):
        flows = []
        recipe = Blobs(flow=lambda *pair: flows.append(0) or dense_flow(*pair))
        result = segment(video, recipe)
        assert len(result.objects) == 1
        assert overlaps(result, video).min() > 0.85
        return sorted(recipe.calls), len(flows)

    assert work(pausing(240)) == work(pausing(48))


def test_an_object_that_the_detector_has_lost_stays_masked_while_nothing_changes():
    class Forgetful(Blobs):
        def _find(self, image):
            return super()._find(image * (self.calls.count("detect") < 3))

    video = pausing(240)[:-24]
    assert overlaps(segment(video, Forgetful()), video).min() > 0.85


def test_a_run_that_is_interrupted_in_a_pause_ends_as_one_that_was_not(tmp_path, eager):
    noise = np.random.default_rng(0).integers(0, 4, (108, 128, 192, 1), np.uint8)
    video = np.maximum(pausing(60), 4) - noise
    segment(video, Blobs(), out=tmp_path / "fresh")
    for _ in range(60):
        try:
            segment(video, Blobs(fuse=3), out=tmp_path / "out")
            break
        except KeyboardInterrupt:
            pass
    assert results_in(tmp_path / "out") == results_in(tmp_path / "fresh")


def test_the_detector_skips_samples_of_a_steady_object_and_its_tracklet_has_them_all():
    def discover(patience):
        recipe = Blobs(config=configs.load("default", SMALL | {"scan.patience": patience}))
        clip = jaxvos.open_clip(scene(73, (range(73), (20, 40))))
        (found,), _ = recipe.discover(clip, ())
        return found, recipe.calls.count("detect")

    (sparse, few), (dense, many) = discover("0.4"), discover("0")
    assert few < many == 13
    np.testing.assert_array_equal(sparse.frames, dense.frames)
    np.testing.assert_allclose(sparse.boxes, dense.boxes, atol=1e-6)


def test_a_shape_that_changes_gets_more_keyframes_than_one_that_does_not():
    def run(turn):
        video = scene(25)
        for t, image in enumerate(video):
            cv2.ellipse(image, (80 + t, 64), (40, 10), turn * t, 0, 360, (255, 255, 255), -1)
        recipe = Blobs()
        assert overlaps(segment(video, recipe), video).mean() > 0.8
        return recipe.calls.count("encode")

    assert run(14) > 2 * run(0)


def test_results_do_not_depend_on_the_number_of_workers(tmp_path):
    videos = {f"v{i}": scene(10 + 3 * i, (range(10), (20 * i, 40))) for i in range(4)}
    for workers in 1, 3:
        out = tmp_path / str(workers)
        jaxvos.segment(videos, recipe=Blobs(), workers=workers, out=out, progress=False)
    assert results_in(tmp_path / "1") == results_in(tmp_path / "3")


@pytest.mark.parametrize("workers", [0, -1, 1.5])
def test_a_wrong_number_of_workers_is_refused(workers):
    with pytest.raises(UsageError, match="workers must be"):
        segment(scene(2), Blobs(), workers=workers)


@pytest.mark.parametrize("start", [25, 31, 37])
def test_a_brief_visit_beside_a_steady_subject_wakes_the_detector(start):
    video = scene(72, (range(start, start + 13), (130, 90)))
    for t, image in enumerate(video):
        image[10:42, 10 + t // 4 : 42 + t // 4] = 255
    assert len(segment(video, Blobs(), keep="all").objects) == 2


def test_an_accelerators_detector_gets_batches_of_changed_frames_and_finds_the_same(monkeypatch):
    def discover(size):
        monkeypatch.setattr("jaxvos.recipes.default.scan.batch_sizes", lambda: (1, size))
        blobs, batches = Blobs(), []

        def detector(images):
            batches.append(len(images))
            return [*map(blobs._find, images)]

        recipe = Default(configs.load("default", SMALL), detector=detector, vocabulary=blobs)
        (found,), timeline = recipe.discover(jaxvos.open_clip(pausing(240)), ())
        return (found.frames, found.boxes, timeline.is_skipped), batches

    (alone, singles), (together, batches) = discover(1), discover(16)
    np.testing.assert_equal(together, alone)
    assert len(batches) < len(singles)
    assert sum(batches) < 16  # Of 49 samples.


@pytest.mark.parametrize(("carrier", "seen"), [("bus", [0]), ("grass", [0, 1])])
def test_a_passenger_is_described_only_if_its_vehicle_turns_out_to_be_none(carrier, seen):
    config, asked = configs.load(), []

    def describe(tracklets, counts):
        asked.extend(counts)
        return {i: picture({(carrier, "person")[i]: 100.0}) for i in counts}

    bus, rider = tracklet((0.1, 0.2, 0.9, 0.8), "bus"), tracklet((0.4, 0.3, 0.5, 0.5), "person")
    examine([bus, rider], Namer(Axes(), (), config.name), describe, config)
    assert asked == seen


def test_a_flow_of_your_own_is_never_called_twice_at_once():
    busy = threading.Lock()

    def flow(source, target):
        assert busy.acquire(blocking=False)
        try:
            return dense_flow(source, target, level=0, iterations=25)
        finally:
            busy.release()

    assert len(segment(scene(25, (range(25), (20, 40))), Blobs(flow=flow)).objects) == 1
