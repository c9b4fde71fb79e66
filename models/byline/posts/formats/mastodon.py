"""Mastodon's statuses."""

import html
import re

from byline.posts.batch import Author, Post, Tag
from byline.posts.formats.record import Object, Record
from byline.posts.plain import post_of

_OPEN = "public", "unlisted"
_SERVER = re.compile(r"https?://([^/?#@]+)").match
_HOME_ID = re.compile(r"/statuses/(\w{1,64})\Z").search

# A server writes this link for clients that cannot show quotes.
_QUOTED = re.compile(r'<p class="quote-inline">RE: <a [^<>]*+>(?:[^<]|</?span[^<>]*+>)*+</a></p>')
_ATTRIBUTES = r'(?:[^<>"]++|"[^"]*+")*+'
_BREAK = re.compile(rf"</?(?:p|br|li|ul|ol|pre|blockquote|h[1-6]|div)\b{_ATTRIBUTES}>")
_TAG = re.compile(rf"</?[a-z]{_ATTRIBUTES}>")


class _Account(Object):
    acct: Author
    url: str | None = None


class Status(Record):
    NAME, SIGN = "a Mastodon status", "account"
    TEXTS = ("content",)

    account: _Account
    content: str
    id: Tag | int = ""  # a number, before Mastodon 2
    uri: str = ""
    url: str | None = None
    created_at: Tag = ""
    visibility: str = "public"
    spoiler_text: str | None = None
    reblog: Object | None = None

    def found(self) -> Post | None:
        if self.reblog or self.visibility not in _OPEN:
            return None
        text = plain_text(self.content)
        text = f"{self.spoiler_text}\n{text}" if self.spoiler_text else text
        # Each server numbers its own copy. The first one's number is the same in them all.
        home = _HOME_ID(self.uri)
        return post_of(self._author(), text, home[1] if home else self.id, self.created_at)

    def _author(self) -> str:
        """A server leaves its own name out of its own accounts."""
        if "@" in self.account.acct:
            return self.account.acct
        if server := _SERVER(self.account.url or self.url or self.uri):
            return f"{self.account.acct}@{server[1]}"
        raise ValueError("neither `account.acct` nor `account.url` names the server")


def plain_text(content: str) -> str:
    """A status's HTML as it reads.

    >>> plain_text("<p>R&amp;D</p><p><a>#<span>rust</span></a></p>").split()
    ['R&D', '#rust']
    """
    return html.unescape(_TAG.sub("", _BREAK.sub("\n", _QUOTED.sub("", content)))).strip()
