"""CVAT for video 1.1. CVAT's tracks cannot hold masks, so each shape is a polygon."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from jaxvos.errors import UsageError
from jaxvos.io.atomic import guarded_paths
from jaxvos.io.export.folders import check_folder
from jaxvos.io.export.polygons import outline
from jaxvos.io.export.run import MARK, Shape, by_object
from jaxvos.io.tracks import StoredVideo, TrackedObject

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_cvat(videos: Sequence[StoredVideo], to: Path) -> None:
    """Writes `<video>.xml` below the folder `to`, or a lone video to the XML file `to`."""
    if to.suffix.lower() != ".xml" or to.is_dir():
        check_folder(to)
        paths = [to / f"{video.name}.xml" for video in videos]
    elif len(videos) == 1:
        paths = [to]
    else:
        raise UsageError(f"a CVAT file holds one video, and there are {len(videos)}: name a folder")
    with guarded_paths(paths) as temporaries:
        for video, temporary in zip(videos, temporaries, strict=True):
            with temporary.open("w", encoding="utf-8") as file:
                file.write(f'<?xml version="1.0" encoding="utf-8"?>\n<!-- {MARK} -->\n')
                file.write("<annotations>\n<version>1.1</version>\n")
                file.write(_text(_meta(video)))
                for label, polygons in by_object(video, video.stored_sizes, _points):
                    if polygons:  # A speck may vanish at the stored size.
                        file.write(_text(_track(video, label, polygons)))
                file.write("</annotations>\n")


def _points(shape: Shape) -> str:
    corners = outline(shape.mask) + np.array([shape.left, shape.top])
    return ";".join(f"{x},{y}" for x, y in corners.tolist())


def _meta(video: StoredVideo) -> Element:
    meta = Element("meta")
    task = SubElement(meta, "task")
    size = video.source_frames
    _fill(task, name=video.name, size=size, mode="interpolation", overlap=0)
    _fill(task, start_frame=0, stop_frame=size - 1)
    labels = SubElement(task, "labels")
    for name in sorted({label.class_name for label in video.objects}):
        _fill(SubElement(labels, "label"), name=name, type="polygon", attributes="")
    width, height = video.stored_sizes[0]
    _fill(SubElement(task, "original_size"), width=width, height=height)
    return meta


def _fill(parent: Element, **fields: object) -> None:
    for tag, value in fields.items():
        SubElement(parent, tag).text = str(value)


def _track(video: StoredVideo, label: TrackedObject, polygons: Mapping[int, str]) -> Element:
    track = Element("track", id=str(label.id), label=label.class_name, source="auto")
    for number, outside, points in _keyframes(video, polygons):
        state = {"frame": number, "outside": outside, "occluded": 0, "keyframe": 1, "z_order": 0}
        SubElement(track, "polygon", {k: str(v) for k, v in state.items()}, points=points)
    return track


def _keyframes(video: StoredVideo, polygons: Mapping[int, str]) -> Iterator[tuple[int, int, str]]:
    """CVAT carries a shape on until the next, so one that is `outside` ends each appearance."""
    for frame, points in polygons.items():
        yield video.numbers[frame], 0, points
        if frame + 1 not in polygons and video.numbers[frame] + 1 < video.source_frames:
            yield video.numbers[frame] + 1, 1, points


def _text(element: Element) -> str:
    ElementTree.indent(element)
    return _NOT_XML.sub("\ufffd", ElementTree.tostring(element, "unicode")) + "\n"
