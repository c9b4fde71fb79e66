"""64-bit hashes, and open-addressed tables of them.

Models store these hashes and random rounding draws on them, so they must never change.
"""

import secrets

import numpy as np

from byline.arrays import Hashes, compiled, inlined

EMPTY = np.uint64(0)
START = np.uint64(0xCBF29CE484222325)
_PRIME = np.uint64(0x100000001B3)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
SALT = np.uint64(secrets.randbits(64) | 1)  # pass it as an argument, or numba's cache would keep it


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


def slots_for(capacity: int) -> int:
    """The size of a table that is at most half full with `capacity` hashes in it."""
    return 2 << max(capacity - 1, 0).bit_length()


def empty_slots(capacity: int) -> Hashes:
    return np.zeros(slots_for(capacity), np.uint64)


@inlined
def salted(key: np.uint64, salt: np.uint64) -> np.uint64:
    """A key for a table in memory, so that nobody can choose names that crowd one part of it."""
    product = key * salt  # one to one, since the salt is odd
    product = (product ^ product >> np.uint64(32)) * salt  # or high bits would move no low ones
    return product >> np.uint64(32) | product << np.uint64(32)


@inlined
def home_of(slots: Hashes, key: np.uint64) -> np.uint64:
    """The slot where the search for `key` begins."""
    return key & np.uint64(len(slots) - 1)


@inlined
def probe(slots: Hashes, key: np.uint64) -> np.uint64:
    """The slot that holds `key`, or else the empty one where it belongs."""
    slot = home_of(slots, key)
    while min(slots[slot], slots[slot] ^ key):  # neither EMPTY nor the key, in a single branch
        slot = home_of(slots, slot + np.uint64(1))
    return slot
