"""One partition's states on disk: a copy of its changelog, up to a known offset.

Kafka drops a tombstone a day after it was written, so a copy that was away for longer would keep
the author that it erased. The changelog therefore carries a count of its tombstones, and a copy
counts those that it has seen. One that falls short is thrown away.
"""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from confluent_kafka import Message

from byline.store.table import RESERVED, Table, Writes

ERASED = RESERVED + b"erased"  # in the changelog
_WITNESSED, _OFFSET = RESERVED + b"erasures seen", RESERVED + b"changelog offset"
_REMEDY = "Free some disk space, or delete this folder: it is rebuilt from the changelog"


class Replica:
    def __init__(self, folder: Path) -> None:
        self.table = Table(folder, _REMEDY)

    @property
    def offset(self) -> int:
        """The first changelog offset that the table does not reflect."""
        return self.table.number(_OFFSET)

    @property
    def missed_an_erasure(self) -> bool:
        return self.table.number(_WITNESSED) < self.table.number(ERASED)

    def absorb(self, records: Sequence[Message], from_nothing: bool) -> None:
        """A copy being made from nothing never had the authors whose tombstones are gone."""
        keys, values = map(Message.key, records), list(map(Message.value, records))
        writes = cast(dict[bytes, bytes | None], dict(zip(keys, values, strict=True)))
        if from_nothing and ERASED in writes:
            writes[_WITNESSED] = writes[ERASED]
        self.apply(writes, records[-1], 0 if from_nothing else values.count(None))

    def apply(self, writes: Writes, last: Message, tombstones: int) -> None:
        """Take in the changelog's records up to `last`."""
        counts: dict[bytes, bytes | None] = {_OFFSET: b"%d" % ((last.offset() or 0) + 1)}
        if tombstones:
            counts[_WITNESSED] = b"%d" % (self.table.number(_WITNESSED) + tombstones)
            counts[RESERVED] = None  # so that it is swept, even of one who has posted again
        self.table.write({**writes, **counts})

    def clear(self) -> None:
        self.table.close()
        discard(self.table.folder)
        self.table = Table(self.table.folder, _REMEDY)


def discard(folder: Path) -> None:
    """Delete a folder so that a kill never leaves part of it under its name."""
    doomed = folder.with_name(".byline-discarded")
    shutil.rmtree(doomed, ignore_errors=True)
    shutil.rmtree(folder.rename(doomed))
