"""Known labels, from a spreadsheet saved as CSV."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from byline.errors import BylineError
from byline.results import as_meant, check_names
from byline.sheets import GAPS, find_header, is_rounded_id, place_of, rows_of

Truth = dict[str, dict[str, str]]  # column -> author -> value
Row = tuple[str, list[str]]  # what a message calls it, and its cells

_WHOLE = re.compile(r"(-?\d+)\.0+").fullmatch
_FAILED = {"#div/0!", "#ref!", "#value!", "#name?", "#num!", "#null!", "#spill!", "#error!"}
_INVISIBLE = "\u200b\u200e\u200f\u2060\ufeff"  # from pasting, and from joining files


def read_truth(path: Path, columns: Sequence[str], optional: Sequence[str] = ()) -> Truth:
    """Each named column's values by author. An empty cell is no label.

    Letter case and surrounding spaces matter neither in headers nor in values. Of the `optional`
    columns, those that the file lacks are left out. If none is named, all are read.
    """
    try:
        rows = _from_header(path, path.read_text("utf-8-sig"))
        return truth_of(str(path), ((f"line {line}", row) for line, row in rows), columns, optional)
    except UnicodeDecodeError as error:
        raise BylineError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from error
    except csv.Error as error:
        raise BylineError(f"{path}: not valid CSV ({error}); look for a stray quote") from error


def truth_of(
    source: str, rows: Iterator[Row], columns: Sequence[str], optional: Sequence[str]
) -> Truth:
    """As `read_truth`, from rows of which the first is the header."""
    titles = next(rows)[1]
    header = [name.casefold() for name in titles]
    wanted = [name for name in columns if name not in optional or name.casefold() in header]
    columns = wanted or columns or list(filter(None, titles))
    try:
        places = [place_of(name, header) for name in ("author", *columns)]
    except ValueError as error:
        raise BylineError(f"{source}: {error}") from None
    truth: Truth = {column: {} for column in columns}
    named = [header[place] for place in places]
    for name, row in rows:
        where = f"{source}, {name}"
        if any(row[len(header) :]):
            raise BylineError(f"{where}: more cells than the header has; quote or remove some")
        author, *values = (row[place] if place < len(row) else "" for place in places)
        if [cell.casefold() for cell in (author, *values)] == named:  # joined files repeat it
            continue
        if author.casefold() in header and {*map(str.casefold, row)} >= {*named}:
            raise BylineError(f"{where}: a second header, unlike the first; make the columns agree")
        for column, value in zip(columns, values, strict=True):
            if value.casefold() not in GAPS:
                _record(truth[column], author, value, where)
    return {column: tidied(values) for column, values in truth.items()}


def read_rows(path: Path, columns: Sequence[str]) -> dict[str, dict[str, str | None]]:
    """Each listed author's value in the named columns, or in all. An empty cell is None."""
    found = read_truth(path, ["author", *columns] if columns else [])
    names = [name for name in found if name.casefold() != "author"]
    authors = dict.fromkeys(author for labels in found.values() for author in labels)
    if not (authors and names):
        raise BylineError(f"{path}: it has no labels; it needs a row for each known author")
    return {author: {name: found[name].get(author) for name in names} for author in authors}


def tidied(labels: Mapping[str, str]) -> dict[str, str]:
    """One attribute's labels, without gaps and with each label in one spelling."""
    given = {author: value for author, value in labels.items() if value.casefold() not in GAPS}
    return _spelled_alike(_without_na(given))


def with_groups(
    read: Callable[[Sequence[str], Sequence[str]], Truth],
    attributes: Sequence[str],
    group: str | None,
    any_will_do: bool = False,
) -> tuple[Truth, dict[str, str]]:
    """The attributes' labels and each author's group, in one reading: it may be of a pipe."""
    check_names(attributes)
    found = read([*attributes, *filter(None, [group])], attributes if any_will_do else ())
    truth = {name: found[name] for name in attributes if found.get(name) or not any_will_do}
    if not truth:
        raise BylineError(f"the labels have nothing in the columns {', '.join(attributes)}")
    return truth, found[group] if group else {}


def _from_header(path: Path, text: str) -> Iterator[tuple[int, list[str]]]:
    """Numbered rows, starting at the header."""
    if not (header := find_header(text, ["author"])):
        raise BylineError(
            f"{path}: no header found; it needs a column `author` and one per attribute"
        )
    rows = rows_of(io.StringIO(text), header.delimiter)
    numbered = ((rows.line_num, list(map(_bare, row))) for row in rows)
    return islice(numbered, header.rows_before, None)


def _bare(cell: str) -> str:
    return as_meant(cell.strip().strip(_INVISIBLE).strip())


def _record(labels: dict[str, str], author: str, value: str, where: str) -> None:
    if not author:
        raise BylineError(f"{where}: a label with no author; fill in or remove the row")
    if is_rounded_id(author):
        raise BylineError(
            f"{where}: a spreadsheet has rounded the author to {author}; "
            "import the ids again, as text"
        )
    if value.casefold() in _FAILED:
        raise BylineError(
            f"{where}: {value} is a formula that failed; correct it or leave it empty"
        )
    if essence(labels.setdefault(author, value)) != essence(value):
        raise BylineError(f"{where}: {author} is both {labels[author]} and {value}; keep one")


def essence(label: str) -> str:
    """What the spellings of one label share.

    >>> [essence(each) for each in ("Cat", "ｃａｔ.", "Tom  cat", "1.0", "1.50")]
    ['cat', 'cat', 'tom cat', '1', '1.50']
    """
    plain = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    return whole[1] if (whole := _WHOLE(plain)) else plain.removesuffix(".")


def _without_na(labels: dict[str, str]) -> dict[str, str]:
    """`NA` is how R writes a gap; but among two-letter codes, it is North America or Namibia."""
    if all(len(value) == 2 and value.isalpha() and value.isupper() for value in labels.values()):
        return labels
    return {author: value for author, value in labels.items() if value != "NA"}


def _spelled_alike(labels: dict[str, str]) -> dict[str, str]:
    """Give each label its commonest spelling."""
    rarest_first = reversed(Counter(labels.values()).most_common())
    spellings = {essence(value): value for value, _ in rarest_first}
    return {author: spellings[essence(value)] for author, value in labels.items()}
