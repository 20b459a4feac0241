"""Writing an export of many files, in place of an earlier one."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from jaxvos.errors import UsageError
from jaxvos.io.atomic import check_replaceable, guarded_paths
from jaxvos.io.video import Video
from jaxvos.io.video_file import FileVideo
from jaxvos.io.video_folder import FolderVideo


def check_folder(to: Path) -> None:
    """Raises `UsageError` if a file lies where an export's folder is to be."""
    if to.is_file():
        raise UsageError(f"{to} is a file, and this format goes to a folder")


@contextlib.contextmanager
def replacing(
    to: Path, names: Sequence[str], earlier: Iterable[Path] = (), sources: Iterable[Video] = ()
) -> Iterator[dict[str, Path]]:
    """Yields a hidden path to write for each name. No file changes unless the block ends well.

    Args:
        to: The export's folder.
        names: Its files, below that.
        earlier: Files that would be taken for a part of it. Those that it lacks are deleted.
        sources: The videos that it is made from. An earlier export may be one, and then stays.

    Raises:
        UsageError: One of the files is not jaxvos's own and unchanged. This is known at the start.
    """
    check_folder(to)
    paths = [to / name for name in names]
    stale = dict.fromkeys(sorted(set(filter(Path.is_file, earlier)).difference(paths)))
    check_replaceable(affected := dict.fromkeys(paths) | stale)
    inputs = {s.path.resolve() for s in sources if isinstance(s, FileVideo | FolderVideo)}
    for path in filter(Path.exists, affected):
        if inputs & {path.resolve(), path.parent.resolve()}:
            raise UsageError(f"{path} is among the run's inputs; export to another folder")
    with guarded_paths(paths) as temporaries:
        yield dict(zip(names, temporaries, strict=True))
        check_replaceable(affected)
        for path in stale:
            path.unlink(missing_ok=True)
