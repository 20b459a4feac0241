"""A data set for Ultralytics' YOLO segmentation."""

import collections
import itertools
import logging
import re
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml

from jaxvos.errors import UsageError
from jaxvos.io.export.folders import replacing
from jaxvos.io.export.frames import Opener, read_frames, shown_sizes, write_image
from jaxvos.io.export.polygons import inner_outline
from jaxvos.io.export.run import MARK, by_frame
from jaxvos.io.tracks import StoredVideo

_VAL_SHARE = 0.2
_DATA = "data.yaml"
_SPLITS = "train", "val"

_log = logging.getLogger(__name__)


def write_yolo(videos: Sequence[StoredVideo], to: Path, open_source: Opener) -> None:
    """Writes `data.yaml`, and an image and a file of labels for each frame."""
    train_lengths = _train_lengths(videos)
    sources = [*map(open_source, videos)]
    classes = {name: i for i, name in enumerate(sorted(set().union(*map(_classes, videos))))}
    stems = [
        _stems(index, video, train_lengths[video.name]) for index, video in enumerate(videos, 1)
    ]
    image, label = "images/{}.jpg", "labels/{}.txt"
    names = [form.format(stem) for stem in itertools.chain(*stems) for form in (image, label)]
    patterns = [form.format(f"{split}/*") for split in _SPLITS for form in (image, label)]
    earlier = itertools.chain(*map(to.glob, patterns))
    with replacing(to, [*names, _DATA], earlier, sources) as temporary:
        for video, source, own in zip(videos, sources, stems, strict=True):
            sizes = shown_sizes(video)
            for stem, pixels in zip(own, read_frames(source, video.numbers, sizes), strict=True):
                write_image(temporary[image.format(stem)], pixels, "JPEG")
                temporary[label.format(stem)].touch()
            for frame, item, shape in by_frame(video, [video.size] * len(own)):
                points = inner_outline(shape.mask) + np.array([shape.left, shape.top])
                line = " ".join(map("{:.6f}".format, (points / video.size).ravel().tolist()))
                with temporary[label.format(own[frame])].open("a", newline="\n") as file:
                    print(classes[item.class_name], line, file=file)
        # Without a `path`, Ultralytics looks beside this file, so the folder can be moved.
        data = {split: f"images/{split}" for split in _SPLITS} | {"names": dict(enumerate(classes))}
        text = yaml.safe_dump(data, allow_unicode=True, sort_keys=False)
        temporary[_DATA].write_text(f"# {MARK}\n{text}", encoding="utf-8")


def _stems(index: int, video: StoredVideo, train_length: int) -> list[str]:
    """Names are flat: Ultralytics finds a label by replacing the last `/images/` of its path."""
    name = re.sub(r"[^\w-]+", "_", video.name)[-50:]
    return [
        f"{_SPLITS[frame >= train_length]}/{index}_{name}_{number:06d}"
        for frame, number in enumerate(video.numbers)
    ]


def _classes(video: StoredVideo) -> set[str]:
    return {item.class_name for item in video.objects}


def _train_lengths(videos: Sequence[StoredVideo]) -> dict[str, int]:
    """Returns how many of each video's first frames are for training. The rest are for validation.

    Videos stay whole, unless only one has objects.
    """
    lengths = {video.name: len(video.stems) for video in videos}
    labelled = [video for video in videos if video.objects]
    if len(labelled) > 1:
        lengths |= {video.name: 0 for video in _held_out(labelled)}
    else:
        frames = sorted({t for video in labelled for item in video.objects for t in item.frames})
        if len(frames) < 2:
            raise UsageError("YOLO needs two frames with objects: one to train on, one to validate")
        lengths[labelled[0].name] = int(frames[-max(round(_VAL_SHARE * len(frames)), 1)])
    trained = {i.class_name for v in labelled for i in v.objects if i.frames[0] < lengths[v.name]}
    if untrained := set().union(*map(_classes, labelled)) - trained:
        _log.warning("only the validation split shows %s", ", ".join(map(repr, sorted(untrained))))
    return lengths


def _held_out(videos: Sequence[StoredVideo]) -> list[StoredVideo]:
    """Returns up to a fifth of the footage, or else one video, sparing each class's last video."""
    counts = collections.Counter(name for video in videos for name in _classes(video))
    room, held = _VAL_SHARE * sum(len(video.stems) for video in videos), []

    def lost(video: StoredVideo) -> int:
        return sum(counts[name] == 1 for name in _classes(video))

    for video in sorted(videos, key=lambda v: zlib.crc32(ascii(v.name).encode())):
        if len(video.stems) <= room and not lost(video):
            held.append(video)
            room -= len(video.stems)
            counts.subtract(_classes(video))
    return held or [min(videos, key=lambda video: (lost(video), len(video.stems)))]
