"""`jaxvos export`."""

from collections.abc import Sequence

from absl import flags

from jaxvos.cli.command import Call, Command, require
from jaxvos.cli.terminal import printable
from jaxvos.errors import UsageError


def _define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("format", None, "coco, ytvis, cvat, mot, yolo, cutout or blur.", values)
    flags.DEFINE_string(
        "to", None, "A folder, or a JSON file for ytvis and for coco without images.", values
    )
    flags.DEFINE_multi_string("classes", None, "Only these classes or kinds: dog,heron.", values)
    flags.DEFINE_multi_string(
        "object", None, "Only these objects: VIDEO:ID,ID, or for a lone video ID,ID.", values
    )
    flags.DEFINE_float("min_score", 0, "Only objects that score at least this.", flag_values=values)
    flags.DEFINE_integer(
        "stride", 1, "Every so many frames, for coco and yolo.", flag_values=values
    )
    flags.DEFINE_bool("images", False, "Images for coco, and PNGs for cutout and blur.", values)
    flags.DEFINE_bool("sound", True, "Keep the sound in cutout and blur.", values)
    flags.DEFINE_string("source", None, "The video, or a folder of them, if they moved.", values)


def _main(call: Call) -> int:
    require(call, "format", "to")
    if len(call.inputs) != 1:
        raise UsageError(f"name one output folder of `jaxvos segment`, not {len(call.inputs)}")
    given = call.flags
    objects = given.object and _objects(given.object)
    from jaxvos.io.export import export

    videos = export(
        call.inputs[0],
        given.format.lower(),
        given.to,
        classes=given.classes and ",".join(given.classes),
        objects=objects,
        min_score=given.min_score,
        stride=given.stride,
        images=given.images,
        sound=given.sound,
        source=given.source or None,
    )
    print(printable(f"Exported {videos:,} video{'s' * (videos != 1)} to {given.to}"))
    return 0


def _objects(texts: Sequence[str]) -> dict[str, list[int]] | list[int]:
    """Returns the ids by their videos' names, or alone if no video is named.

    >>> _objects(["12:30,a:1,3", "b:2"]), _objects(["1", "2"])
    ({'12:30,a': [1, 3], 'b': [2]}, [1, 2])
    """
    ids: dict[str, list[int]] = {}
    for text in texts:
        video, _, numbers = text.rpartition(":")
        try:
            ids.setdefault(video, []).extend(map(int, numbers.split(",")))
        except ValueError as error:
            raise UsageError(f"--object takes VIDEO:ID, or an ID alone, not {text!r}") from error
    if "" in ids and len(ids) > 1:
        raise UsageError("name the video in every --object, as VIDEO:ID")
    return ids.get("", ids)


COMMAND = Command(
    "DIR --format=FORMAT --to=PATH",
    "Writes a run's objects as a data set, as labels, cut out, or blurred.",
    _define,
    _main,
)
