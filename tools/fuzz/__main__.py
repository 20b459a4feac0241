"""Cuts and flips bytes in videos, tags, masks and stored results, and runs jaxvos on them.

    python -m tools.fuzz --cases=2000 --seed=0

It prints each fault and a table of outcomes, and exits with 1 if there was a fault. To repeat case
57 alone and look at its files, add `--first=57 --cases=1 --keep=DIR`.
"""

import collections
import contextlib
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from absl import app, flags

from tools.fuzz import cases
from tools.fuzz.caps import Capped, WorkerLostError

_CASES = flags.DEFINE_integer("cases", 2000, "How many cases to run.", lower_bound=1)
_FIRST = flags.DEFINE_integer("first", 0, "The number of the first case.", lower_bound=0)
_SEED = flags.DEFINE_integer("seed", 0, "With its number, it decides all of a case.")
_SECONDS = flags.DEFINE_integer("seconds", 60, "The cap on a case's time.", lower_bound=1)
_GIGABYTES = flags.DEFINE_integer("gigabytes", 4, "The cap on memory.", lower_bound=1)
_KEEP = flags.DEFINE_string("keep", None, "A folder in which to keep each case's files.")


def _outcomes(scratch: Path) -> Iterator[tuple[str, str]]:
    """Yields each case's kind and outcome, and prints its fault if it has one."""
    with contextlib.closing(Capped(_SECONDS.value, _GIGABYTES.value << 30)) as capped:
        for number in range(_FIRST.value, _FIRST.value + _CASES.value):
            kind, folder = cases.kind_of(number), scratch / "case"
            try:
                yield kind, capped.call(cases.run, _SEED.value, number, scratch / "corpus", folder)
            except (cases.FaultError, WorkerLostError, MemoryError) as error:
                print(f"--seed={_SEED.value} --first={number} ({kind}): {error}\n", flush=True)
                yield kind, "FAULT"
            if _KEEP.value:
                shutil.copytree(folder, Path(_KEEP.value, str(number)))
            shutil.rmtree(folder, ignore_errors=True)


def main(argv: Sequence[str]) -> int:
    """Returns the exit status."""
    if argv[1:]:
        raise app.UsageError("give flags only")
    with tempfile.TemporaryDirectory() as scratch:
        counts = collections.Counter(_outcomes(Path(scratch)))
    columns = (*cases.OUTCOMES, "FAULT")
    print("| Kind |", " | ".join(columns), "|\n|" + " --- |" * (1 + len(columns)))
    for kind in dict.fromkeys(cases.KINDS):
        print(f"| {kind} |", " | ".join(str(counts[kind, column]) for column in columns), "|")
    return int(any(outcome == "FAULT" for _, outcome in counts))


if __name__ == "__main__":
    app.run(main)
