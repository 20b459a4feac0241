"""A small output folder to correct, and stand-ins for the networks, which see bright blobs."""

import csv
import json

import cv2
import numpy as np

import jaxvos
from jaxvos import configs
from jaxvos.io import FileVideo, read_mask
from jaxvos.io.drawing import draw_objects
from jaxvos.io.sources import open_source
from jaxvos.io.tracks import find_boxes
from jaxvos.recipes.base import Candidate, Choice, Subject
from jaxvos.recipes.default import Detections, TrackedMask, prompting
from tests.fakes import Given, save
from tests.recipes.default.blobs import SMALL, NearestBlob, _blobs, scene

FRAMES = 8
CONFIG = configs.load("default", SMALL)
CORNERS = {"dog": (10, 12), "cat": (70, 12), "ball": (130, 12), "missed": (70, 80)}
REASON = "It is small."


def blob(name, frame):
    """The true mask of one of the four blobs."""
    (x, y), mask = CORNERS[name], np.zeros((128, 192), bool)
    mask[y : y + 32, x + frame : x + frame + 32] = True
    return mask


class FirstThree(Given):
    """Finds the dog, the cat and the ball, of which it is least sure. It drops the fourth."""

    def __init__(self, frames=range(FRAMES)):
        names = [*CORNERS][:3]
        super().__init__(
            [sum(i * blob(n, t) for i, n in enumerate(names, 1)) for t in frames], names
        )

    def select(self, summaries, tags, keep_all):
        subjects = [
            Subject(n, score, 1.0, n) for n, score in zip(self.names, (0.9, 0.8, 0.4), strict=True)
        ]
        box = np.divide((70, 80, 102, 112), (192, 128, 192, 128))
        return [
            Choice(None, subjects, [Candidate("bird", 0, 1, -0.1, False, REASON, 0, box)])
        ] * len(tags)


def make(folder, frames=range(FRAMES), **options):
    """Segments `a.mp4` and returns the output folder."""
    video = save(folder / "a.mp4", scene(FRAMES, *((range(FRAMES), xy) for xy in CORNERS.values())))
    jaxvos.segment(video, recipe=FirstThree(frames), out=folder / "out", progress=False, **options)
    return folder / "out"


class Blobs(NearestBlob):
    """Adopts a mask as it is. With clicks too, it answers with all the blobs that are clicked."""

    def prompt(self, features, prompts):
        if not prompts or prompts[0].mask is None:
            return super().prompt(features, prompts)
        ((_, on, off, mask),), (labels, _) = prompts, features
        if on is not None:
            on, off = ({labels[int(y), int(x)] for x, y in points} for points in (on, off))
            mask = np.isin(labels, [*on - off - {0}])
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        return [
            TrackedMask(np.where(mask, 8.0, -8.0), 1.0, np.array([x, y, x + width, y + height]))
        ]


def use_blobs(monkeypatch):
    """Puts stand-ins in the networks' place, and returns the list of their calls."""
    calls = []

    def detect(images):
        calls.append("detect")
        boxes = _blobs(images[0])[1]
        return [Detections.of(images[0], boxes, ["dog"] * len(boxes), [0.9] * len(boxes))]

    monkeypatch.setattr(prompting, "DetrDetector", lambda *_, **__: detect)
    monkeypatch.setattr(prompting, "_RefiningTracker", lambda *_, **__: Blobs(calls.append))
    return calls


def masks_in(out):
    return np.array([read_mask(path) for path in sorted(out.glob("masks/a/*.png"))])


def check_agreement(out):
    """Masks, tracks, pictures, summary and report must agree, and ids must be compact."""
    objects = json.loads((out / "tracks/a.json").read_text())["objects"]
    listed = {o["id"]: np.column_stack([o["frames"], o["boxes"]]).tolist() for o in objects}
    assert listed == {number: rows.tolist() for number, rows in find_boxes(masks_in(out)).items()}
    assert [*listed] == [*range(1, len(objects) + 1)]

    rows = csv.DictReader((out / "summary.csv").read_text().splitlines())
    counted = [row["class"] for row in rows for _ in range(int(row["count"]))]
    assert counted == sorted(o["class"] for o in objects)
    visits = csv.DictReader((out / "objects.csv").read_text().splitlines())
    names = {o["id"]: o["class"] for o in objects}
    assert {int(row["id"]): row["class"] for row in visits} == names
    text = (out / "index.html").read_text().partition('/json">')[2].partition("</script>")[0]
    (video,) = json.loads(text)["videos"]
    assert {o["id"]: o["name"] for o in video["objects"]} == names
    shown = {item["thumbnail"] for item in video["objects"] + video["dropped"]}
    assert shown == {path.relative_to(out).as_posix() for path in out.glob("thumbnails/a/*")}

    assert (out / "overlays/a.mp4").exists() == bool(objects)
    if objects:
        labels = {o["id"]: f"{o['class']} {o['id']}" for o in objects}
        drawn = draw_objects(next(open_source(out, "a").read()), masks_in(out)[0], labels)
        played = next(FileVideo(out / "overlays/a.mp4").read())
        assert np.abs(cv2.blur(played - drawn.astype(float), (12, 12))).max() < 45  # A tint is 83.
