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
from byline.posts.reading import MOST, Stretch, cut_short, places_in
from byline.results import as_meant
from byline.sheets import GAPS, Header, is_rounded_id, rows_of

_NONE = GAPS | {"na", "none"}  # for an id or a time
_is_whole = re.compile(r"\d+\.0").fullmatch
_FEWER = "it has fewer cells than the header"


def read_table(blocks: Iterable[bytes], header: Header, fields: Fields) -> Iterator[Stretch]:
    csv.field_size_limit(max(csv.field_size_limit(), RECORD_LIMIT))
    lines = _Lines(blocks)
    titles = next(islice(rows_of(lines, header.delimiter, False), header.rows_before, None))
    table = _Table(titles, fields, lines, rows_of(lines, header.delimiter))
    while not table.is_over:
        yield table.stretch()
    if table.is_cut_short:
        raise cut_short(f"line {lines.number:,}")


class _Lines:
    """Lines of text for a CSV reader, which never gets more than the record limit for one row."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks, self._rest = iter(blocks), b""
        self.waiting: deque[bytes] = deque()
        self.number = self.held = 0  # lines given so far, and bytes since a row began
        self.is_last_open = False  # whether the file ended with no line break

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        if not (self.waiting or self._refill()):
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
        while ((ends := piece.endswith((b"\n", b"\r"))), quotes % 2) != (True, 0):
            if not (self.waiting or self._refill()):
                return
            piece = self.waiting.popleft()
            self.number, quotes = self.number + ends, quotes + piece.count(b'"')


class _Table:
    def __init__(
        self, titles: list[str], fields: Fields, lines: _Lines, rows: Iterator[list[str]]
    ) -> None:
        self._lines, self._rows = lines, rows
        self._titles, self._width = titles, len(titles)
        self._least = max(place for place, title in enumerate(titles, 1) if title.strip())
        places = places_in(titles, fields)
        self._cells = itemgetter(*(-1 if place is None else place for place in places))
        self._text_title = titles[places[1] or 0]
        self.is_over = self.is_cut_short = False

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
            except (csv.Error, ValueError) as error:
                # A stray quote swallows lines, each of which may have been a post.
                bad += (
                    lines.number - first + 1
                    if isinstance(error, csv.Error) or lines.held > RECORD_LIMIT
                    else 1
                )
                causes.append(self._cause(error, first))
            if not lines.waiting:
                break
        return Stretch(Posts(posts, np.array(numbers, np.int64)), 0, bad, causes)

    def _post(self, row: list[str]) -> Post | None:
        if len(row) != self._width:
            if not any(map(str.strip, row)):
                return None
            if len(row) < self._least:
                raise ValueError(_FEWER)
            if any(map(str.strip, row[self._width :])):
                raise ValueError("it has more cells than the header; put its text in quotes")
        row.append("")  # the cell of a field that has no column
        author, text, id, time = self._cells(row)
        author, id, time = author.strip(), id.strip(), time.strip()
        if not author and not any(map(str.strip, row)):
            return None
        if text == self._text_title and row[1 : self._least] == self._titles[1 : self._least]:
            return None  # joined files repeat the header
        if ("+" in author and is_rounded_id(author)) or ("+" in id and is_rounded_id(id)):
            raise ValueError("a spreadsheet has rounded the author or id; import them as text")
        if author.endswith(".0") or id.endswith(".0"):  # a column with gaps, saved as floats
            author, id = (each[:-2] if _is_whole(each) else each for each in (author, id))
        f"{author}{text}{id}{time}".encode()  # raises where the bytes were not UTF-8
        if cause := oversize(text):
            raise ValueError(cause)
        id = "" if len(id) < 5 and id.casefold() in _NONE else id
        time = "" if len(time) < 5 and time.casefold() in _NONE else time
        return post_of(as_meant(author), text, id, time)

    def _cause(self, error: Exception, first: int) -> str:
        lines, cause = self._lines, str(error)
        self.is_cut_short |= "end of data" in cause or (cause == _FEWER and lines.is_last_open)
        if isinstance(error, UnicodeError):
            cause = "it is not UTF-8; save the file as CSV UTF-8"
        elif isinstance(error, csv.Error):
            cause = f"not valid CSV ({error}); look for a stray quote"
        where = (
            f"lines {first:,} to {lines.number:,}" if lines.number > first else f"line {first:,}"
        )
        return f"{where}: {cause}"
