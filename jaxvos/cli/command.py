"""What a command is, and how its arguments are read."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from absl import flags

from jaxvos.errors import UsageError

_OVERRIDE = "--config."


class Call(NamedTuple):
    """A command's arguments.

    Attributes:
        inputs: Those that are no flags.
        flags: The values of those that are.
        overrides: The value of each `--config.FIELD=VALUE`, by its field.
    """

    inputs: list[str]
    flags: flags.FlagValues
    overrides: dict[str, str]


class Command(NamedTuple):
    """A command. Its module imports JAX only inside `main`, so that help comes at once.

    Attributes:
        usage: What follows the command's name.
        summary: One sentence.
        define: Adds its flags to a set of its own.
        main: Does the work, and returns the exit status.
    """

    usage: str
    summary: str
    define: Callable[[flags.FlagValues], None]
    main: Callable[[Call], int]

    def parse(self, arguments: Sequence[str]) -> Call:
        """Reads the arguments after the command's name, in any order."""
        values = self._flags()
        rest, overrides = [], {}
        for argument in arguments:
            name, equals, value = argument.partition("=")
            if name.startswith("--") and value.startswith("~/"):  # Shells leave this to us.
                value = str(Path(value).expanduser())
            if "config" not in values or not name.startswith(_OVERRIDE):
                rest.append(name + equals + value)
            elif equals:
                overrides[name.removeprefix(_OVERRIDE)] = value
            else:
                raise UsageError(f"{name} has no value; write --config.FIELD=VALUE")
        try:
            _, *inputs = values(["jaxvos", *rest])
        except flags.Error as error:
            raise UsageError(" ".join(str(error).split())) from error
        return Call(inputs, values, overrides)

    def help(self, name: str) -> str:
        """Returns the text of `--help`."""
        _, _, listed = self._flags().get_help(include_special_flags=False).partition(":\n")
        listed = re.sub(r"\n +\(default: '(false|\[\])'\)", "", listed)
        return f"usage: jaxvos {name} {self.usage}\n\n{self.summary}\n\n{listed}"

    def _flags(self) -> flags.FlagValues:
        values = flags.FlagValues()
        self.define(values)
        return values


def require(call: Call, *names: str) -> None:
    """Raises `UsageError` for a flag that is absent or empty. absl lets `--out=$UNSET` pass."""
    for name in names:
        if not call.flags[name].value:
            raise UsageError(f"--{name} is required")
