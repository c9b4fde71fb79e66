"""Any JSON, by the names of its fields."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import astuple

from byline.posts.batch import FIELDS, Post
from byline.posts.fields import Fields
from byline.posts.formats.record import Found
from byline.posts.plain import Plain, post_of
from byline.posts.recognition import PLATFORMS, Recogniser, platform_of, read_as

_SIGNS = [form.SIGN for form in PLATFORMS]
_NULL = msgspec.Raw(b"null")
_UNREADABLE = ValueError, msgspec.DecodeError


class _Published(Plain, forbid_unknown_fields=True):
    """What `publish` writes, whatever fields it read."""


_decode_published = msgspec.json.Decoder(_Published).decode


class Mapped:
    """Reads the named fields. A platform's record still gives the others, and may be skipped.

    >>> Mapped(Fields("by.name", "said.0")).read(b'{"by": {"name": 7}, "said": ["hi"], "id": 1}')
    Post(author='7', text='hi', id='1', time='')
    """

    def __init__(self, fields: Fields) -> None:
        self._fields, self._names = fields, fields.names
        self._takes_published = not {*self._names} <= {*FIELDS, ""}
        self._recogniser = Recogniser()
        # One pass builds the values under the wanted keys, and notes the platforms' signs.
        wanted = [key for name in self._names for key in (name, name.partition(".")[0])]
        keys = list(dict.fromkeys(wanted + _SIGNS))
        slots = [
            (f"_{n}", Any, None) if key in wanted else (f"_{n}", msgspec.Raw, _NULL)
            for n, key in enumerate(keys)
        ]
        renamed = {f"_{n}": key for n, key in enumerate(keys)}
        self._decode = msgspec.json.Decoder(msgspec.defstruct("Keys", slots, rename=renamed)).decode
        self._getters = [_getter(name, keys) for name in self._names]
        self._unsigned = tuple(slots[keys.index(sign)][2] for sign in _SIGNS)
        self._sign_places = [keys.index(sign) for sign in _SIGNS]

    def read(self, record: bytes) -> Found:
        values = astuple(self._decode(record))
        parts = [get(values) for get in self._getters]
        if (signs := tuple(map(values.__getitem__, self._sign_places))) != self._unsigned:
            if (own := self._platform_post(signs, record)) is None:
                return None
            if isinstance(own, Post):
                kept = zip(self._fields, astuple(own), parts, strict=True)
                parts = [mine if given is None and mine else part for given, mine, part in kept]
                parts[1] = own.text if self._fields.text is None else parts[1]
        elif self._takes_published and None in parts:
            with suppress(*_UNREADABLE):
                return _decode_published(record).found()
        if parts[0] is not None and parts[1] is not None:
            return post_of(*parts)
        with suppress(*_UNREADABLE):
            if self._recogniser.read(record) is None:
                return None
        raise ValueError(f"the record has no `{self._names[parts[0] is not None]}`")

    def _platform_post(self, signs: tuple[Any, ...], record: bytes) -> Found:
        """A list is no answer: the record is a page, or only shares a name with a platform's."""
        pairs = zip(_SIGNS, signs, self._unsigned, strict=True)
        if form := platform_of([sign for sign, value, absent in pairs if value != absent]):
            with suppress(*_UNREADABLE):
                return read_as(form, record)
        return []


def _getter(name: str, keys: list[str]) -> Callable[[tuple[Any, ...]], Any]:
    """Finds a field by its whole name, or else as a path with dots."""
    first, *steps = name.split(".")
    whole, start = keys.index(name), keys.index(first)
    if not name:
        return lambda values: ""
    if not steps:
        return lambda values: values[whole]

    def follow(values: tuple[Any, ...]) -> Any:
        if values[whole] is not None:
            return values[whole]
        value = values[start]
        try:
            for step in steps:
                value = value[int(step)] if type(value) is list else value[step]
        except (LookupError, TypeError, ValueError):
            return None
        return value

    return follow
