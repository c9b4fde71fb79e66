"""A column of strings in one buffer, which compiled loops can read."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from byline.arrays import Bytes, Hashes, Ints, compiled, gather, offsets_of
from byline.hashing import START, absorb, empty_slots, mix


@dataclass(frozen=True)
class Strings:
    """String i is the UTF-8 in `data[offsets[i]:offsets[i + 1]]`.

    >>> names, which = Strings.of(["ann", "bo", "ann"]).distinct()
    >>> names.decoded(), which.tolist()
    (['ann', 'bo'], [0, 1, 0])
    """

    data: Bytes
    offsets: Ints

    @classmethod
    def of(cls, strings: Iterable[str]) -> Self:
        encoded = list(map(str.encode, strings))
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
        return cls(np.frombuffer(bytearray().join(encoded), np.uint8), offsets_of(lengths))

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.data for part in parts]), offsets_of(lengths))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)(*gather(self.data, self.offsets, rows))

    @property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    def encoded(self) -> list[bytes]:
        data = self.data.tobytes()
        return [data[start:end] for start, end in pairwise(self.offsets.tolist())]

    def decoded(self) -> list[str]:
        return list(map(bytes.decode, self.encoded()))

    def hashes(self) -> Hashes:
        hashes = np.empty(len(self), np.uint64)
        _hash_each(self.data, self.offsets, hashes)
        return hashes

    def distinct(self) -> tuple[Self, Ints]:
        """The different strings in order of appearance, and each row's place among them."""
        slots = empty_slots(len(self)).view(np.int64)
        firsts, which = np.empty((2, len(self)), np.int64)
        count = _number(self.data, self.offsets, self.hashes(), slots, firsts, which)
        return self[firsts[:count]], which


@compiled
def _hash_each(data: Bytes, offsets: Ints, hashes: Hashes) -> None:
    for row in range(len(hashes)):
        state = START
        for byte in data[offsets[row] : offsets[row + 1]]:
            state = absorb(state, byte)
        hashes[row] = mix(state)


@compiled
def _equal(data: Bytes, offsets: Ints, one: int, other: int) -> bool:
    left, right = data[offsets[one] : offsets[one + 1]], data[offsets[other] : offsets[other + 1]]
    if len(left) != len(right):
        return False
    difference = 0
    for at in range(len(left)):
        difference |= left[at] ^ right[at]
    return difference == 0


@compiled
def _number(
    data: Bytes, offsets: Ints, hashes: Hashes, slots: Ints, firsts: Ints, which: Ints
) -> int:
    # Bytes are compared, not hashes: two authors must never share a state.
    count, mask = 0, len(slots) - 1
    for row in range(len(which)):
        slot = np.int64(hashes[row]) & mask
        while slots[slot] and not _equal(data, offsets, row, firsts[slots[slot] - 1]):
            slot = (slot + 1) & mask
        if not slots[slot]:
            firsts[count] = row
            count += 1
            slots[slot] = count
        which[row] = slots[slot] - 1
    return count
