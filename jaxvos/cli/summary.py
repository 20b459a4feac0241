"""The closing summary of a run: what was found, and where it is."""

from pathlib import Path
from typing import TYPE_CHECKING

from jaxvos.cli.terminal import printable

if TYPE_CHECKING:
    from jaxvos.results import Results


def summarise(results: "Results", out: str) -> int:
    """Prints the summary, and returns the exit status."""
    if results:
        _print_contents(results, out)
    for line in results.notices:
        print(printable(line))
    return 1 if results.failures else 0  # Each failure has had its line.


def _print_contents(results: "Results", out: str) -> None:
    rows = {name: result.contents for name, result in results.items()}
    rows |= dict.fromkeys(results.failures, "FAILED")
    width = min(max(map(len, rows)), 40)
    for name, contents in rows.items():
        print(printable(f"{name:{width}}  {contents}"))

    objects = sum(len(result.objects) for result in results.values())
    frames = sum(len(result.masks) for result in results.values())
    failed = f"; {len(results.failures)} failed" if results.failures else ""
    print(
        f"\n{_count(objects, 'object')} in {_count(len(results), 'video')} "
        f"({_count(frames, 'frame')}, {sum(results.seconds.values()):.0f} s){failed}."
    )
    tables = "summary.csv", "objects.csv"
    for name in "index.html", *tables, "masks", "tracks", "overlays", "run.json":
        if Path(out, name).exists():
            print(" ", printable(str(Path(out, name))))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
