"""Posts as columns, and how records are gathered into them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from byline.arrays import Ints
from byline.posts.batch import FIELDS, Batch, Post, Posts
from byline.strings import Strings, packed

_ENOUGH_POSTS, _ENOUGH_BYTES = 5000, 2_000_000


@dataclass(frozen=True)
class Columns(Batch):
    """A batch that need never become Python objects."""

    fields: dict[str, Strings]
    positions: Ints

    @cached_property
    def records(self) -> list[Post]:  # type: ignore[override]
        return list(map(Post, *(self.fields[name].decoded() for name in FIELDS)))

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)(
            {k: column[rows] for k, column in self.fields.items()}, self.positions[rows]
        )

    def _column(self, field: str) -> Strings:
        return self.fields[field]


class Gatherer:
    """Makes one batch of many small ones, each of which is let go before the next is made.

    Python's objects then stay in the processor's cache, and the arrays are still long.
    """

    def __init__(self) -> None:
        self._packed: dict[str, list[bytes]] = {name: [] for name in FIELDS}
        self._positions = [np.empty(0, np.int64)]
        self.count = self.size = 0

    def add(self, posts: Posts) -> None:
        for name, parts in self._packed.items():
            parts.append(packed(posts.field(name)))
            self.size += len(parts[-1])
        self._positions.append(posts.positions)
        self.count += len(posts)

    def batch(self) -> Columns:
        columns = {k: Strings.of_packed(b"".join(v), self.count) for k, v in self._packed.items()}
        return Columns(columns, np.concatenate(self._positions))


def gathered(batches: Iterable[Batch]) -> Iterator[Batch]:
    """The same posts, in batches of columns that are long enough to bear what each costs."""
    gatherer = Gatherer()
    for posts in batches:
        if isinstance(posts, Posts):
            gatherer.add(posts)
        is_full = gatherer.count >= _ENOUGH_POSTS or gatherer.size >= _ENOUGH_BYTES
        if is_full or (gatherer.count and isinstance(posts, Columns)):
            yield gatherer.batch()
            gatherer = Gatherer()
        if isinstance(posts, Columns):
            yield posts
    if gatherer.count:
        yield gatherer.batch()
