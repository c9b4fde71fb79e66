"""What every format has in common."""

from typing import ClassVar, TypeAlias

import msgspec

from byline.posts.batch import Post

# None is a record that is skipped: it is valid, but not an author's own words.
Found: TypeAlias = Post | list[Post | None] | None
UNREADABLE = ValueError, msgspec.DecodeError, RecursionError  # what a bad record raises


class Record(msgspec.Struct, gc=False):
    """A format declares only the fields that it needs, and the parser passes over the rest."""

    NAME: ClassVar[str]
    SIGN: ClassVar[str]  # the field by which its records are known
    TEXTS: ClassVar[tuple[str, ...]] = ()  # a user who names one of these means the whole text
    IS_PAGE: ClassVar[bool] = False  # whether its sign holds other records

    def found(self) -> Found:
        raise NotImplementedError


class Object(msgspec.Struct, gc=False):
    """Any JSON object, where only its presence matters."""


def unescaped(text: str) -> str:
    """Undo the three escapes that Twitter and Reddit make, once.

    >>> unescaped("R&amp;D &amp;lt;3 &copy;")
    'R&D &lt;3 &copy;'
    """
    if "&" not in text:
        return text
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
