"""Arrow's tables, as Parquet files and data frames give them, to posts."""

from typing import Any

import numpy as np

from byline.arrays import Flags
from byline.posts.batch import FIELDS, LONGEST_NAME, TEXT_LIMIT
from byline.posts.columns import Columns
from byline.strings import Strings

Flaws = dict[str, Flags]  # the rows that hold no post, by cause


def batch_of(columns: dict[str, Any], first_position: int) -> Columns:
    """From the columns that `as_text` gave."""
    fields = {name: _strings(column) for name, column in columns.items()}
    return Columns(fields, first_position + np.arange(len(fields["author"])))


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
