"""A replay's state folder: its authors' states, and notes on how they came about.

States and notes are staged and then committed together, so a kill leaves them in agreement.
"""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from byline import updates
from byline.errors import BylineError
from byline.files import locked
from byline.state.layout import PLAIN, Layout, Policy
from byline.store.table import RESERVED, Table, Writes
from byline.versions import Versioned, decode_versioned

VERSION = 1
_MANIFEST, _RUNNING, _HELD = b"manifest", b"running", b"updates held"
_NO_EVIDENCE = b""  # an author who has a row in the results, but no state
_REMEDY = "If the disk is full, free some space and run this again; else replay into a new folder"


class Manifest(Versioned):
    layout: Layout
    model: str  # the last that was used, and with what policy
    policy: Policy = PLAIN


class Archive:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._staged: dict[bytes, bytes | None] = {}
        self._updates = table.folder / "updates.jsonl"

    @property
    def manifest(self) -> Manifest | None:
        if not (stored := self.recall(_MANIFEST)):
            return None
        return decode_versioned(stored, Manifest, VERSION, str(self._table.folder.parent))

    @property
    def is_finished(self) -> bool:
        """Whether the last run came to its end."""
        return not self.recall(_RUNNING)

    def begin(self, layout: Layout, model: str, policy: Policy = PLAIN) -> None:
        """Start a run, unless its states could not be added to those that are here."""
        if self.manifest and self.manifest.layout != layout:
            raise BylineError(
                f"{self._table.folder.parent} holds states for {self.manifest.layout}, but this "
                f"run has {layout}; use a model and codec that match, or another --state-dir"
            )
        self.note(_MANIFEST, msgspec.json.encode(Manifest(VERSION, layout, model, policy)))

    def settle(self) -> None:
        """Do the slow part of ending a run, so that `finish` and the exit follow at once."""
        self.commit()
        self._table.sweep()
        self._table.sync()

    def finish(self) -> None:
        """End a run whose outputs are in place."""
        self.note(_RUNNING, b"")
        self.note(_HELD, b"")
        self.commit()
        self._updates.unlink(missing_ok=True)

    def state(self, author: str) -> bytes | None:
        return self._table.get([author.encode()])[0]

    def enrol(self, authors: list[bytes]) -> list[bytes | None]:
        self.note(_RUNNING, b"yes")
        stored = self._table.get(authors)
        pairs = zip(authors, stored, strict=True)
        self._staged.update({author: _NO_EVIDENCE for author, state in pairs if state is None})
        return stored

    def update(self, changes: Writes) -> None:
        self._staged.update(changes)

    def items(self) -> Iterator[tuple[bytes, bytes]]:
        return self._table.items()

    def note(self, key: bytes, value: bytes | None) -> None:
        self._staged[RESERVED + key] = value

    def recall(self, key: bytes) -> bytes | None:
        return self._staged.get(RESERVED + key, self._table.get([RESERVED + key])[0])

    def notes(self, prefix: bytes) -> Iterator[tuple[bytes, bytes]]:
        """The committed notes whose keys are `prefix` and a number."""
        for key, value in self._table.items(RESERVED + prefix, RESERVED + prefix + b"\xff"):
            yield key.removeprefix(RESERVED), value

    @property
    def bytes_held(self) -> int:
        return int(self.recall(_HELD) or 0)

    def hold(self, lines: bytes) -> None:
        """Keep updates until `finish`, since a file of them is lost if its run is killed."""
        if lines:
            with self._updates.open("ab") as file:
                file.truncate(self.bytes_held)  # any more were never committed
                file.write(lines)
                file.flush()
                os.fsync(file.fileno())
            self.note(_HELD, b"%d" % (self.bytes_held + len(lines)))

    def held(self) -> Iterator[bytes]:
        if self.bytes_held:
            os.truncate(self._updates, self.bytes_held)
            with self._updates.open("rb") as file:
                yield from filter(bytes.strip, file)

    def forget(self, author: str) -> bool:
        """Erase an author. Says whether there was one."""
        if self._updates.exists():
            os.truncate(self._updates, self.bytes_held)
            start = b'{"author":%s,' % updates.encode(author)
            with self._updates.open("r+b") as file:
                while line := file.readline():
                    if line.startswith(start):  # blanked, so that the committed length still holds
                        file.seek(-len(line), os.SEEK_CUR)
                        file.write(b"\n" * len(line))
        known = self.state(author) is not None
        if known:
            self._table.write({author.encode(): None})
        return known

    def commit(self) -> None:
        self._table.write(self._staged)
        self._staged.clear()


@contextmanager
def writing(state_dir: Path) -> Iterator[Archive]:
    """Open a state folder, or make one, for this process alone."""
    folder = state_dir / "replay"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    busy = f"{state_dir} is in use by another byline command; wait for it to end"
    with locked(folder / "in-use", busy), closing(Table(folder, _REMEDY)) as table:
        yield Archive(table)


@contextmanager
def changing(state_dir: Path) -> Iterator[Archive]:
    """As `writing`, for a folder that must exist."""
    with reading(state_dir):
        pass
    with writing(state_dir) as archive:
        yield archive
        archive.settle()


@contextmanager
def reading(state_dir: Path) -> Iterator[tuple[Archive, Manifest]]:
    """Open a state folder as it stands, even while a replay is adding to it."""
    folder = state_dir / "replay"
    if folder.is_dir():
        table = Table(folder, _REMEDY, read_only=True)
        if manifest := (archive := Archive(table)).manifest:
            yield archive, manifest
            return
    raise BylineError(f"{state_dir} holds no replay; give the --state-dir of `byline replay`")
