"""A connection's messages, as events with times and posts, and as notices from the server."""

import time
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from byline.arrays import Ints
from byline.posts.batch import TEXT_LIMIT, BadRecord, Post, Posts
from byline.posts.decoder import Decoder
from byline.posts.formats import bluesky
from byline.posts.formats.record import Found, Record
from byline.posts.recognition import read_as

SECOND = 1_000_000  # Jetstream's times and cursors are microseconds since 1970

_EPOCH, _TICK = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
# A cursor from the future asks for no replay, so one wild time would lose every later outage.
_FUTURE = 86_400 * SECOND
_NO_EVENT = "the message is not a Jetstream event with a plausible time"
_Moment = Annotated[datetime, msgspec.Meta(tz=True)]


class _Payload(msgspec.Struct, rename="camel", gc=False):
    witnessed_at: _Moment | None = None
    time: _Moment | None = None
    name: str = ""  # of an #info


class _Envelope(msgspec.Struct, gc=False):
    """`/subscribe` gives `time_us`, and `subscribeEvents` a payload or an error."""

    time_us: int = 0
    cursor: int = 0  # a sequence number, which the original server lacks
    payload: _Payload | None = None
    type: str = msgspec.field(name="$type", default="")
    error: str = ""


_decode = msgspec.json.Decoder(_Envelope).decode


class Events(NamedTuple):
    times: Ints  # a row for each message but the notices; 0 if it is no event
    posts: Posts  # whose positions are rows
    bad: list[BadRecord]
    notices: list[str]  # their names
    is_original: bool  # they are from the original server


def read_events(messages: list[bytes]) -> Events:
    records, times, notices, horizon = [], [], [], now() + _FUTURE
    form: type[Record] = bluesky.Event
    is_original = False
    for message in messages:
        try:
            envelope = _decode(message)
        except (ValueError, msgspec.DecodeError, RecursionError):
            envelope = _Envelope()
        moment, payload = envelope.time_us, envelope.payload
        if payload and (seen := payload.witnessed_at or payload.time):
            moment, form = (seen - _EPOCH) // _TICK, bluesky.Message
        elif envelope.type and (notice := payload.name if payload else envelope.error):
            notices.append(notice)
            continue
        if 0 < moment < horizon:
            records.append(message)
            times.append(moment)
            is_original = not (payload or envelope.cursor)
        else:
            times.append(0)
    moments = np.array(times, np.int64)
    rows, strays = np.flatnonzero(moments), np.flatnonzero(moments == 0).tolist()
    decoded = Decoder(read=partial(_read, form)).decode(records, rows)
    bad = [BadRecord(int(rows[row]), cause) for row, cause in decoded.bad]
    bad += [BadRecord(row, _NO_EVENT) for row in strays]
    return Events(moments, decoded.posts, bad, notices, is_original)


def _read(form: type[Record], record: bytes) -> Found:
    """Refuse a post that a replay would repeat, or that would fail every commit that it is in."""
    if isinstance(found := read_as(form, record), Post):
        if not found.id:
            raise ValueError("the post has no `rkey`")
        if len(record) > TEXT_LIMIT:
            raise ValueError(f"the post's event is over {TEXT_LIMIT:,} bytes")
    return found


def now() -> int:
    return time.time_ns() // 1000


def spelt(moment: int) -> str:
    return f"{_EPOCH + moment * _TICK:%Y-%m-%dT%H:%M:%SZ}"
