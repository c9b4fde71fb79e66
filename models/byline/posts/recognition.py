"""Telling a record's format from its fields."""

from collections.abc import Callable
from functools import cache
from typing import Any

import msgspec

from byline.posts.formats import bluesky, mastodon, reddit, twitter
from byline.posts.formats.record import UNREADABLE, Found, Object, Record
from byline.posts.plain import Plain

# The first whose sign a record has is its format. Reddit's advertisements have an `author_id`.
PLATFORMS: tuple[type[Record], ...] = (
    twitter.TweetV1,
    reddit.Comment,
    reddit.Submission,
    twitter.TweetV2,
    bluesky.Event,
    mastodon.Status,
    twitter.StrayExported,
    twitter.SearchV1,
    twitter.ResponseV2,
    bluesky.Message,
)
_SIGNS = frozenset(form.SIGN for form in PLATFORMS)
_NULL = msgspec.Raw(b"null")
_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode

Values = dict[str, msgspec.Raw]


class Recogniser:
    """Reads records of any format, in one pass each while the format stays the same."""

    def __init__(self) -> None:
        self._guess = _decoder(Plain)

    def read(self, record: bytes) -> Found:
        """Raises one of `UNREADABLE` if the record is bad."""
        try:
            return self._guess(record).found()
        except UNREADABLE:
            pass
        if form := form_of(values := values_in(record)):
            self._guess = _exclusive_decoder(form)
            return read_as(form, record)
        if is_notice(values):
            return None
        if "text" in values and "author" not in values:
            raise ValueError("the record has no `author`, nor X's `author_id`")
        raise ValueError(
            "the record is in no known format, and lacks an `author` or a `text`; "
            "name its fields with --author-field and --text-field"
        )


def values_in(record: bytes) -> Values:
    """A record's fields, unread."""
    try:
        return _decode_fields(record)
    except UNREADABLE:  # perhaps a name is not UTF-8, which a format's own decoder passes over
        return _decode_fields(record.decode(errors="replace"))


def form_of(values: Values) -> type[Record] | None:
    if _has(values, "text") and _has(values, "author") and bytes(values["author"])[:1] != b"{":
        return Plain
    if _SIGNS.isdisjoint(values):
        return None
    return next((form for form in PLATFORMS if _has(values, form.SIGN)), None)


def is_notice(values: Values) -> bool:
    return bool(values) and values.keys() <= twitter.NOTICES


def _has(values: Values, name: str) -> bool:
    return values.get(name, _NULL) != _NULL


def read_as(form: type[Record], record: bytes) -> Found:
    try:
        return _decoder(form)(record).found()
    except UnicodeError:
        raise
    except (ValueError, msgspec.ValidationError) as error:
        raise ValueError(f"as {form.NAME}: {error}" if form.NAME else error) from None


@cache
def _decoder(form: type[Record]) -> Callable[[bytes], Record]:
    return msgspec.json.Decoder(form).decode


@cache
def _exclusive_decoder(form: type[Record]) -> Callable[[bytes], Record]:
    """Refuses what an earlier format would claim, so that a record never reads by its neighbour.

    A worker would else read it one way before a crash, and another way after.
    """
    if form is Plain:
        return _decoder(Plain)
    absent: list[Any] = [(each.SIGN, None, None) for each in PLATFORMS[: PLATFORMS.index(form)]]
    has_author = "author" in form.__struct_fields__
    absent.append(("text", None, None) if has_author else ("author", Object | None, None))
    return msgspec.json.Decoder(msgspec.defstruct(form.__name__, absent, bases=(form,))).decode  # type: ignore[return-value]
