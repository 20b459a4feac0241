"""`jaxvos demo`."""

from pathlib import Path

from absl import flags

from jaxvos.cli.cache import keep_compiled_programs
from jaxvos.cli.command import Call, Command
from jaxvos.cli.summary import summarise
from jaxvos.errors import UsageError


def _define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("out", "jaxvos-demo", "The folder to write to.", values)


def _main(call: Call) -> int:
    if call.inputs:
        raise UsageError("the demo takes no input; use `jaxvos segment` for your own videos")
    from jaxvos import demo, segment
    from jaxvos.io import sources

    keep_compiled_programs()
    clips = demo.clips()
    results = segment(clips, out=call.flags.out)
    for name in clips.keys() & results.keys():  # So that they can be reviewed.
        sources.keep_copy(Path(call.flags.out), name, clips[name])
    return summarise(results, call.flags.out)


COMMAND = Command(
    "[--out=DIR]", "Makes three short clips from photographs, and segments them.", _define, _main
)
