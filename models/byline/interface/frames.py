"""Data frames, by way of Arrow: those of pandas and Polars among them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Protocol, runtime_checkable

import numpy as np

from byline.errors import BylineError
from byline.posts.arrow import as_text, batch_of
from byline.posts.batch import FIELDS, Batch

_CHUNK = 20_000  # rows


@runtime_checkable
class Frame(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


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
    names = table.column_names
    try:
        columns, flaws = as_text(table, [names.index(n) if n in names else None for n in FIELDS])
    except ValueError as error:
        raise BylineError(f"the posts' {error}") from error
    for cause, rows in flaws.items():
        if rows.any():
            raise BylineError(f"posts, row {rows.argmax():,} counting from 0: {cause}")
    for start in range(0, len(table), _CHUNK):
        some = {name: column[start : start + _CHUNK] for name, column in columns.items()}
        yield batch_of(some, first_position + start)
