"""Any JSON, by the names of its fields."""

from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import astuple

from byline.posts.batch import FIELDS, Post
from byline.posts.fields import Fields
from byline.posts.formats.record import UNREADABLE, Found, Record
from byline.posts.plain import Plain, post_of
from byline.posts.recognition import Values, form_of, is_notice, read_as, values_in

_PUBLISHED = frozenset(FIELDS)
_decode = msgspec.json.Decoder().decode


class Mapped:
    """Reads the named fields. A platform's record still gives the others, and may be skipped.

    >>> Mapped(Fields("by.name", "said.0")).read(b'{"by": {"name": 7}, "said": ["hi"], "id": 1}')
    Post(author='7', text='hi', id='1', time='')
    """

    def __init__(self, fields: Fields) -> None:
        self._fields, self._names = fields, fields.names
        self._takes_published = not {*self._names} <= {*FIELDS, ""}

    def read(self, record: bytes) -> Found:
        form = form_of(values := values_in(record))
        if form is Plain and self._takes_published and values.keys() <= _PUBLISHED:
            return read_as(Plain, record)  # as `publish` sends it, whatever fields it read
        parts = [_value_of(name, values) for name in self._names]
        if form and form is not Plain:
            own = _attempt(form, record)
            if isinstance(own, Post):
                parts = self._overlaid(own, parts, form)
            elif own is None and (not form.IS_PAGE or None in parts[:2]):
                return None
        if None not in parts[:2]:
            return post_of(*parts)
        if is_notice(values):
            return None
        raise ValueError(f"the record has no `{self._names[parts.index(None)]}`")

    def _overlaid(self, own: Post, parts: list[Any], form: type[Record]) -> list[Any]:
        trios = zip(self._fields, astuple(own), parts, strict=True)
        parts = [mine if given is None and mine else part for given, mine, part in trios]
        if self._fields.text in (None, *form.TEXTS):
            parts[1] = own.text
        return parts


def _attempt(form: type[Record], record: bytes) -> Found:
    """A list is no answer: the record is a page, or only shares a name with a platform's."""
    with suppress(*UNREADABLE):
        return read_as(form, record)
    return []


def _value_of(name: str, values: Values) -> Any:
    """By its whole name, or else as a path with dots."""
    if not name:
        return ""
    if name in values:
        return _decode(values[name])
    first, *steps = name.split(".")
    value = _decode(values.get(first, b"null"))
    try:
        for step in steps:
            value = value[int(step)] if type(value) is list else value[step]
    except (LookupError, TypeError, ValueError):
        return None
    return value
