"""Results that had to make way. Those of one run form a numbered output folder of their own."""

import contextlib
import importlib.metadata
import os
from pathlib import Path

from jaxvos.errors import UsageError
from jaxvos.io import stored, write_json
from jaxvos.runner.ledger import Entry, Ledger


class Aside:
    """Moves whole results out of an output folder and back, and deletes none.

    Attributes:
        moved: The folder that each result has gone to in this run, by its video's name.
    """

    def __init__(self, ledger: Ledger) -> None:
        self.moved: dict[str, Path] = {}
        self._ledger, self._journal = ledger, ledger.aside.with_name("moving.json")
        with contextlib.suppress(UsageError), stored.reading(self._journal, "journal") as move:
            self._move(str(move["name"]), int(move["number"]), back=bool(move["back"]))
        numbers = sorted(int(p.name) for p in ledger.aside.glob("*") if p.name.isdecimal())
        self._entries = {n: {entry.name: entry for entry in self._folder(n)} for n in numbers}
        self._number = max(numbers, default=0) + 1

    def entries(self) -> list[Entry]:
        """Returns the entries of all the results that lie aside."""
        return [entry for entries in self._entries.values() for entry in entries.values()]

    def put(self, name: str) -> None:
        """Moves a video's result aside, if any of its files is left."""
        entry = self._ledger[name]
        if not any((self._ledger.root / path).exists() for path in entry.files):
            self._ledger.forget(name)
            return
        number = self._number + (name in self.moved)  # One that came back may have to go again.
        self._move(name, number, back=False)
        self._entries.setdefault(number, {})[name] = entry
        self.moved.setdefault(name, self._folder(number).root)

    def bring_back(self, name: str, source: str) -> None:
        """Swaps a video's result for one of this source that lies aside unedited, if any does."""
        for number, entries in reversed(self._entries.items()):
            entry = entries.get(name)
            if entry and entry.source == source and not self._folder(number).is_edited(name):
                self.put(name)
                if not any(os.path.lexists(self._ledger.root / path) for path in entry.files):
                    self._move(name, number, back=True)
                    del entries[name]
                return

    def close(self) -> None:
        """Gives each folder a run record that lists its videos, or removes it if it has none."""
        for number, entries in self._entries.items():
            folder, names = self._folder(number), sorted(entries)
            path, listed = folder.root / stored.RECORD, None
            with contextlib.suppress(UsageError), stored.reading(path, "run") as record:
                listed = sorted(record["videos"])
            if not names and not any((folder.root / name).exists() for name in stored.FOLDERS):
                path.unlink(missing_ok=True)
                with contextlib.suppress(OSError):
                    for empty in folder.entries, folder.root / stored.HIDDEN, folder.root:
                        empty.rmdir()
            elif names and names != listed:
                record = {"format": stored.FORMAT, "finished": True, "videos": names}
                versions = {"jaxvos": importlib.metadata.version("jaxvos")}
                write_json(path, record | {"failures": {}, "versions": versions})

    def _folder(self, number: int) -> Ledger:
        return Ledger(self._ledger.aside / str(number))

    def _move(self, name: str, number: int, *, back: bool) -> None:
        """Notes the move first, so that the next run finishes it after a kill."""
        write_json(self._journal, {"name": name, "number": number, "back": back})
        ends = self._ledger, self._folder(number)
        source, target = ends[::-1] if back else ends
        source.transfer(name, target)
        self._journal.unlink()
