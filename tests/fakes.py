"""A recipe with no networks, for testing what drives recipes."""

import json
import shutil

import numpy as np

from jaxvos import classes
from jaxvos.io.encoding import h264, video_writer
from jaxvos.io.export import export
from jaxvos.recipes.base import Candidate, Choice, Segmentation, Subject


class Bright:
    """Takes a video's bright pixels for one object, of its first tag's class or else a cat.

    Its gain is shared among the videos that have one, so it depends on the collection.
    """

    needs_tags = False
    canonical = staticmethod(classes.canonical)

    def __init__(self, error=None, version=None, level=200):
        self.error = error  # Raised at the third mask.
        self.version = version
        self.prepared = False
        self.level = level
        self.calls, self.steps = [], []

    def prepare(self):
        self.prepared = True
        return {"weights": {}} | ({"version": self.version} if self.version else {})

    def discover(self, clip, tags):
        self.calls.append("discover")

        def advance(masks):
            self.steps.append("threshold")
            for image in clip.frames(range(len(masks), len(clip.times)), clip.size):
                masks.append(image[..., 0] > self.level)
                yield masks

        masks = clip.resumable("threshold", self.level, advance, [])
        return (bool(np.any(masks)), len(masks)), masks

    def select(self, summaries, tags, keep_all):
        gain = 1.5 / max(sum(found for found, _ in summaries), 1)
        choices = []
        for (found, length), given in zip(summaries, tags, strict=True):
            name = [*given, "cat"][0]
            candidates = [Candidate(name, 0, length - 1, gain if found else -0.3, found)]
            subjects = [Subject(name, 0.9, gain, name)] * found
            choices.append(Choice((found, keep_all), subjects, candidates))
        return choices

    def segment(self, clip, payload, plan):
        self.calls.append("segment")
        found, keep_all = plan

        def masks():
            for index, mask in enumerate(payload):
                if self.error and index == 2:
                    raise self.error
                yield mask | (found and keep_all)

        return Segmentation([0] * found, masks())


class Given:
    """A recipe whose result is the maps of ids that it is made with, for any video."""

    needs_tags = False
    canonical = staticmethod(classes.canonical)

    def __init__(self, masks, names):
        self.masks, self.names = masks, names

    def prepare(self):
        return {}

    def discover(self, clip, tags):
        return None, None

    def select(self, summaries, tags, keep_all):
        return [Choice(None, [Subject(n, 0.8, 1.0, n) for n in self.names])] * len(summaries)

    def segment(self, clip, payload, plan):
        return Segmentation(range(len(self.names)), iter(self.masks))


def square(frames=4, *, left=8):
    """A bright square that moves two pixels a frame."""
    video = np.full((frames, 48, 64, 3), 40, np.uint8)
    for t in range(frames):
        video[t, 16:32, left + 2 * t : left + 16 + 2 * t] = 255
    return video


def save(path, video):
    with video_writer(path.absolute(), video.shape[2:0:-1], h264("superfast", crf=23)) as write:
        for t, frame in enumerate(video):
            write(frame, t / 10)
    return path


def files(folder):
    """The content of each visible file below a folder."""
    paths = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    return {n: p.read_bytes() for n, p in paths.items() if p.is_file() and not n.startswith(".")}


def results_in(folder):
    """Like `files`, without the run record, whose times differ from run to run."""
    return {name: content for name, content in files(folder).items() if name != "run.json"}


def result_files(folder):
    """Like `files`, for the videos' own files alone."""
    return {name: content for name, content in files(folder).items() if "/" in name}


def correct(folder, video="a"):
    """Moves the object on a video's second frame to where it is on the first."""
    shutil.copy(folder / f"masks/{video}/00000.png", folder / f"masks/{video}/00001.png")


def exported_boxes(folder, to):
    """Exports COCO, and returns the left edge of each box by its video's name."""
    export(folder, "coco", to)
    coco = json.loads(to.read_text())
    names = {image["id"]: image["file_name"].rpartition("/")[0] for image in coco["images"]}
    edges = {}
    for item in coco["annotations"]:
        edges.setdefault(names[item["image_id"]], []).append(item["bbox"][0])
    return edges
