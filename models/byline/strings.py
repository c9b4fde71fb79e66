"""A column of strings in one buffer, which compiled loops can read."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import msgspec
import numpy as np

from byline.arrays import Bytes, Hashes, Ints, compiled, gather, offsets_of
from byline.hashing import SALT, START, absorb, empty_slots, mix, salted
from byline.machine import copy

# By way of MessagePack, a whole column goes to or from Python objects in one call.
packed = msgspec.msgpack.Encoder(enc_hook=str.__str__).encode
_unpack = msgspec.msgpack.Decoder().decode
# Its marks, by how many bits give the length.
_ARRAY_4, _ARRAY_16, _ARRAY_32, _BYTES_32 = 0x90, 0xDC, 0xDD, 0xC6
_STRING_5, _STRING_8, _STRING_32 = 0xA0, 0xD9, 0xDB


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
        listed = list(strings)
        return cls.of_packed(packed(listed), len(listed))

    @classmethod
    def of_packed(cls, lists: bytes, count: int) -> Self:
        """From what `packed` gave for some lists, end to end, with so many strings in all."""
        data, offsets = np.empty(len(lists), np.uint8), np.zeros(count + 1, np.int64)
        if not _unframe(np.frombuffer(lists, np.uint8), data, offsets):
            raise TypeError("these are not all strings")
        return cls(data[: offsets[-1]], offsets)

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
        return self._listed(_BYTES_32)

    def decoded(self) -> list[str]:
        return self._listed(_STRING_32)

    def _listed(self, kind: int) -> list[Any]:
        room = np.empty(len(self.data) + 5 * (len(self) + 1), np.uint8)
        listed: list[Any] = _unpack(room[: _frame(self.data, self.offsets, kind, room)].data)
        return listed

    def hashes(self) -> Hashes:
        hashes = np.empty(len(self), np.uint64)
        _hash_each(self.data, self.offsets, hashes)
        return hashes

    def distinct(self) -> tuple[Self, Ints]:
        """The different strings in order of appearance, and each row's place among them."""
        slots = empty_slots(len(self)).view(np.int64)
        firsts, which = np.empty((2, len(self)), np.int64)
        count = _number(self.data, self.offsets, self.hashes(), SALT, slots, firsts, which)
        return self[firsts[:count]], which


@compiled
def _unframe(lists: Bytes, data: Bytes, offsets: Ints) -> bool:
    """Copy out the strings, each of which follows its length."""
    at = row = 0
    while row < len(offsets) - 1:
        mark, length, at = int(lists[at]), 0, at + 1
        if mark & 0xF0 == _ARRAY_4 or _ARRAY_16 <= mark <= _ARRAY_32:
            at += 4 if mark == _ARRAY_32 else 2 if mark == _ARRAY_16 else 0
            continue
        if _STRING_8 <= mark <= _STRING_32:
            for _ in range(1 << mark - _STRING_8):
                length, at = length << 8 | lists[at], at + 1
        elif mark & 0xE0 == _STRING_5:
            length = mark - _STRING_5
        else:
            return False
        copy(lists, at, data, offsets[row], length)
        offsets[row + 1] = offsets[row] + length
        at, row = at + length, row + 1
    return True


@compiled
def _frame(data: Bytes, offsets: Ints, kind: int, into: Bytes) -> int:
    _put_length(_ARRAY_32, len(offsets) - 1, into)
    at = 5
    for row in range(len(offsets) - 1):
        length = offsets[row + 1] - offsets[row]
        _put_length(kind, length, into[at:])
        copy(data, offsets[row], into, at + 5, length)
        at += 5 + length
    return at


@compiled
def _put_length(kind: int, length: int, into: Bytes) -> None:
    into[0] = kind
    for place in range(4):
        into[4 - place] = length >> 8 * place & 0xFF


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
    data: Bytes,
    offsets: Ints,
    hashes: Hashes,
    salt: np.uint64,
    slots: Ints,
    firsts: Ints,
    which: Ints,
) -> int:
    # Bytes are compared, not hashes: two authors must never share a state.
    count, mask = 0, len(slots) - 1
    for row in range(len(which)):
        slot = np.int64(salted(hashes[row], salt)) & mask
        while slots[slot] and not _equal(data, offsets, row, firsts[slots[slot] - 1]):
            slot = (slot + 1) & mask
        if not slots[slot]:
            firsts[count] = row
            count += 1
            slots[slot] = count
        which[row] = slots[slot] - 1
    return count
