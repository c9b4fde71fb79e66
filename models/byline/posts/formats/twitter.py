"""Twitter and X: API v1.1, API v2, and the items of an account's export."""

import re

from byline.posts.batch import Author, Post, Tag
from byline.posts.formats.record import Found, Object, Record, unescaped

# A record with no other fields than these is a stream's notice, or a page with no tweet.
NOTICES = frozenset(
    (
        *("delete", "limit", "scrub_geo", "status_withheld", "user_withheld", "warning"),
        *("disconnect", "control", "friends", "friends_str", "direct_message", "info", "system"),
        *("drop", "undrop", "tweet_edit", "user_delete", "user_undelete", "user_protect"),
        *("user_unprotect", "user_suspend", "user_unsuspend"),
        *("meta", "errors", "includes", "__twarc"),
    )
)

_RETWEET = re.compile(r"RT @\w+:").match
# From a day and its zone, as v1.1 writes them on either side of the hour.
_DAYS = {
    f"{name} {day:02} +0000 ": f"-{month:02}-{day:02}T"
    for month, name in enumerate("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(), 1)  # noqa: SIM905
    for day in range(1, 32)
}


def _post(author: str, text: str | None, id: str | None, time: str | None) -> Post | None:
    """Exports, and v2 unless it is asked for references, mark a retweet only by how it starts."""
    if text is None:
        raise ValueError("it has neither `full_text` nor `text`")
    return (
        None
        if text[:3] == "RT " and _RETWEET(text)
        else Post(author, unescaped(text), id or "", time or "")
    )


def _iso(time: str | None) -> str | None:
    """A time in v1.1's form as ISO 8601, and any other as it is.

    >>> _iso("Wed Sep 04 13:51:55 +0000 2019")
    '2019-09-04T13:51:55Z'
    """
    if time and (day := _DAYS.get(time[4:10] + time[19:26])):
        return f"{time[26:]}{day}{time[11:19]}Z"
    return time


class _User(Object):
    id_str: Author


class _Extended(Object):
    full_text: str | None = None


class TweetV1(Record):
    NAME, SIGN = "a Twitter v1.1 tweet", "user"
    TEXTS = "text", "full_text", "extended_tweet.full_text"

    user: _User
    id_str: Tag | None = None
    created_at: Tag | None = None
    text: str | None = None
    full_text: str | None = None
    extended_tweet: _Extended | None = None
    retweeted_status: Object | None = None

    def found(self) -> Post | None:
        if self.retweeted_status:
            return None
        extended = self.extended_tweet.full_text if self.extended_tweet else None
        text = extended or self.full_text or self.text
        text = self.full_text if text is None else text
        return _post(self.user.id_str, text, self.id_str, _iso(self.created_at))


class SearchV1(Record):
    NAME, SIGN = "a page of Twitter v1.1", "statuses"
    IS_PAGE = True

    statuses: list[TweetV1]

    def found(self) -> Found:
        return [tweet.found() for tweet in self.statuses] or None


class _Note(Object):
    text: str | None = None


class _Reference(Object):
    type: str


class TweetV2(Record):
    """X has two names for some fields: one with `tweet` in it, and one with `post`."""

    NAME, SIGN = "an X API v2 tweet", "author_id"
    TEXTS = "text", "note_tweet.text", "note_post.text"

    author_id: Author
    text: str
    id: Tag | None = None
    created_at: Tag | None = None
    note_tweet: _Note | None = None
    note_post: _Note | None = None
    referenced_tweets: list[_Reference] | None = None
    referenced_posts: list[_Reference] | None = None

    def found(self) -> Post | None:
        for reference in self.referenced_tweets or self.referenced_posts or ():
            if reference.type == "retweeted":
                return None
        note = self.note_tweet or self.note_post
        text = note.text if note and note.text else self.text
        return _post(self.author_id, text, self.id, self.created_at)


class ResponseV2(Record):
    """A page, or a stream's event. The tweets under `includes` are only context."""

    NAME, SIGN = "an X API v2 response", "data"
    TEXTS, IS_PAGE = ("data.text",), True

    data: TweetV2 | list[TweetV2]

    def found(self) -> Found:
        if isinstance(self.data, list):
            return [tweet.found() for tweet in self.data] or None
        return self.data.found()


class Exported(Object):
    """A tweet of an export, which names no author. All but old exports wrap it in `tweet`."""

    tweet: "Exported | None" = None
    id_str: Tag | None = None
    created_at: Tag | None = None
    text: str | None = None
    full_text: str | None = None

    def by(self, author: str) -> Post | None:
        own = self.tweet or self
        text = own.text if own.full_text is None else own.full_text
        return _post(author, text, own.id_str, _iso(own.created_at))


class StrayExported(Record):
    NAME, SIGN = "an item of an X export", "tweet"

    tweet: Exported

    def found(self) -> Found:
        raise ValueError("it names no author; give the export's folder or zip, as X made it")
