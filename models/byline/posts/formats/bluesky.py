"""Bluesky, as the events of a Jetstream feed."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec

from byline.posts.batch import Author, Post, Tag
from byline.posts.formats.record import Object, Record

POSTS = "app.bsky.feed.post"
_SKEW = 120.0  # seconds by which an honest client's clock may be ahead


class _Written(Object, rename="camel"):
    text: str
    created_at: Tag = ""


class _Commit(Object):
    operation: str
    collection: str
    rkey: Tag = ""
    record: msgspec.Raw = msgspec.Raw(b"null")  # other collections have other shapes


class _Payload(Object):
    """A commit, or an event of another kind, which has no collection."""

    did: Tag = ""
    time: Annotated[datetime, msgspec.Meta(tz=True)] | None = None
    operation: str = ""
    collection: str = ""
    rkey: Tag = ""
    record: msgspec.Raw = msgspec.Raw(b"null")


_decode_written = msgspec.json.Decoder(_Written).decode


class Event(Record):
    NAME, SIGN = "a Jetstream event", "did"

    did: Author
    kind: str
    time_us: Annotated[int, msgspec.Meta(ge=0, lt=10**17)] = 0
    commit: _Commit | None = None

    def found(self) -> Post | None:
        return _post(self.did, self.commit, self.time_us) if self.commit else None


class Message(Record):
    """The newer endpoint, `subscribeEvents`, wraps its events and flattens their commits."""

    NAME, SIGN = "a Jetstream message", "$type"

    type: Literal["message"] = msgspec.field(name="$type")
    payload: _Payload

    def found(self) -> Post | None:
        event = self.payload
        if event.collection and not event.did:
            raise ValueError("the commit has no `did`")
        return _post(event.did, event, round(event.time.timestamp() * 1e6) if event.time else 0)


def _post(author: str, commit: _Commit | _Payload, seen_us: int) -> Post | None:
    if commit.operation != "create" or commit.collection != POSTS:
        return None
    written = _decode_written(commit.record)
    return Post(author, written.text, commit.rkey, _time(written.created_at, seen_us))


def _time(claimed: str, seen_us: int) -> str:
    """A client may claim any time, and one far ahead would stall whatever is paced by it."""
    with suppress(ValueError, OverflowError):
        written = datetime.fromisoformat(claimed)
        if not seen_us or (written.tzinfo and written.timestamp() < seen_us / 1e6 + _SKEW):
            return claimed
    return f"{datetime.fromtimestamp(seen_us / 1e6, UTC):%Y-%m-%dT%H:%M:%S.%fZ}" if seen_us else ""
