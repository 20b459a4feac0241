"""Refuses settings that cannot work, before any frame is read."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ml_collections import ConfigDict

from jaxvos.errors import UsageError


class Rule(NamedTuple):
    """What a field must be, in words and as a test."""

    wanted: str
    holds: Callable[[Any], bool]

    def check(self, config: ConfigDict, names: str, section: str = "") -> None:
        """Raises `UsageError` for the first field that breaks the rule.

        Args:
            config: The settings.
            names: Dotted field names, separated by spaces.
            section: What precedes them in the whole config, as in "spacetime.".

        Examples:
            >>> at_least(32).check(ConfigDict({"track": {"side": 8}}), "track.side")
            Traceback (most recent call last):
            jaxvos.errors.UsageError: config.track.side must be at least 32, not 8
        """
        for name in names.split():
            if not self.holds(value := config[name]):
                raise UsageError(f"config.{section}{name} must be {self.wanted}, not {value!r}")


POSITIVE = Rule("positive", lambda x: x > 0)
SHARE = Rule("above 0 and at most 1", lambda x: 0 < x <= 1)


def at_least(least: float) -> Rule:
    """Returns the rule that a number is no less than `least`."""
    return Rule(f"at least {least}", lambda x: x >= least)


def multiple_of(step: int) -> Rule:
    """Returns the rule that a number is a positive multiple of `step`."""
    return Rule(f"a positive multiple of {step}", lambda x: x > 0 and x % step == 0)


def one_of(*choices: str) -> Rule:
    """Returns the rule that a value is one of `choices`."""
    return Rule(" or ".join(choices), lambda x: x in choices)
