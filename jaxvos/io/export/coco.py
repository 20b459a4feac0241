"""COCO and YouTube-VIS, which share their run-length encoding. Both are written as a stream."""

import dataclasses
import functools
import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

import numpy as np
import pycocotools.mask

from jaxvos.classes import COCO_CLASSES, COCO_IDS
from jaxvos.errors import UsageError
from jaxvos.io.atomic import guarded_paths
from jaxvos.io.export.folders import replacing
from jaxvos.io.export.frames import Opener, read_frames, write_image
from jaxvos.io.export.run import MARK, Shape, by_frame, by_object
from jaxvos.io.tracks import StoredVideo

_FIRST_OTHER_ID = 1000
_ANNOTATIONS, _IMAGES = "annotations/instances_default.json", "images/default"


def write_coco(videos: Sequence[StoredVideo], path: Path) -> None:
    """Writes a data set with an image for each frame, and an annotation for each object on it."""
    with guarded_paths([path]) as (temporary,):
        _write_annotations(videos, temporary)


def write_coco_with_images(videos: Sequence[StoredVideo], to: Path, open_source: Opener) -> None:
    """Writes the data set and its JPEGs to a folder, laid out as CVAT and Datumaro expect."""
    if to.suffix.lower() == ".json" and not to.is_dir():
        raise UsageError(f"with its images, COCO goes to a folder, and not to {to}")
    sources = [*map(open_source, videos)]
    videos = [
        dataclasses.replace(video, images=video.images and [f"{s}.jpg" for s in video.stems])
        for video in videos
    ]
    names = [[f"{_IMAGES}/{_file_name(v, t)}" for t in range(len(v.stems))] for v in videos]
    earlier = (to / _IMAGES).rglob("*.jpg")
    with replacing(to, [*itertools.chain(*names), _ANNOTATIONS], earlier, sources) as temporary:
        for video, source, paths in zip(videos, sources, names, strict=True):
            frames = read_frames(source, video.numbers, video.stored_sizes)
            for path, pixels in zip(paths, frames, strict=True):
                write_image(temporary[path], pixels, "JPEG")
        _write_annotations(videos, temporary[_ANNOTATIONS])


def _file_name(video: StoredVideo, frame: int) -> str:
    name = video.images[frame] if video.images else f"frame_{video.numbers[frame]:06d}.jpg"
    return f"{video.name}/{name}"


def _write_annotations(videos: Sequence[StoredVideo], path: Path) -> None:
    categories = _categories(videos)

    def frames() -> Iterator[tuple[int, StoredVideo, int]]:
        for video_id, video in enumerate(videos, 1):
            yield from ((video_id, video, frame) for frame in range(len(video.stems)))

    def images() -> Iterator[dict[str, object]]:
        for image_id, (video_id, video, frame) in enumerate(frames(), 1):
            yield {
                "id": image_id,
                "file_name": _file_name(video, frame),
                "width": video.stored_sizes[frame][0],
                "height": video.stored_sizes[frame][1],
                "video_id": video_id,
                "frame_id": video.numbers[frame],
            }

    def annotations() -> Iterator[dict[str, object]]:
        track_ids: dict[tuple[int, int], int] = {}
        first_ids = itertools.accumulate((len(video.stems) for video in videos), initial=1)
        for video_id, (video, first_id) in enumerate(zip(videos, first_ids, strict=False), 1):
            for frame, label, shape in by_frame(video, video.stored_sizes):
                track_id = track_ids.setdefault((video_id, label.id), len(track_ids) + 1)
                yield {
                    "image_id": first_id + frame,
                    "category_id": categories[label.class_name],
                    "segmentation": _rle(video.stored_sizes[frame], shape),
                    "area": int(np.count_nonzero(shape.mask)),
                    "bbox": [shape.left, shape.top, *shape.mask.shape[::-1]],
                    "iscrowd": 0,
                    "score": label.score,
                    "track_id": track_id,
                    "object_id": label.id,
                    "attributes": {"track_id": track_id, "keyframe": True},  # CVAT's tracks.
                }

    sections: dict[str, Iterable[dict[str, object]]] = {
        "licenses": [],
        "categories": ({"id": i, "name": n, "supercategory": ""} for n, i in categories.items()),
        "videos": ({"id": i, "name": video.name} for i, video in enumerate(videos, 1)),
        "images": images(),
        "annotations": ({"id": i, **item} for i, item in enumerate(annotations(), 1)),
    }
    with path.open("w", encoding="utf-8") as file:
        file.write(f'{{"info": {{"description": "{MARK}"}}')
        for name, items in sections.items():
            file.write(f',\n"{name}": ')
            _write_list(file, items)
        file.write("}\n")


def write_ytvis(videos: Sequence[StoredVideo], path: Path) -> None:
    """Writes a list of results, one for each object, with a mask or null for each frame."""
    categories = _categories(videos)

    def encode(size: tuple[int, int], shape: Shape) -> str:
        return json.dumps(_rle(size, shape))

    results = (
        {
            "source": MARK,
            "video_id": video_id,
            "video_name": video.name,
            "object_id": label.id,
            "category_id": categories[label.class_name],
            "category_name": label.class_name,
            "score": label.score,
            "segmentations": [json.loads(masks.get(t, "null")) for t in range(len(video.stems))],
        }
        for video_id, video in enumerate(videos, 1)
        for label, masks in by_object(
            video, [video.size] * len(video.stems), functools.partial(encode, video.size)
        )
    )
    with guarded_paths([path]) as (temporary,), temporary.open("w", encoding="utf-8") as file:
        _write_list(file, results)
        file.write("\n")


def _categories(videos: Sequence[StoredVideo]) -> dict[str, int]:
    """Returns the id of each class that was found: COCO's own, if it has one."""
    found = {label.class_name for video in videos for label in video.objects}
    known = {name: i for name, i in zip(COCO_CLASSES, COCO_IDS, strict=True) if name in found}
    return known | {name: i for i, name in enumerate(sorted(found - set(known)), _FIRST_OTHER_ID)}


def _rle(size: tuple[int, int], shape: Shape) -> dict[str, object]:
    """Returns the runs down the whole frame's columns, and looks only at the shape's box."""
    width, height = size
    columns = np.zeros((shape.mask.shape[1], len(shape.mask) + 2), bool)
    columns[:, 1:-1] = shape.mask.T
    x, y = np.divmod(np.flatnonzero(columns[:, 1:] != columns[:, :-1]), len(shape.mask) + 1)
    # A run that ends one column and a run that starts the next are one.
    edges, times = np.unique((x + shape.left) * height + y + shape.top, return_counts=True)
    counts = np.diff(
        edges[(times == 1) & (edges < width * height)], prepend=0, append=width * height
    )
    plain = {"size": [height, width], "counts": counts}
    text = pycocotools.mask.frPyObjects(plain, height, width)["counts"].decode()
    return plain | {"counts": text}


def _write_list(file: TextIO, items: Iterable[object]) -> None:
    file.write("[")
    for index, item in enumerate(items):
        file.write(",\n" * bool(index) + json.dumps(item))
    file.write("]")
