"""`jaxvos export`."""

from absl import flags

from jaxvos.cli.command import Call, Command, require
from jaxvos.cli.terminal import printable
from jaxvos.errors import UsageError


def _define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("format", None, "coco, ytvis or cvat.", values)
    flags.DEFINE_string("to", None, "The JSON file to write, or for cvat the folder.", values)


def _main(call: Call) -> int:
    require(call, "format", "to")
    if len(call.inputs) != 1:
        raise UsageError(f"name one output folder of `jaxvos segment`, not {len(call.inputs)}")
    from jaxvos.io.export import export

    videos = export(call.inputs[0], call.flags.format.lower(), call.flags.to)
    print(printable(f"Exported {videos:,} video{'s' * (videos != 1)} to {call.flags.to}"))
    return 0


COMMAND = Command(
    "DIR --format=FORMAT --to=PATH",
    "Writes a run's objects as COCO, YouTube-VIS or CVAT.",
    _define,
    _main,
)
