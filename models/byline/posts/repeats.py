"""Spots posts that were seen a short while ago, in fixed memory."""

from typing import TypeVar

import numpy as np

from byline.arrays import Flags, Hashes, compiled
from byline.hashing import EMPTY, SALT, empty_slots, probe, salted
from byline.posts.batch import Batch

WINDOW = 1_000_000
_Batch = TypeVar("_Batch", bound=Batch)


class Repeats:
    """Remembers the author and id of at least the last `window` posts, and at most twice that."""

    def __init__(self, window: int = WINDOW, remembered: int = 0) -> None:
        self._window = window
        self._generations = np.zeros((2, len(empty_slots(window))), np.uint64)
        self.remembered = remembered  # posts so far, forgotten ones included

    @property
    def oldest(self) -> int:
        """How many posts have been forgotten."""
        return max(self.remembered // self._window - 1, 0) * self._window

    def without(self, posts: _Batch) -> _Batch:
        """The posts that are new. One with no id always is."""
        repeated = self._sift(posts.seeds, posts.has_id.copy())
        return posts[np.flatnonzero(~repeated)] if repeated.any() else posts

    def recall(self, seeds: Hashes) -> None:
        """Remember posts that an earlier run let through."""
        self._sift(seeds, np.ones(len(seeds), bool))

    def _sift(self, seeds: Hashes, repeated: Flags) -> Flags:
        self.remembered = _mark(
            seeds, SALT, self._generations, self.remembered, self._window, repeated
        )
        return repeated


@compiled
def _mark(
    keys: Hashes,
    salt: np.uint64,
    generations: Hashes,
    remembered: int,
    window: int,
    repeated: Flags,
) -> int:
    """Of the posts flagged in `repeated`, clear and remember those that are new."""
    for post in range(len(keys)):
        if not repeated[post]:
            continue
        turn, key = remembered // window % 2, salted(keys[post], salt)
        newer, older = generations[turn], generations[1 - turn]
        slot = probe(newer, key)
        if newer[slot] == key or (remembered >= window and older[probe(older, key)] == key):
            continue
        repeated[post], newer[slot] = False, key
        remembered += 1
        if remembered % window == 0:
            older[:] = EMPTY
    return remembered
