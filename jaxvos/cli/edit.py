"""`jaxvos edit`."""

from absl import flags

from jaxvos.cli.cache import keep_compiled_programs
from jaxvos.cli.command import Call, Command, require
from jaxvos.cli.terminal import printable
from jaxvos.errors import UsageError

_MARKS = ("point", "not_point", "box")
# The flags that each edit needs, by the one that asks for it. Without any of those, it is `refine`.
_NEEDS = {
    "undo": ("undo",),
    "delete": ("object", "delete"),
    "rename": ("object", "rename"),
    "merge": ("object", "merge"),
    "split": ("object", "split"),
    "add": ("add", "frame"),
    "refine": ("object", "frame"),
}


def define_editor_flags(values: flags.FlagValues) -> None:
    """Adds the flags that `edit` and `review` share."""
    flags.DEFINE_string("source", None, "A video that has moved, or a folder that has it.", values)
    flags.DEFINE_string("config", "default", "For clicks: default, quality or a file.", values)


def _define(values: flags.FlagValues) -> None:
    flags.DEFINE_integer("object", None, "The id of the object to edit.", flag_values=values)
    flags.DEFINE_bool("delete", False, "Deletes it.", values)
    flags.DEFINE_string("rename", None, "Gives it this class.", values)
    flags.DEFINE_integer("merge", None, "Makes it part of this object.", flag_values=values)
    flags.DEFINE_integer(
        "split", None, "Makes it a new object from this frame.", flag_values=values
    )
    flags.DEFINE_string("add", None, "Adds an object of this class.", values)
    flags.DEFINE_integer("frame", None, "The frame of the points and box.", flag_values=values)
    flags.DEFINE_multi_string("point", [], "X,Y on the object.", values)
    flags.DEFINE_multi_string("not_point", [], "X,Y off the object.", values)
    flags.DEFINE_string("box", None, "X0,Y0,X1,Y1 round the object.", values)
    flags.DEFINE_bool("undo", False, "Takes back the video's last edit.", values)
    define_editor_flags(values)


def _chosen_edit(values: flags.FlagValues) -> str:
    """Returns the one edit that the flags ask for."""
    names = {*_MARKS, *(name for needed in _NEEDS.values() for name in needed)}
    given = {name for name in names if values[name].value != values[name].default}
    edit = next((name for name in _NEEDS if name in given), "refine")
    if edit == "refine" and not given.intersection(_MARKS):
        raise UsageError(
            "give one of --delete, --rename, --merge, --split, --add, --point or --undo"
        )
    for name in _NEEDS[edit]:
        if name not in given:
            raise UsageError(f"--{name} is required")
    takes = {*_NEEDS[edit], *(_MARKS if "frame" in _NEEDS[edit] else ())}
    for name in sorted(given - takes):
        raise UsageError(f"--{name} does not go with --{edit}; make one edit at a time")
    for name in sorted(given - {"point", "not_point"}):
        if values[name].present > 1:
            raise UsageError(f"--{name} is given twice; make one edit at a time")
    return edit


def _coordinates(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise UsageError(f"expected numbers with commas between them, not {text!r}") from None


def _main(call: Call) -> int:
    require(call, "config")
    if len(call.inputs) != 2 or not all(call.inputs):
        raise UsageError("name an output folder of `jaxvos segment`, and one of its videos")
    given, edit = call.flags, _chosen_edit(call.flags)
    points, not_points = ([*map(_coordinates, texts)] for texts in (given.point, given.not_point))
    marks = given.frame, points, not_points, None if given.box is None else _coordinates(given.box)
    from jaxvos import Editor, configs

    if edit in ("add", "refine"):  # The others need no JAX.
        keep_compiled_programs()
    config = configs.load(given.config, call.overrides) if call.overrides else given.config
    editor = Editor(call.inputs[0], call.inputs[1], source=given.source, config=config)
    edits = {
        "undo": editor.undo,
        "delete": lambda: editor.delete(given.object),
        "rename": lambda: editor.rename(given.object, given.rename),
        "merge": lambda: editor.merge(given.object, given.merge),
        "split": lambda: editor.split(given.object, given.split),
        "add": lambda: editor.add(given.add, *marks),
        "refine": lambda: editor.refine(given.object, *marks),
    }
    print(printable(edits[edit]()))
    return 0


COMMAND = Command(
    "DIR VIDEO --object=ID --delete | --rename=CLASS | --merge=ID | --split=FRAME\n"
    "       jaxvos edit DIR VIDEO --add=CLASS --frame=N --point=X,Y ... | --box=X0,Y0,X1,Y1\n"
    "       jaxvos edit DIR VIDEO --object=ID --frame=N --point=X,Y ... --not_point=X,Y ...\n"
    "       jaxvos edit DIR VIDEO --undo",
    "Corrects one video's result. Frames are the source's numbers.",
    _define,
    _main,
)
