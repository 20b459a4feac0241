"""`jaxvos demo`."""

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

    keep_compiled_programs()
    return summarise(segment(demo.clips(), out=call.flags.out), call.flags.out)


COMMAND = Command(
    "[--out=DIR]", "Makes three short clips from photographs, and segments them.", _define, _main
)
