"""The default settings, with real weights, on scenes composed from cut-outs of DAVIS.

DAVIS itself rewards keeping one subject. These scenes hold the recipe to the rest of its job.
"""

import cv2
import numpy as np
import pytest
import skimage.data

import jaxvos
from jaxvos import configs
from jaxvos.evaluation import jaccard
from jaxvos.io import FileVideo, read_mask
from jaxvos.io.excerpt import Excerpt, Sampling
from jaxvos.recipes import registry
from jaxvos.runner.frames import Frames
from tests.fakes import save

WIDTH, HEIGHT = 768, 432

# Several tests show the networks the same frames.
pytestmark = pytest.mark.usefixtures("remembering_networks")


def meadow():
    grass = cv2.resize(skimage.data.grass(), (WIDTH, HEIGHT))[..., None] / 255
    ground = (0.55 + 0.6 * grass) * (120, 140, 70)
    sky = np.linspace((130, 170, 225), (225, 230, 235), HEIGHT // 4)[:, None]
    ground[: HEIGHT // 4] = sky
    return ground.astype(np.uint8)


def compose(frames, *actors):
    """Frames and true ids. An actor is a cut-out and its feet's first and last (x, y)."""
    images = np.stack([meadow()] * frames)
    truth = np.zeros(images.shape[:3], np.uint8)
    for number, (sprite, start, stop) in enumerate(actors, 1):
        for t, (x, y) in enumerate(np.linspace(start, stop, frames).round()):
            shift = np.array([[1, 0, x - sprite.shape[1] // 2], [0, 1, y - sprite.shape[0]]])
            placed = cv2.warpAffine(sprite, shift, (WIDTH, HEIGHT))
            inside = placed[..., 3] > 127
            images[t][inside], truth[t][inside] = placed[inside, :3], number
    return images, truth


@pytest.fixture(scope="module")
def cut_out(data_dir):
    def cut_out(clip, height, frame=0):
        image = next(FileVideo(data_dir / f"davis16-train/videos/{clip}.mp4").read(frame))
        mask = read_mask(data_dir / f"davis16-train/masks/{clip}/{frame:05d}.png")
        x, y, w, h = cv2.boundingRect(mask)
        rgba = np.dstack([image, 255 * mask])[y : y + h, x : x + w]
        return cv2.resize(rgba, (w * height // h, height), interpolation=cv2.INTER_AREA)

    return cut_out


@pytest.fixture(scope="module")
def scenes(data_dir, cut_out):
    bear, woman = cut_out("bear", 170), cut_out("lucia", 250)
    figure = cut_out("lucia", 80)
    crowd = [(figure, (x, 130 + x % 30), (x + 6, 130 + x % 30)) for x in range(40, 750, 75)]
    return {
        "still": compose(13, (bear, (200, 360), (200, 360)), (woman, (480, 400), (555, 400))),
        "crowd": compose(13, *crowd, (woman, (330, 425), (390, 425))),
        "empty": compose(12),
    }


@pytest.fixture(scope="module")
def results(scenes):
    return jaxvos.segment({name: images for name, (images, _) in scenes.items()}, progress=False)


def classes_of(result):
    return sorted(item.class_name for item in result.objects)


def overlaps(result, truth, actor):
    """J of each frame, for the one id that fits the actor best over the whole clip."""
    masks = np.asarray(result.masks)
    best = np.bincount(masks[truth == actor]).argmax()
    return np.array([jaccard(m == best, t == actor) for m, t in zip(masks, truth, strict=True)])


def test_a_still_subject_beside_a_moving_one_is_kept(scenes, results):
    assert classes_of(results["still"]) == ["bear", "person"]
    for actor in 1, 2:
        assert overlaps(results["still"], scenes["still"][1], actor).min() > 0.8


def test_a_subject_before_ten_small_look_alikes_is_kept_alone(scenes, results):
    assert classes_of(results["crowd"]) == ["person"]
    assert overlaps(results["crowd"], scenes["crowd"][1], 11).min() > 0.8


def test_keeping_all_keeps_the_crowd_too(scenes):
    images, truth = (array[:2] for array in scenes["crowd"])
    result = jaxvos.segment(images, keep="all", progress=False)["video"]
    assert classes_of(result) == ["person"] * 11
    assert min(overlaps(result, truth, actor).mean() for actor in range(1, 12)) > 0.6


def test_an_empty_scene_gives_empty_masks(results):
    assert results["empty"].objects == ()
    assert np.asarray(results["empty"].masks).shape == (12, HEIGHT, WIDTH)
    assert not np.any(results["empty"].masks)


def test_the_empty_room_gives_nothing(data_dir):
    room = FileVideo(data_dir / "clips/one-by-one-person-detection.mp4")
    assert jaxvos.segment(list(room.read(0, 50)), progress=False)["video"].objects == ()


def test_a_burnt_in_clock_is_no_object(data_dir):
    frames = list(FileVideo(data_dir / "clips/one-by-one-person-detection.mp4").read(0, 25))
    for t, frame in enumerate(frames):
        frame[20:75, 430:750] = 0
        cv2.putText(frame, f"23:59:{t:02d}.{t * 7 % 10}", (440, 62), 0, 1.4, (255, 255, 255), 3)
    assert jaxvos.segment(frames, progress=False)["video"].objects == ()


def test_each_person_who_enters_the_room_is_chosen(data_dir):
    visits = [(7, 19), (23, 44), (51, 69)]  # Model-labelled.
    room = Excerpt(
        FileVideo(data_dir / "clips/one-by-one-person-detection.mp4"), Sampling(fps=1, end=73)
    )
    recipe = registry.build(configs.load())
    (choice,) = recipe.select([recipe.discover(Frames(room), ())[0]], [()], keep_all=False)
    assert [subject.class_name for subject in choice.subjects] == ["person"] * 3
    seconds = sorted(tracklet.times[[0, -1]].tolist() for tracklet in choice.plan)
    np.testing.assert_allclose(seconds, visits, atol=1.01)


def test_a_half_second_visit_is_found(cut_out):
    images, truth = compose(60, (cut_out("lucia", 250), (-260, 390), (1030, 390)))
    images[:22], images[34:], truth[:22], truth[34:] = meadow(), meadow(), 0, 0
    result = jaxvos.segment(images[13:43], progress=False)["video"]
    assert classes_of(result) == ["person"]
    assert overlaps(result, truth[13:43], 1)[10:20].min() > 0.75


def test_someone_who_walks_in_gets_the_legs_that_were_out_of_view(data_dir, tmp_path):
    room = FileVideo(data_dir / "clips/one-by-one-person-detection.mp4")
    path = save(tmp_path / "video.mp4", np.stack(list(room.read(54, 84))))
    (person,) = jaxvos.segment(path, progress=False)["video"].objects
    assert person.class_name == "person"
    assert person.frames[0] > 3
    assert person.boxes[-1, 3] > 370  # Her coat ends at row 325, and her shoes at 395.


def test_tags_restrict_the_classes_and_force_nothing(scenes):
    images = scenes["still"][0][:8]
    tags = {"a": "Person", "b": ["dog"], "c": "bear,person"}
    results = jaxvos.segment(dict.fromkeys(tags, images), tags=tags, progress=False)
    assert [classes_of(results[name]) for name in tags] == [["person"], [], ["bear", "person"]]


def test_what_recurs_beside_other_subjects_is_kept_alone(cut_out):
    bear, car = cut_out("bear", 170), cut_out("car-turn", 130, 40)
    pairs = {
        "a": (bear, cut_out("lucia", 250)),
        "b": (bear[:, ::-1], cut_out("elephant", 190)),
        "c": (car, cut_out("rhino", 170)),
        "d": (cut_out("drift-turn", 120, 30), cut_out("flamingo", 230)),
    }
    clips = {
        name: compose(4, (one, (190, 380), (200, 380)), (other, (560, 400), (570, 400)))
        for name, (one, other) in pairs.items()
    }
    found = jaxvos.segment({n: clip[0] for n, clip in clips.items()}, keep="common", progress=False)
    groups = [[item.group for item in found[name].objects] for name in pairs]
    assert groups == [["bear"], ["bear"], ["car"], ["car"]]
    ious = [overlaps(found[name], truth, 1).mean() for name, (_, truth) in clips.items()]
    assert min(ious) > 0.8


def test_a_video_has_the_same_masks_alone_as_in_a_collection(scenes, results):
    alone = jaxvos.segment(scenes["still"][0], progress=False)["video"]
    np.testing.assert_array_equal(
        np.asarray(alone.masks) > 0, np.asarray(results["still"].masks) > 0
    )
