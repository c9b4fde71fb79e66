"""A post, and posts in batches."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple, Self

import msgspec
import numpy as np

from byline.arrays import Flags, Hashes, Ints
from byline.hashing import pair_each
from byline.strings import Strings

Author = Annotated[str, msgspec.Meta(min_length=1, max_length=256)]
Tag = Annotated[str, msgspec.Meta(max_length=256)]


class Post(msgspec.Struct, omit_defaults=True, gc=False):
    author: Author
    text: str
    id: Tag = ""
    time: Tag = ""


class BadRecord(NamedTuple):
    """A record that holds no post. The cause never quotes it, so it is safe to log."""

    row: int
    cause: str


@dataclass(frozen=True)
class Posts:
    """Posts in stream order, each with its position: a line of a file, or an offset."""

    records: list[Post]
    positions: Ints

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)([self.records[row] for row in rows.tolist()], self.positions[rows])

    @cached_property
    def authors(self) -> Strings:
        return Strings.of([post.author for post in self.records])

    @cached_property
    def texts(self) -> Strings:
        return Strings.of([post.text for post in self.records])

    @cached_property
    def ids(self) -> Strings:
        return Strings.of([post.id for post in self.records])

    @cached_property
    def times(self) -> Strings:
        return Strings.of([post.time for post in self.records])

    @cached_property
    def has_id(self) -> Flags:
        return self.ids.lengths > 0

    @cached_property
    def seeds(self) -> Hashes:
        """What each post's random rounding draws on: its author, and its id or else position.

        Not the text: an author who repeats one post would then round the same way for ever.
        """
        seeds = np.where(self.has_id, self.ids.hashes(), self.positions.astype(np.uint64))
        pair_each(self.authors.hashes(), seeds)
        return seeds
