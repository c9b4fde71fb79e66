"""Posts as columns: gathered from records, or from the Arrow tables of Parquet and data frames."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any, Self

import numpy as np

from byline.arrays import Flags, Ints
from byline.posts.batch import FIELDS, LONGEST_NAME, TEXT_LIMIT, Batch, Post, Posts
from byline.strings import Strings, packed

Flaws = dict[str, Flags]  # the rows that hold no post, by cause
_ENOUGH_POSTS, _ENOUGH_BYTES = 5000, 2_000_000


@dataclass(frozen=True)
class Columns(Batch):
    """A batch that need never become Python objects."""

    fields: dict[str, Strings]
    positions: Ints

    @classmethod
    def of(cls, columns: dict[str, Any], first_position: int) -> Self:
        fields = {name: _strings(column) for name, column in columns.items()}
        return cls(fields, first_position + np.arange(len(fields["author"])))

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
            parts.append(packed(list(map(attrgetter(name), posts.records))))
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


def as_text(table: Any, places: list[int | None]) -> tuple[dict[str, Any], Flaws]:
    """Each field's column, from the given place. Raises ValueError if one cannot be text."""
    import pyarrow as pa

    flaws: dict[str, Any] = {}
    columns, nothing = {}, pa.chunked_array([pa.nulls(len(table))])
    for name, place in zip(FIELDS, places, strict=True):
        try:
            columns[name] = _text(nothing if place is None else table[place], name, flaws)
        except pa.ArrowException as error:
            raise ValueError(f"column `{table.column_names[place]}` is not text: {error}") from None
    return columns, {cause: rows.fill_null(False).to_numpy() for cause, rows in flaws.items()}


def _text(column: Any, name: str, flaws: dict[str, Any]) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    kind = column.type
    if pa.types.is_dictionary(kind) and pa.types.is_string_view(kind.value_type):
        column = column.cast(pa.dictionary(kind.index_type, pa.large_string()))
    if pa.types.is_floating(kind) and name in ("author", "id"):
        whole = 2.0 ** (np.finfo(kind.to_pandas_dtype()).nmant + 1)
        rounded = pc.greater_equal(pc.abs(column), whole)
        flaws[f"a float has rounded the {name}; read it as text"] = rounded
        broken = pc.not_equal(pc.floor(column), column)  # as NaN is, which marks a gap
        flaws[f"the {name} is not a whole number"] = pc.and_not(broken, pc.is_nan(column))
        column = pc.if_else(pc.or_(rounded, broken), None, column).cast(pa.int64())
    column = column.cast(pa.large_string()).fill_null("")
    column.validate(full=True)
    if name == "text":
        too_long = pc.greater(pc.binary_length(column), TEXT_LIMIT)
        flaws[f"the text is over {TEXT_LIMIT:,} bytes"] = too_long
        return column
    lengths = pc.utf8_length(column)
    flaws[f"the {name} is over {LONGEST_NAME} characters"] = pc.greater(lengths, LONGEST_NAME)
    if name == "author":
        flaws["the author is missing"] = pc.equal(lengths, 0)
    return pc.replace_substring(column, " ", "T") if pa.types.is_timestamp(kind) else column


def _strings(column: Any) -> Strings:
    array = column.combine_chunks()
    _, starts, data = array.buffers()
    offsets = np.frombuffer(starts, np.int64)[array.offset : array.offset + len(array) + 1]
    return Strings(
        np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]].copy(), offsets - offsets[0]
    )
