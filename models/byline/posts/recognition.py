"""Telling a record's format from its fields."""

from collections.abc import Callable, Collection
from functools import cache
from typing import Any

import msgspec

from byline.posts.formats import bluesky, mastodon, reddit, twitter
from byline.posts.formats.record import Found, Object, Record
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
)
_UNKNOWN = (
    "the record is in no known format, and lacks an `author` or a `text`; "
    "name its fields with --author-field and --text-field"
)
_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_NULL = msgspec.Raw(b"null")


class Recogniser:
    """Reads records of any format, in one pass each while the format stays the same."""

    def __init__(self) -> None:
        self._guess = _decoder(Plain)

    def read(self, record: bytes) -> Found:
        """Raises ValueError, or msgspec's error, if the record is bad."""
        try:
            return self._guess(record).found()
        except (ValueError, msgspec.DecodeError):
            pass
        fields = _decode_fields(record)
        signs = {name for name, value in fields.items() if value != _NULL}
        is_plain = signs >= {"author", "text"} and bytes(fields["author"])[:1] != b"{"
        if form := Plain if is_plain else platform_of(signs):
            self._guess = _exclusive_decoder(form)
            return read_as(form, record)
        if fields and fields.keys() <= twitter.NOTICES:
            return None
        raise ValueError(_UNKNOWN)


def platform_of(signs: Collection[str]) -> type[Record] | None:
    return next((form for form in PLATFORMS if form.SIGN in signs), None)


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
