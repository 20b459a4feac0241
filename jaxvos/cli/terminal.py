"""Printing users' text."""

import logging
import sys

from tqdm import tqdm


def printable(text: str) -> str:
    r"""Escapes what a terminal would act on, so that a file's name stays text on one line.

    >>> print(printable("a\x1b[2J\nb"))
    a\x1b[2J\nb
    """
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def complain(message: object) -> None:
    """Prints one line on standard error, clear of any progress bar."""
    tqdm.write(f"jaxvos: {printable(str(message))}", sys.stderr)


class Complaints(logging.Handler):
    """Prints the library's warnings and errors as the command's own."""

    def emit(self, record: logging.LogRecord) -> None:
        """Prints one."""
        complain(record.getMessage())
