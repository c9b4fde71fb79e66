"""Stored JSON that carries its format's version."""

from typing import TypeVar

import msgspec

from byline.errors import BylineError


class Versioned(msgspec.Struct):
    version: int


_Record = TypeVar("_Record", bound=Versioned)


def decode_versioned(stored: bytes, form: type[_Record], known: int, holder: str) -> _Record:
    """The version is read first, since the rest of a later format may not fit `form`."""
    if (version := msgspec.json.decode(stored, type=Versioned).version) != known:
        raise BylineError(
            f"{holder} is of format {version}, but this byline reads {known}; upgrade byline"
        )
    return msgspec.json.decode(stored, type=form)
