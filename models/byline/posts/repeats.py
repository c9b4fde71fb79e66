"""Spots posts that were seen a short while ago, in fixed memory."""

import numpy as np

from byline.arrays import Flags, Hashes, compiled
from byline.hashing import EMPTY, empty_slots, probe
from byline.posts.batch import Posts

WINDOW = 1_000_000


class Repeats:
    """Remembers the author and id of at least the last `window` posts, and at most twice that."""

    def __init__(self, window: int = WINDOW) -> None:
        self._window = window
        self._generations = np.zeros((2, len(empty_slots(window))), np.uint64)
        self._remembered = 0

    def without(self, posts: Posts) -> Posts:
        """The posts that are new. One with no id always is."""
        repeated = posts.has_id.copy()
        self._remembered = _mark(
            posts.seeds, self._generations, self._remembered, self._window, repeated
        )
        return posts[np.flatnonzero(~repeated)] if repeated.any() else posts


@compiled
def _mark(keys: Hashes, generations: Hashes, remembered: int, window: int, repeated: Flags) -> int:
    """Of the posts flagged in `repeated`, clear and remember those that are new."""
    for post in range(len(keys)):
        if not repeated[post]:
            continue
        turn, key = remembered // window % 2, keys[post]
        newer, older = generations[turn], generations[1 - turn]
        slot = probe(newer, key)
        if newer[slot] == key or (remembered >= window and older[probe(older, key)] == key):
            continue
        repeated[post], newer[slot] = False, key
        remembered += 1
        if remembered % window == 0:
            older[:] = EMPTY
    return remembered
