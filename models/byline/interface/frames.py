"""Data frames, by way of Arrow: those of pandas and Polars among them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from byline.arrays import Ints
from byline.errors import BylineError
from byline.posts.batch import FIELDS, LONGEST_NAME, Batch
from byline.posts.plain import RECORD_LIMIT
from byline.strings import Strings

_CHUNK = 20_000  # rows
WHOLE = 2**53  # from here on, floats skip whole numbers


@runtime_checkable
class Frame(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


@dataclass(frozen=True)
class Columns(Batch):
    """A batch that never becomes Python objects."""

    fields: dict[str, Strings]
    positions: Ints

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)(
            {k: column[rows] for k, column in self.fields.items()}, self.positions[rows]
        )

    def _column(self, field: str) -> Strings:
        return self.fields[field]


def is_missing(value: Any) -> bool:
    """None, or one of the ways in which numpy and pandas mark a gap."""
    return (
        value is None
        or type(value).__name__ == "NAType"
        or (np.ndim(value) == 0 and value != value)
    )


def table_of(frame: Any, names: Sequence[str]) -> Any:
    """An Arrow table. Of a pandas frame, only the named columns, since others may hold anything."""
    import pyarrow as pa

    try:
        if not hasattr(frame, "reset_index"):
            return pa.table(frame)
        wanted = set(map(str.casefold, names))
        for name in frame.index.names:
            if str(name).casefold() in wanted and name not in frame.columns:
                frame = frame.reset_index(name)
        columns = ((str(name), column) for name, column in frame.items())
        kept = [
            (name, _array(c) if name.strip().casefold() in wanted else pa.nulls(len(c)))
            for name, c in columns
        ]
        return pa.table([array for _, array in kept], names=[name for name, _ in kept])
    except (pa.ArrowException, UnicodeError, AttributeError) as error:
        raise BylineError(f"the data frame cannot be read: {error}") from error


def _array(column: Any) -> Any:
    import pyarrow as pa

    with suppress(pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):  # numbers and text, mixed
        if not isinstance((array := pa.array(column, from_pandas=True)).type, pa.UuidType):
            return array
    return pa.array(column.astype("string"))


def posts_in(frame: Frame, first_position: int) -> Iterator[Batch]:
    """A frame's posts. It is checked whole before the first of them."""
    table = table_of(frame, FIELDS)
    for name in FIELDS:
        if table.column_names.count(name) not in ((1,) if name in FIELDS[:2] else (0, 1)):
            raise BylineError(
                f"the posts need one column `{name}`, but have {', '.join(table.column_names)}"
            )
    columns = {name: _text(table, name) for name in FIELDS}
    for start in range(0, len(table), _CHUNK):
        fields = {
            name: _strings(column[start : start + _CHUNK]) for name, column in columns.items()
        }
        yield Columns(fields, first_position + start + np.arange(len(fields["author"])))


def _text(table: Any, name: str) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    column = table[name] if name in table.column_names else pa.chunked_array([pa.nulls(len(table))])
    try:
        if pa.types.is_dictionary(column.type) and pa.types.is_string_view(column.type.value_type):
            column = column.cast(pa.dictionary(column.type.index_type, pa.large_string()))
        if pa.types.is_floating(column.type) and name in ("author", "id"):
            whole = 2.0 ** (np.finfo(column.type.to_pandas_dtype()).nmant + 1)
            _refuse(
                pc.greater_equal(pc.abs(column), whole),
                f"a float has rounded the {name}; read it as text",
            )
            column = column.cast(pa.int64())
        column = column.cast(pa.large_string()).fill_null("")
    except pa.ArrowException as error:
        raise BylineError(f"the posts' column `{name}` is not text: {error}") from error
    if name == "text":
        _refuse(
            pc.greater(pc.binary_length(column), RECORD_LIMIT),
            f"the text is over {RECORD_LIMIT:,} bytes",
        )
        return column
    lengths = pc.utf8_length(column)
    _refuse(pc.greater(lengths, LONGEST_NAME), f"the {name} is over {LONGEST_NAME} characters")
    if name == "author":
        _refuse(pc.equal(lengths, 0), "the author is missing")
    is_time = name in table.column_names and pa.types.is_timestamp(table[name].type)
    return pc.replace_substring(column, " ", "T") if is_time else column


def _refuse(faults: Any, cause: str) -> None:
    import pyarrow.compute as pc

    if (row := pc.index(faults, True).as_py()) >= 0:
        raise BylineError(f"posts, row {row:,} counting from 0: {cause}")


def _strings(column: Any) -> Strings:
    array = column.combine_chunks()
    _, starts, data = array.buffers()
    offsets = np.frombuffer(starts, np.int64)[array.offset : array.offset + len(array) + 1]
    return Strings(
        np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]].copy(), offsets - offsets[0]
    )
