"""`jaxvos review`."""

import contextlib

from absl import flags

from jaxvos.cli.cache import keep_compiled_programs
from jaxvos.cli.command import Call, Command, require
from jaxvos.cli.edit import define_editor_flags
from jaxvos.errors import UsageError


def _define(values: flags.FlagValues) -> None:
    flags.DEFINE_integer("port", 0, "The port to listen on; 0 takes a free one.", 0, 65535, values)
    define_editor_flags(values)


def _main(call: Call) -> int:
    require(call, "config")
    if len(call.inputs) != 1 or not call.inputs[0]:
        raise UsageError("name one output folder of `jaxvos segment`")
    from jaxvos import configs
    from jaxvos.review import serve

    keep_compiled_programs()
    source, config = call.flags.source, configs.load(call.flags.config, call.overrides)
    with (
        contextlib.suppress(KeyboardInterrupt),
        serve(call.inputs[0], port=call.flags.port, source=source, config=config) as server,
    ):
        print(f"Open {server.address}\nEach edit is saved at once. Ctrl-C ends this.", flush=True)
        server.wait()
    return 0


COMMAND = Command(
    "DIR [--port=N]",
    "Serves a run's report on this machine, to correct it by clicks.",
    _define,
    _main,
)
