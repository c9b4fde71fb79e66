"""Whatever a Python program has for labels, as the rows of a spreadsheet."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from byline.errors import BylineError
from byline.interface.frames import Frame, is_missing, table_of
from byline.interface.posts import File
from byline.posts.plain import WHOLE
from byline.truth import Row, Truth, read_truth, truth_of

AnyLabels: TypeAlias = File | Frame | Mapping[Any, Any] | Iterable[Mapping[str, Any]]


def truth_in(labels: AnyLabels, columns: Sequence[str], optional: Sequence[str]) -> Truth:
    if isinstance(labels, str | PathLike):
        return read_truth(Path(labels), columns, optional)
    return truth_of("labels", _rows(_records(labels, columns)), columns, optional)


def _records(labels: Any, columns: Sequence[str]) -> list[Mapping[Any, Any]]:
    if hasattr(labels, "items") and not hasattr(labels, "columns"):  # a mapping or a series
        return [_record(author, known, columns) for author, known in labels.items()]
    records = (
        table_of(labels, ["author", *columns]).to_pylist()
        if isinstance(labels, Frame)
        else list(labels)
    )
    if not all(isinstance(record, Mapping) for record in records):
        raise BylineError(
            "labels: give a CSV file, a data frame, a dict by author, or dicts of rows"
        )
    return list(records)


def _record(author: object, known: object, columns: Sequence[str]) -> Mapping[Any, Any]:
    if isinstance(known, Mapping):
        return {**known, "author": author}
    if len(columns) != 1:
        raise BylineError(
            f"labels: {author} needs a dict, with a value for each of {', '.join(columns)}"
        )
    return {"author": author, columns[0]: known}


def _rows(records: list[Mapping[Any, Any]]) -> Iterator[Row]:
    if not records:
        raise BylineError("labels: there are none")
    header = list(dict.fromkeys(name for record in records for name in record))
    yield "header", [str(name).strip() for name in header]
    for row, record in enumerate(records):
        if isinstance(author := record.get("author"), float) and abs(author) >= WHOLE:
            raise BylineError(
                f"labels, row {row:,}: a float has rounded the author; read it as text"
            )
        yield f"row {row:,}", [_cell(record.get(name)) for name in header]


def _cell(value: object) -> str:
    """A column of whole numbers with a gap in it comes from pandas as floats."""
    if is_missing(value):
        return ""
    return (
        str(value).removesuffix(".0")
        if isinstance(value, float | np.floating)
        else str(value).strip()
    )
