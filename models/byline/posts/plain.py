"""The plain format: a JSON object with `author`, `text`, and optionally `id` and `time`."""

from typing import Any

import msgspec

from byline.posts.batch import FIELDS, LONGEST_NAME, Post
from byline.posts.formats.record import Record

encode = msgspec.json.Encoder().encode
WHOLE = 2**53  # from here on, floats skip whole numbers


class Plain(Record):
    """A post as exporters write it, with numbers and nulls for strings."""

    NAME, SIGN = "", "author"

    author: str | int | float
    text: str
    id: str | int | float | None = None
    time: str | int | float | None = None

    def found(self) -> Post:
        return post_of(self.author, self.text, self.id, self.time)


def post_of(author: Any, text: Any, id: Any, time: Any) -> Post:
    """A post from values as JSON has them. Raises ValueError, with a cause that quotes none.

    >>> post_of(7, "hi", None, 1.5)
    Post(author='7', text='hi', id='', time='1.5')
    """
    if type(text) is not str:
        raise ValueError("the text is " + ("missing" if text is None else "not a string"))
    if not (type(author) is type(id) is type(time) is str):
        author, id, time = _tag("author", author), _tag("id", id), _tag("time", time)
    if not author:
        raise ValueError("the author is missing")
    if len(author) > LONGEST_NAME or len(id) > LONGEST_NAME or len(time) > LONGEST_NAME:
        _, name = max(zip((len(author), 0, len(id), len(time)), FIELDS, strict=True))
        raise ValueError(f"the {name} is over {LONGEST_NAME} characters")
    return Post(author, text, id, time)


def _tag(name: str, value: Any) -> str:
    kind = type(value)
    if kind is str or kind is int or (kind is float and name == "time"):
        return str(value)
    if kind is float and abs(value) >= WHOLE:
        raise ValueError(f"a float has rounded the {name}; write it as text")
    if kind is float and value.is_integer():  # as pandas writes a column of numbers with gaps
        return str(int(value))
    if value is None:
        return ""
    raise ValueError(f"the {name} is neither a string nor a whole number")
