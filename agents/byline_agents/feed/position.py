"""How far a feed has been published, and which posts were the last. See docs/jetstream.md."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import msgspec
import numpy as np

from byline.arrays import Hashes
from byline.errors import BylineError
from byline.versions import Versioned, decode_versioned

VERSION = 1
# The hashes are kept in a ring of pages, so that a commit writes only those that it changes.
_PAGE, _PAGES = 128, 1024
REMEMBERED = _PAGE * _PAGES
_WORD = np.dtype("<u8")
_MARK = b"position"


class Mark(Versioned):
    topic_id: str
    server: str = ""  # the last that answered
    start: int | None = None  # the cursor to ask for until an event has come
    first: int = 0  # the time of the first event
    latest: int = 0  # and the greatest time of any
    posts: int = 0
    seam: int = 0  # if set, the server may have left out events after this time


@dataclass
class Position:
    mark: Mark
    # Each page is the latest time when it was written, and then its posts' hashes.
    _pages: dict[bytes, bytes] = field(default_factory=dict)
    _changed: set[bytes] = field(default_factory=set, compare=False)

    @classmethod
    def restore(cls, stored: Mapping[bytes, bytes], topic_id: str, holder: str) -> Self:
        """A position in an earlier posts topic of the same name counts for nothing."""
        try:
            if _MARK in stored:
                mark = decode_versioned(stored[_MARK], Mark, VERSION, holder)
                if mark.topic_id == topic_id:
                    keys = map(_key, range(0, min(mark.posts, REMEMBERED), _PAGE))
                    position = cls(mark, {key: stored[key] for key in keys})
                    position.seen()
                    return position
        except (ValueError, KeyError, msgspec.DecodeError):
            raise BylineError(
                f"{holder} holds no position that byline can read; delete that topic, "
                "and give the URL a cursor to go on from"
            ) from None
        return cls(Mark(VERSION, topic_id))

    @property
    def horizon(self) -> int:
        """Every post that has been published since this time is remembered."""
        if oldest := self._pages.get(_key(self.mark.posts + _PAGE)):
            return min(int(np.frombuffer(oldest, _WORD)[0]) + 1, self.mark.latest)
        return self.mark.first

    def seen(self) -> Hashes:
        pages = (np.frombuffer(page, _WORD)[1:] for page in self._pages.values())
        return np.concatenate([np.empty(0, np.uint64), *pages])

    def remember(self, hashes: Hashes) -> None:
        stamp = self.mark.latest.to_bytes(_WORD.itemsize, "little")
        while len(hashes):
            key, used = _key(self.mark.posts), self.mark.posts % _PAGE
            taken, hashes = hashes[: _PAGE - used], hashes[_PAGE - used :]
            kept = self._pages[key][len(stamp) :] if used else b""
            self._pages[key] = stamp + kept + taken.astype(_WORD).tobytes()
            self._changed.add(key)
            self.mark.posts += len(taken)

    def take_changes(self) -> list[tuple[bytes, bytes]]:
        """The keys and values that bring the stored position up to this one."""
        changed, self._changed = self._changed, set()
        pages = [(key, self._pages[key]) for key in changed]
        return [*pages, (_MARK, msgspec.json.encode(self.mark))]


def _key(post: int) -> bytes:
    return b"seen/%d" % (post // _PAGE % _PAGES)
