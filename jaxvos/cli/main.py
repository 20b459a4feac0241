"""Picks the command, and turns errors into one line and an exit status."""

import gc
import importlib.metadata
import logging
import sys
from collections.abc import Sequence
from typing import NoReturn

from jaxvos.cli import demo, edit, evaluate, export, review, segment, train
from jaxvos.cli.terminal import Complaints, complain
from jaxvos.errors import JaxvosError, UsageError

COMMANDS = {
    "demo": demo.COMMAND,
    "segment": segment.COMMAND,
    "review": review.COMMAND,
    "edit": edit.COMMAND,
    "evaluate": evaluate.COMMAND,
    "export": export.COMMAND,
    "train": train.COMMAND,
}

_HELP = ("-h", "--help")


def main(arguments: Sequence[str]) -> int:
    """Returns 0 if all went well, 1 if some work failed, and 2 for a wrong call."""
    try:
        return _dispatch(arguments)
    except UsageError as error:
        complain(error)
        return 2
    except (JaxvosError, OSError) as error:
        complain(error)
        return 1
    except KeyboardInterrupt:
        complain("interrupted")
        return 130


def run() -> NoReturn:
    """The `jaxvos` program."""
    log = logging.getLogger("jaxvos")
    log.addHandler(Complaints())
    log.propagate = False
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Importing JAX and tracing networks make millions of objects that last. Searching them for
    # cycles, at Python's usual rate and again at exit, would take seconds.
    gc.set_threshold(50_000)
    status = main(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def _dispatch(arguments: Sequence[str]) -> int:
    name, *rest = arguments or [""]
    if name in _HELP:
        print("usage: jaxvos COMMAND ...\n\nFinds, names and masks the objects in videos.\n")
        print("\n".join(f"  {name:9} {command.summary}" for name, command in COMMANDS.items()))
        print("\n`jaxvos COMMAND --help` lists a command's flags.")
        return 0
    if name == "--version":
        print("jaxvos", importlib.metadata.version("jaxvos"))
        return 0
    if name not in COMMANDS:
        problem = f"{name!r} is not a command" if name else "no command is given"
        raise UsageError(f"{problem}; choose from {', '.join(COMMANDS)}")
    command = COMMANDS[name]
    if any(argument in _HELP for argument in rest):
        print(command.help(name))
        return 0
    return command.main(command.parse(rest))
