"""A post, and posts in batches."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple, Self

import msgspec
import numpy as np

from byline.arrays import Flags, Hashes, Ints
from byline.hashing import pair_each
from byline.strings import Strings

RECORD_LIMIT = 8_000_000  # bytes; a page of 500 tweets with their context is about a quarter
TEXT_LIMIT = 1_000_000  # bytes
LONGEST_NAME = 256  # characters of an author, an id or a time
Author = Annotated[str, msgspec.Meta(min_length=1, max_length=LONGEST_NAME)]
Tag = Annotated[str, msgspec.Meta(max_length=LONGEST_NAME)]


class Post(msgspec.Struct, omit_defaults=True, gc=False):
    author: Author
    text: str
    id: Tag = ""
    time: Tag = ""


FIELDS = Post.__struct_fields__


class BadRecord(NamedTuple):
    """A record that holds no post. The cause never quotes it, so it is safe to log."""

    row: int
    cause: str


class Batch(ABC):
    """Posts in stream order, each with its position: a line of a file, a row, or an offset."""

    positions: Ints
    records: list[Post]

    def __len__(self) -> int:
        return len(self.positions)

    @abstractmethod
    def __getitem__(self, rows: Ints) -> Self: ...

    @abstractmethod
    def _column(self, field: str) -> Strings: ...

    @cached_property
    def authors(self) -> Strings:
        return self._column("author")

    @cached_property
    def texts(self) -> Strings:
        return self._column("text")

    @cached_property
    def ids(self) -> Strings:
        return self._column("id")

    @cached_property
    def times(self) -> Strings:
        return self._column("time")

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


@dataclass(frozen=True)
class Posts(Batch):
    """A batch of records."""

    records: list[Post]
    positions: Ints

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)([self.records[row] for row in rows.tolist()], self.positions[rows])

    def _column(self, field: str) -> Strings:
        return Strings.of(self.field(field))

    def field(self, name: str) -> list[str]:
        """Python reads an attribute faster where it is written out than by `getattr`."""
        match name:
            case "author":
                return [post.author for post in self.records]
            case "text":
                return [post.text for post in self.records]
            case "id":
                return [post.id for post in self.records]
            case _:
                return [post.time for post in self.records]
