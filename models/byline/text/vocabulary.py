"""The n-grams that a model knows."""

import numpy as np

from byline.arrays import Hashes, Rows, compiled
from byline.hashing import probe, slots_for

UNKNOWN = -1
_BLOCK = 1024  # slots, of which half are full at most, on average
# Side by side and within one cache line, a slot and its row cost a single wait for memory.
_ENTRY = np.dtype([("ngram", np.uint64), ("row", np.int32)], align=True)


class Vocabulary:
    """Finds an n-gram's row, given its hash.

    >>> Vocabulary(np.array([7, 3], np.uint64)).find(np.array([3, 5], np.uint64)).tolist()
    [1, -1]
    """

    def __init__(self, ngrams: Hashes, room: int = 0) -> None:
        """`room` is for so many more to be put in the slots."""
        self.ngrams = ngrams
        table = np.zeros(slots_for(len(ngrams) + room), _ENTRY)
        self.slots, self.rows = table["ngram"], table["row"]
        self.rows[:] = UNKNOWN
        _insert(ngrams, self.slots, self.rows)

    def __len__(self) -> int:
        return len(self.ngrams)

    def find(self, ngrams: Hashes) -> Rows:
        found = np.empty(len(ngrams), np.int32)
        _find(ngrams, self.slots, self.rows, found)
        return found


def are_scattered(ngrams: Hashes) -> bool:
    """Whether they fall among the slots as hashes do. If not, placing them takes quadratic time.

    >>> are_scattered(np.arange(1, 1000, dtype=np.uint64) << np.uint64(32))
    False
    """
    homes = ngrams & np.uint64(slots_for(len(ngrams)) - 1)
    crowds = np.bincount(homes.astype(np.int64) // _BLOCK, minlength=1)
    return bool(ngrams.all() and crowds.max() <= 0.75 * _BLOCK)


@compiled
def _insert(ngrams: Hashes, slots: Hashes, rows: Rows) -> None:
    for row in range(len(ngrams)):
        slot = probe(slots, ngrams[row])
        slots[slot], rows[slot] = ngrams[row], row


@compiled
def _find(ngrams: Hashes, slots: Hashes, rows: Rows, found: Rows) -> None:
    for at in range(len(ngrams)):
        found[at] = rows[probe(slots, ngrams[at])]
