"""What an agent gets as one event."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol


class Record(Protocol):
    offset: int
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes | None]]


@dataclass(frozen=True)
class Batch:
    """Consecutive committed records of one partition; none, if only markers were passed.

    No later batch of the partition is fetched, and no offset is committed, until `finish()`.
    """

    topic: str
    partition: int
    records: Iterable[Record] = field(repr=False)  # to be read once; logs must not show posts
    generation: int  # of the group, when they were fetched
    finish: Callable[[], None] = field(repr=False)
