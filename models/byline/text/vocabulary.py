"""The n-grams that a model knows."""

import numpy as np

from byline.arrays import Hashes, Rows, compiled
from byline.hashing import empty_slots, probe

UNKNOWN = -1


class Vocabulary:
    """Finds an n-gram's row, given its hash.

    >>> Vocabulary(np.array([7, 3], np.uint64)).find(np.array([3, 5], np.uint64)).tolist()
    [1, -1]
    """

    def __init__(self, ngrams: Hashes, room: int = 0) -> None:
        """`room` is for so many more to be put in the slots."""
        self.ngrams = ngrams
        self.slots = empty_slots(len(ngrams) + room)
        self.rows = np.full(len(self.slots), UNKNOWN, np.int32)
        _insert(ngrams, self.slots, self.rows)

    def __len__(self) -> int:
        return len(self.ngrams)

    def find(self, ngrams: Hashes) -> Rows:
        found = np.empty(len(ngrams), np.int32)
        _find(ngrams, self.slots, self.rows, found)
        return found


@compiled
def _insert(ngrams: Hashes, slots: Hashes, rows: Rows) -> None:
    for row in range(len(ngrams)):
        slot = probe(slots, ngrams[row])
        slots[slot], rows[slot] = ngrams[row], row


@compiled
def _find(ngrams: Hashes, slots: Hashes, rows: Rows, found: Rows) -> None:
    for at in range(len(ngrams)):
        found[at] = rows[probe(slots, ngrams[at])]
