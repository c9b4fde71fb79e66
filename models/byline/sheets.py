"""CSV as spreadsheets and exporters save it, for labels and posts alike."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from _csv import Reader

GAPS = frozenset(("", "n/a", "#n/a", "<na>", "nan", "null", r"\n"))  # as programs write them
is_rounded_id = re.compile(r"\d(?:[.,]\d+)?E\+\d\d", re.IGNORECASE).fullmatch

_DELIMITERS = ",;\t|"
_TITLE_ROWS = 20


class Header(NamedTuple):
    delimiter: str
    rows_before: int
    titles: list[str]


def rows_of(lines: Iterable[str], delimiter: str, strict: bool = True) -> "Reader":
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def find_header(text: str, names: Collection[str]) -> Header | None:
    """The first row that has these names among its cells, under any delimiter.

    >>> find_header("My list\\n\\n Author ;party\\n", ["author"])
    Header(delimiter=';', rows_before=2, titles=['Author ', 'party'])
    """
    wanted = set(map(str.casefold, names))
    for delimiter in _DELIMITERS:
        rows = rows_of(io.StringIO(text, newline=""), delimiter, strict=False)
        with suppress(csv.Error):
            for before, row in enumerate(islice(rows, _TITLE_ROWS)):
                if len(row) > 1 and wanted <= {cell.strip().casefold() for cell in row}:
                    return Header(delimiter, before, row)
    return None


def place_of(name: str, titles: Sequence[str]) -> int:
    """Which column has a name, in any letter case. Raises ValueError."""
    places = [n for n, title in enumerate(titles) if title.strip().casefold() == name.casefold()]
    if len(places) != 1:
        problem = "more than one column" if places else "no column"
        raise ValueError(f"{problem} `{name}`; it has {', '.join(filter(None, titles))}")
    return places[0]
