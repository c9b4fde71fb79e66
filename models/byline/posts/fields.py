"""Which fields of a record, or columns of a table, hold a post."""

from typing import NamedTuple


class Fields(NamedTuple):
    """The names that the user gave. None is the usual name; an empty id or time is none at all."""

    author: str | None = None
    text: str | None = None
    id: str | None = None
    time: str | None = None

    @property
    def names(self) -> list[str]:
        pairs = zip(self._fields, self, strict=True)
        return [usual if given is None else given for usual, given in pairs]


USUAL = Fields()
