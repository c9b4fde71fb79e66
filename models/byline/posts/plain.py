"""The plain format: a JSON object with `author`, `text`, and optionally `id` and `time`."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec
import numpy as np

from byline.arrays import Ints
from byline.posts.batch import BadRecord, Post, Posts

RECORD_LIMIT = 1_000_000  # bytes; a longer record would not fit Kafka's default limit either


class _LoosePost(msgspec.Struct):
    """A post as exporters write it, with numbers and nulls for strings."""

    author: str | int
    text: str
    id: str | int | None = None
    time: str | int | float | None = None


_decode_strict = msgspec.json.Decoder(Post).decode
_decode_loose = msgspec.json.Decoder(_LoosePost).decode
_UNREADABLE = ValueError, msgspec.DecodeError, RecursionError

encode = msgspec.json.Encoder().encode


def decode(records: Sequence[bytes], positions: Ints) -> tuple[Posts, Ints, list[BadRecord]]:
    """The posts among some records, the row of each, and the records that are bad.

    >>> posts, rows, bad = decode([b'{"author": 7, "text": "hi"}', b"{}"], np.arange(2))
    >>> posts.records, bad[0].cause
    ([Post(author='7', text='hi', id='', time='')], 'Object missing required field `author`')
    """
    if max(map(len, records), default=0) <= RECORD_LIMIT:
        with suppress(*_UNREADABLE):
            return Posts(list(map(_decode_strict, records)), positions), np.arange(len(records)), []

    posts, bad = [], []
    for row, record in enumerate(records):
        try:
            posts.append(_decode_one(record))
        except _UNREADABLE as error:
            bad.append(BadRecord(row, _cause(error)))
    rows = np.delete(np.arange(len(records)), [record.row for record in bad])
    return Posts(posts, positions[rows]), rows, bad


def _decode_one(record: bytes) -> Post:
    if not record:
        raise ValueError("The record is empty")
    if len(record) > RECORD_LIMIT:
        raise ValueError(f"The record is longer than {RECORD_LIMIT:,} bytes")
    try:
        return _decode_strict(record)
    except msgspec.ValidationError:
        fields = msgspec.structs.asdict(_decode_loose(record))
        return msgspec.convert({k: str(v) for k, v in fields.items() if v is not None}, Post)


def _cause(error: BaseException) -> str:
    if isinstance(error, UnicodeDecodeError):
        return "The record is not UTF-8"
    if isinstance(error, RecursionError):
        return "The record is nested too deeply"
    return str(error)
