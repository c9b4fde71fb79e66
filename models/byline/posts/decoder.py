"""Records of JSON to posts. Files and topics go through this alike."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec
import numpy as np

from byline.arrays import Ints
from byline.posts.batch import RECORD_LIMIT, TEXT_LIMIT, BadRecord, Post, Posts
from byline.posts.fields import USUAL, Fields
from byline.posts.formats.record import UNREADABLE, Found
from byline.posts.mapping import Mapped
from byline.posts.nesting import DEEPEST, Splitter, too_deep
from byline.posts.recognition import Recogniser, form_of, values_in

TOO_LONG = f"the record is longer than {RECORD_LIMIT:,} bytes"
TRUNCATED = "the record is cut short"
_TOO_DEEP = f"the record is nested more than {DEEPEST} deep"
_MOST_ITEMS = 10_000  # of a record that is an array
# An escape that is whole, or else half a character: what is left of an emoji where text was cut.
_ESCAPE = re.compile(rb"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)
_decode_plain = msgspec.json.Decoder(Post).decode


class Decoded(NamedTuple):
    """A page has several posts in one row. Each of its items counts as a record."""

    posts: Posts
    rows: Ints  # of the records that the posts came from
    skipped: int
    bad: list[BadRecord]


class Decoder:
    """What a record gives depends on that record alone.

    >>> records = [b'{"author": 7, "text": "hi"}', b'{"limit": {}}', b'{"user": {}}']
    >>> posts, rows, skipped, bad = Decoder().decode(records, np.arange(3))
    >>> posts.records, skipped
    ([Post(author='7', text='hi', id='', time='')], 1)
    >>> bad[0].cause
    'as a Twitter v1.1 tweet: Object missing required field `id_str` - at `$.user`'
    """

    def __init__(
        self, fields: Fields = USUAL, read: Callable[[bytes], Found] | None = None
    ) -> None:
        self._may_be_plain = fields == USUAL and not read
        self._read = read or (Recogniser() if fields == USUAL else Mapped(fields)).read

    def decode(self, records: Sequence[bytes], positions: Ints) -> Decoded:
        longest = max(map(len, records), default=0)
        refused = _past_limits(records) if longest > 2 * DEEPEST else {}
        if self._may_be_plain and not refused and longest <= TEXT_LIMIT:
            with suppress(*UNREADABLE):
                posts = list(map(_decode_plain, records))
                return Decoded(Posts(posts, positions), np.arange(len(records)), 0, [])

        read, posts, rows, skipped, bad = self._read, [], [], 0, []
        for row, record in enumerate(records):
            try:
                if row in refused or not record:
                    bad.append(BadRecord(row, refused.get(row, "the record is empty")))
                    continue
                found = read(record)
            except UNREADABLE as error:
                items: Sequence[Post | str | None] = self._salvaged(record, error)
            else:
                if type(found) is Post and len(record) <= TEXT_LIMIT:
                    posts.append(found)
                    rows.append(row)
                    continue
                items = _listed(found)
            for item in items:
                if item is None:
                    skipped += 1
                elif isinstance(item, str):
                    bad.append(BadRecord(row, item))
                elif cause := oversize(item.text):
                    bad.append(BadRecord(row, cause))
                else:
                    posts.append(item)
                    rows.append(row)
        kept = np.array(rows, np.int64)
        return Decoded(Posts(posts, _told_apart(positions, kept, posts)), kept, skipped, bad)

    def _salvaged(self, record: bytes, error: BaseException) -> list[Post | str | None]:
        """What is left of a record that failed as a whole: its posts, and causes for the rest."""
        mended = _ESCAPE.sub(lambda found: found[1] or rb"\ufffd", record)
        if (array := _array_in(mended)) is None:
            return [_cause(error)] if mended == record else self._items(mended)
        splitter = Splitter()
        parts = splitter.split(array, _MOST_ITEMS + 1)
        if len(parts) > _MOST_ITEMS:
            return [f"the record is an array of over {_MOST_ITEMS:,} items"]
        if not splitter.is_at_rest:
            return [TRUNCATED]
        return [item for part in parts for item in self._items(part)] or [None]

    def _items(self, record: bytes) -> list[Post | str | None]:
        try:
            return [*_listed(self._read(record))]
        except UNREADABLE as error:
            return [_cause(error)]


def oversize(text: str) -> str | None:
    """Why a text is too long for a post, if it is. It would not fit Kafka's default limit."""
    if 4 * len(text) > TEXT_LIMIT and len(text.encode()) > TEXT_LIMIT:
        return f"the text is over {TEXT_LIMIT:,} bytes"
    return None


def ranks_in(rows: Ints) -> Ints:
    """How many posts before each came from the same record.

    >>> ranks_in(np.array([3, 5, 5, 5, 6])).tolist()
    [0, 0, 1, 2, 0]
    """
    return np.arange(len(rows)) - np.searchsorted(rows, rows)


def _told_apart(positions: Ints, rows: Ints, posts: list[Post]) -> Ints:
    """Posts with no id round by their positions, so those of one record must not share one."""
    positions, ranks = positions[rows], ranks_in(rows)
    for place in ranks.nonzero()[0].tolist():
        positions[place] += 0 if posts[place].id else ranks[place] << 44
    return positions


def _array_in(record: bytes) -> bytes | None:
    """The record if it is an array, or what it holds if it is a page."""
    if record.lstrip().startswith(b"["):
        return record
    with suppress(*UNREADABLE):
        if (form := form_of(values := values_in(record))) and form.IS_PAGE:
            return held if (held := bytes(values[form.SIGN])).startswith((b"[", b"{")) else None
    return None


def _listed(found: Found) -> Sequence[Post | None]:
    return found if isinstance(found, list) else [found]


def _past_limits(records: Sequence[bytes]) -> dict[int, str]:
    lengths = np.fromiter(map(len, records), np.int64, len(records))
    deep = np.flatnonzero(too_deep(records, lengths)).tolist()
    long = np.flatnonzero(lengths > RECORD_LIMIT).tolist()
    return dict.fromkeys(deep, _TOO_DEEP) | dict.fromkeys(long, TOO_LONG)


def _cause(error: BaseException) -> str:
    if isinstance(error, UnicodeError):
        return "the record is not UTF-8"
    if isinstance(error, RecursionError):
        return _TOO_DEEP
    return str(error).replace("Input data was truncated", TRUNCATED)
