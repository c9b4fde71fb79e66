"""What every format has in common."""

from typing import ClassVar, TypeAlias

import msgspec

from byline.posts.batch import Post

# None is a record that is skipped: it is valid, but not an author's own words.
Found: TypeAlias = Post | list[Post | None] | None


class Record(msgspec.Struct, gc=False):
    """A format declares only the fields that it needs, and the parser passes over the rest."""

    NAME: ClassVar[str]
    SIGN: ClassVar[str]  # the field by which its records are known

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
