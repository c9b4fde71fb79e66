"""64-bit hashes, and open-addressed tables of them.

Models store these hashes and random rounding draws on them, so they must never change.
"""

import numpy as np

from byline.arrays import Hashes, compiled

EMPTY = np.uint64(0)
START = np.uint64(0xCBF29CE484222325)
_PRIME = np.uint64(0x100000001B3)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@compiled
def absorb(state: np.uint64, unit: int) -> np.uint64:
    """Take in one byte or character, as FNV-1a does. Begin with START and end with `mix`."""
    return (state ^ np.uint64(unit)) * _PRIME


@compiled
def mix(state: np.uint64) -> np.uint64:
    """Spread each bit over all the others, as SplitMix64 does. The result is never EMPTY."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return max(state ^ (state >> np.uint64(31)), np.uint64(1))


@compiled
def pair(first: np.uint64, second: np.uint64) -> np.uint64:
    """Hash two values in order."""
    return mix(first * _GOLDEN + second)


@compiled
def pair_each(firsts: Hashes, seconds: Hashes) -> None:
    """Replace each of the seconds with the hash of its pair."""
    for row in range(len(seconds)):
        seconds[row] = pair(firsts[row], seconds[row])


def empty_slots(capacity: int) -> Hashes:
    """A table that is at most half full with `capacity` hashes in it."""
    return np.zeros(2 << max(capacity - 1, 0).bit_length(), np.uint64)


@compiled
def probe(slots: Hashes, key: np.uint64) -> int:
    """The slot that holds `key`, or else the empty one where it belongs."""
    mask = np.uint64(len(slots) - 1)
    slot = key & mask
    while slots[slot] != key and slots[slot] != EMPTY:
        slot = (slot + np.uint64(1)) & mask
    return np.int64(slot)  # type: ignore[return-value]
