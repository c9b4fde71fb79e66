"""A row for each author, as CSV, JSON Lines or Parquet."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from byline.errors import BylineError
from byline.files import STDOUT
from byline.state.layout import Attribute
from byline.updates import Columns

Header = list[tuple[str, type]]
Writer = Callable[[BinaryIO, Header, Iterable[Columns]], None]

# A spreadsheet that splits at semicolons or tabs ignores CSV's quotes, so a cell may start after
# any break. It may also drop blanks and quotes before a sign, and take a wide sign for a plain one.
_BREAK = r"[;\t\r\n]"
_FORMULA = rf"""(?:(?!{_BREAK})[\s\0-\x1f\u200b-\u200f\ufeff"'])*+[-+=@−＝＋－＠﹦﹢﹣﹫]"""
_FIRST = rf"(?![-+][0-9]+\Z)(?={_FORMULA}|'*+[\t\r\n])"
_UNGUARDED = re.compile(rf"\A{_FIRST}|(?<={_BREAK})(?={_FORMULA})")
_GUARD = re.compile(rf"\A'{_FIRST}|(?<={_BREAK})'(?={_FORMULA})")
_SUSPECT = re.compile(rf"{_BREAK}(?:{_FORMULA}|'*+{_BREAK})").search


def header_for(attributes: Sequence[Attribute]) -> Header:
    """Each column's name and type. A number has no probability, so that column stays empty."""
    header: Header = [("author", str)]
    for each in attributes:
        header += [(each.name, str if each.classes else float), (f"{each.name}_probability", float)]
    return [*header, ("evidence", int)]


def check_names(attributes: Sequence[str]) -> None:
    if not attributes:
        raise BylineError("no attribute is named; give the name of a column of the labels")
    header = header_for([Attribute(name, ()) for name in attributes])
    columns = [name.casefold() for name, _ in header]
    if clash := next((name for name in columns if columns.count(name) > 1), None):
        raise BylineError(f"results would have two columns `{clash}`; check the attributes' names")


def writer_for(path: Path) -> Writer:
    writers = {".csv": _csv, ".jsonl": _json_lines, ".ndjson": _json_lines, ".parquet": _parquet}
    suffix = ".csv" if path == STDOUT or path.is_char_device() else path.suffix.lower()
    if suffix not in writers:
        raise BylineError(f"{path}: unknown format; end the name with .csv, .jsonl or .parquet")
    return writers[suffix]


def _as_text(cells: list[str | None]) -> list[str | None]:
    """Put an apostrophe before whatever a spreadsheet would run.

    >>> _as_text(["=1+1", "-5", "a-b", "a; @b", None])
    ["'=1+1", '-5', 'a-b', "a;' @b", None]
    """
    if not _SUSPECT(";" + ";".join(filter(None, cells))):  # one search spares most columns
        return cells
    return [cell and _UNGUARDED.sub("'", cell) for cell in cells]


def as_meant(cell: str) -> str:
    """A cell of a CSV that byline wrote, without those apostrophes."""
    return _GUARD.sub("", cell) if "'" in cell else cell


def _csv(file: BinaryIO, header: Header, chunks: Iterable[Columns]) -> None:
    def write(rows: Iterable[Iterable[Any]]) -> None:
        csv.writer(text := io.StringIO()).writerows(rows)
        file.write(text.getvalue().encode())

    write([_as_text([name for name, _ in header])])
    for columns in chunks:
        kinds = zip(columns, header, strict=True)
        safe = [_as_text(column) if kind is str else column for column, (_, kind) in kinds]
        write(zip(*safe, strict=True))


def _json_lines(file: BinaryIO, header: Header, chunks: Iterable[Columns]) -> None:
    names, encoder = [name for name, _ in header], msgspec.json.Encoder()
    for columns in chunks:
        rows = zip(*columns, strict=True)
        file.write(encoder.encode_lines([dict(zip(names, row, strict=True)) for row in rows]))


def arrow_schema(header: Header) -> Any:
    import pyarrow as pa

    types = {str: pa.string(), float: pa.float64(), int: pa.int64()}
    return pa.schema([(name, types[kind]) for name, kind in header])


def _parquet(file: BinaryIO, header: Header, chunks: Iterable[Columns]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with pq.ParquetWriter(file, schema := arrow_schema(header)) as writer:
        for columns in chunks:
            writer.write_table(pa.table(columns, schema=schema))
