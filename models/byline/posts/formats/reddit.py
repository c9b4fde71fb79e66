"""The comments and submissions of Reddit dumps."""

import time

from byline.posts.batch import Author, Post, Tag
from byline.posts.formats.record import Record, unescaped

_GONE = frozenset(("[deleted]", "[removed]", "[deleted by user]", "[ Removed by Reddit ]"))


def _post(author: str, text: str, id: str, created: float | str | None) -> Post | None:
    if author in _GONE or text in _GONE:
        return None
    return Post(author, unescaped(text), id, _iso(created) if created else "")


def _iso(seconds: float | str) -> str:
    """Some years' dumps have the number in quotes.

    >>> _iso("1629990761")
    '2021-08-26T15:12:41Z'
    """
    try:
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(float(seconds)))
    except (ValueError, OverflowError, OSError):
        raise ValueError("`created_utc` is not a time in seconds") from None


class Comment(Record):
    NAME, SIGN = "a Reddit comment", "body"
    TEXTS = ("body",)

    author: Author
    body: str
    id: Tag = ""
    created_utc: float | str | None = None

    def found(self) -> Post | None:
        return _post(self.author, self.body, self.id, self.created_utc)


class Submission(Record):
    NAME, SIGN = "a Reddit submission", "selftext"

    title: str
    selftext: str
    author: Author = "[deleted]"  # some old ones have none
    id: Tag = ""
    created_utc: float | str | None = None

    def found(self) -> Post | None:
        if self.selftext in _GONE:
            return None
        text = f"{self.title}\n{self.selftext}" if self.selftext else self.title
        return _post(self.author, text, self.id, self.created_utc)
