"""Posts in CSV."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from operator import itemgetter
from typing import Self

import numpy as np

from byline.posts.batch import RECORD_LIMIT, Post, Posts
from byline.posts.decoder import TOO_LONG, oversize
from byline.posts.fields import Fields
from byline.posts.plain import post_of
from byline.posts.reading import MOST, FileError, Stretch, cut_short, places_in
from byline.posts.unpacking import DAMAGED
from byline.results import as_meant
from byline.sheets import GAPS, Header, is_rounded_id, rows_of

_NO_TAG = GAPS | {"na", "none"}
_NO_AUTHOR = frozenset(("NA", "N/A", "#N/A", "<NA>", "NaN", "NULL", r"\N"))  # but Nan is a name
_FEWER = "it has fewer cells than the header"
_is_whole = re.compile(r"\d+\.0").fullmatch


def read_table(blocks: Iterable[bytes], header: Header, fields: Fields) -> Iterator[Stretch]:
    csv.field_size_limit(max(csv.field_size_limit(), RECORD_LIMIT))
    lines = _Lines(blocks)
    titles = next(islice(rows_of(lines, header.delimiter, False), header.rows_before, None))
    table = _Table(lines, header.delimiter, titles, fields)
    while not table.is_over:
        yield table.stretch()
    if table.failure:
        raise table.failure


class _Lines:
    """Lines of text for a CSV reader, which never gets more than the record limit for one row."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks, self._rest = iter(blocks), b""
        self.waiting: deque[bytes] = deque()
        self.number = self.held = 0  # lines given so far, and bytes since a row began
        self.is_used_up = False
        self.is_last_open = False  # whether the file ended with no line break

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        if not (self.waiting or self._refill()):
            self.is_used_up = True
            raise StopIteration
        line = self.waiting.popleft()
        self.number += 1
        self.held += len(line)
        if self.held > RECORD_LIMIT:
            self._pass_over_row(line)
            raise ValueError(TOO_LONG)
        return line.decode(errors="surrogateescape")

    def _refill(self) -> bool:
        for block in self._blocks:
            self.waiting.extend((self._rest + block).splitlines(keepends=True))
            last = self.waiting[-1] if self.waiting else b"\n"
            is_whole = last.endswith(b"\n") or len(last) > RECORD_LIMIT
            self._rest = b"" if is_whole else self.waiting.pop()
            if self.waiting:
                return True
        if self._rest:
            self.waiting.append(self._rest)
            self._rest, self.is_last_open = b"", not self._rest.endswith(b"\r")
        return bool(self.waiting)

    def _pass_over_row(self, piece: bytes) -> None:
        """Up to a line break outside quotes. A row that had an earlier line was within some."""
        quotes = (self.held > len(piece)) + piece.count(b'"')
        while True:
            is_ended = piece.endswith((b"\n", b"\r"))
            if (is_ended and quotes % 2 == 0) or not (self.waiting or self._refill()):
                return
            piece = self.waiting.popleft()
            self.number += is_ended
            quotes += piece.count(b'"')


class _Table:
    def __init__(self, lines: _Lines, delimiter: str, titles: list[str], fields: Fields) -> None:
        self._lines, self._rows, self._fields = lines, rows_of(lines, delimiter), fields
        self._has_tabs = delimiter == "\t"
        self._adopt(titles)
        self.is_over = False
        self.failure: Exception | None = None  # to be raised once the rows before it are given

    def stretch(self) -> Stretch:
        """The rows that have come so far, so that a pipe is not held back."""
        lines, posts, numbers, bad, causes = self._lines, [], [], 0, []
        for _ in range(MOST):
            first, lines.held = lines.number + 1, 0
            try:
                if post := self._post(next(self._rows)):
                    posts.append(post)
                    numbers.append(first)
            except StopIteration:
                self.is_over = True
            except (FileError, *DAMAGED) as error:
                self.is_over, self.failure = True, error
            except (csv.Error, ValueError) as error:
                # A stray quote swallows lines, each of which may have been a post.
                has_swallowed = isinstance(error, csv.Error) or lines.held > RECORD_LIMIT
                bad += lines.number - first + 1 if has_swallowed else 1
                causes.append(self._cause(error, first))
            if self.is_over or not lines.waiting:
                break
        return Stretch(Posts(posts, np.array(numbers, np.int64)), 0, bad, causes)

    def _adopt(self, titles: list[str]) -> None:
        places = places_in(titles, self._fields)
        self._cells = itemgetter(*(-1 if place is None else place for place in places))
        self._width, self._titles = len(titles), set(map(_as_title, titles))
        self._least = max(place for place, title in enumerate(titles, 1) if title.strip())

    def _is_header(self, row: list[str]) -> bool:
        """Joined files each bring their own, with perhaps another order."""
        titles = list(map(_as_title, row))
        if is_one := {*map(_as_title, self._fields.names[:2])} <= {*titles}:
            self._adopt(titles)
        return is_one

    def _post(self, row: list[str]) -> Post | None:
        if len(row) != self._width:
            if not any(map(str.strip, row)) or self._is_header(row):
                return None
            if len(row) < self._least:
                raise ValueError(_FEWER)
            if any(map(str.strip, row[self._width :])):
                raise ValueError("it has more cells than the header; put its text in quotes")
        author, text, id, time = self._cells([*row, ""])  # the last, for a field with no column
        if _as_title(author) in self._titles and self._is_header(row):
            return None
        if not (author := author.strip()) and not any(map(str.strip, row)):
            return None
        if self._has_tabs and 0 < text.count("\t") == (self._width - 1) * text.count("\n"):
            raise csv.Error("a cell holds whole rows")
        f"{author}{text}{id}{time}".encode()  # raises where the bytes were not UTF-8
        if cause := oversize(text):
            raise ValueError(cause)
        author = "" if author in _NO_AUTHOR else as_meant(_unrounded(author))
        return post_of(author, text, _unrounded(_tag(id)), _tag(time))

    def _cause(self, error: Exception, first: int) -> str:
        lines, cause = self._lines, str(error)
        where = (
            f"lines {first:,} to {lines.number:,}" if lines.number > first else f"line {first:,}"
        )
        if cause == _FEWER and lines.is_last_open:
            self.failure = cut_short(where)
        elif isinstance(error, UnicodeError):
            cause = "it is not UTF-8; save the file as CSV UTF-8"
        elif isinstance(error, csv.Error):
            cause = f"not valid CSV ({error}); look for a stray quote, or one that is not doubled"
            if lines.is_used_up:
                self.failure = FileError(f"cut short, or a quote in line {first:,} is never closed")
        return f"{where}: {cause}"


def _as_title(cell: str) -> str:
    return cell.strip('\ufeff" ').casefold()


def _tag(cell: str) -> str:
    cell = cell.strip()
    return "" if len(cell) < 5 and cell.casefold() in _NO_TAG else cell


def _unrounded(name: str) -> str:
    """A column of numbers with gaps is saved as floats, which may have lost digits."""
    if "+" in name and is_rounded_id(name):
        raise ValueError("a spreadsheet has rounded the author or id; import them as text")
    return name[:-2] if name.endswith(".0") and _is_whole(name) else name
