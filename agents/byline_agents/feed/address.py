"""A feed's URL: what to ask the server, and what of it may be shown or stored."""

import hashlib
import logging
import re
from fnmatch import fnmatchcase

from yarl import URL

from byline.errors import BylineError

log = logging.getLogger("byline")

_POSTS = "app.bsky.feed.post"
_EXAMPLE = "wss://jetstream.us-east.bsky.network/subscribe"
_XRPC = "network.bsky.jetstream.subscribeEvents"  # its filters have other names
_UNUSED = "compress", "zstdDictionary", "requireHello"
_PUBLIC = "cursor", "wantedCollections", "collections", "kinds", "maxMessageSizeBytes"
_SHORTEST_SECRET = 4


class Address:
    """No message quotes more of a URL than its host and port, since the rest may hold a secret."""

    def __init__(self, text: str) -> None:
        try:
            url = URL(text)
            host, port = url.host_subcomponent, url.port
            (url.raw_host or "").encode("idna")
        except ValueError:
            host = port = None
        if not (host and port and url.scheme in ("ws", "wss")):
            raise BylineError(f"the feed's URL has no usable host and port; give one as {_EXAMPLE}")
        if ":" in (url.user or "") or not f"{url.user}{url.password}".isascii():
            raise BylineError("the login in the feed's URL must be ASCII, with no `:` in the user")
        self.server = f"{host}:{port}"
        self.cursor = _parse_cursor(url.query.get("cursor", ""))
        if unused := [name for name in _UNUSED if name in url.query]:
            log.warning("byline does not use %s in the feed's URL", " or ".join(unused))
        url = url.without_query_params("cursor", *unused).with_fragment(None)
        if url.path == "/":
            url = url.with_path("/subscribe", keep_query=True)
        is_xrpc = url.name == _XRPC
        self.authors = sorted(set(url.query.getall("dids" if is_xrpc else "wantedDids", [])))
        self._url = _ask_for_posts(url, "collections" if is_xrpc else "wantedCollections")

    @property
    def selection(self) -> str:
        """A short name for the authors that are followed; empty if that is everyone."""
        listed = " ".join(self.authors).encode()
        return hashlib.sha256(listed).hexdigest()[:16] if listed else ""

    def at(self, cursor: int | None) -> URL:
        return self._url if cursor is None else self._url.extend_query(cursor=cursor)

    def censor(self, answer: str) -> str:
        """A server's words, without whatever they repeat of the URL."""
        url = self._url
        values = (value for name, value in url.query.items() if name not in _PUBLIC)
        raw = (pair.partition("=") for pair in url.raw_query_string.split("&"))
        raw_values = (value or name for name, _, value in raw if name not in _PUBLIC)
        folders = *url.parts[:-1], *url.raw_parts[:-1]
        secrets = {*values, *raw_values, *folders, url.user or "", url.password or ""}
        for secret in sorted(secrets, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                answer = answer.replace(secret, "…")
        return answer


def _parse_cursor(text: str) -> int | None:
    if text and not re.fullmatch("[0-9]{1,18}", text):
        raise BylineError("the cursor in the feed's URL must be a number: microseconds since 1970")
    return int(text) if text else None


def _ask_for_posts(url: URL, name: str) -> URL:
    if not (wanted := url.query.getall(name, [])):
        return url.extend_query({name: _POSTS})
    if not any(fnmatchcase(_POSTS, pattern) for pattern in wanted):
        raise BylineError(f"{name} in the feed's URL leaves out {_POSTS}, so no post would come")
    return url
