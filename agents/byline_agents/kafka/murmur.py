"""The partition that Kafka's Java client gives a key, for a whole column of keys."""

import numpy as np

from byline.arrays import Bytes, Ints, compiled
from byline.strings import Strings

_SEED, _FACTOR, _MASK = 0x9747B28C, 0x5BD1E995, 0xFFFFFFFF


def partition_of(key: str, partitions: int) -> int:
    return int(partitions_of(Strings.of([key]), partitions)[0])


def partitions_of(keys: Strings, partitions: int) -> Ints:
    hashes = np.empty(len(keys), np.int64)
    _murmur2_each(keys.data, keys.offsets, hashes)
    return (hashes & 0x7FFFFFFF) % partitions


@compiled
def _murmur2_each(data: Bytes, offsets: Ints, hashes: Ints) -> None:
    for row in range(len(hashes)):
        at, end = offsets[row], offsets[row + 1]
        state = _SEED ^ (end - at)
        while end - at >= 4:
            word = _little_endian(data, at, at + 4) * _FACTOR & _MASK
            state = (state * _FACTOR ^ (word ^ word >> 24) * _FACTOR) & _MASK
            at += 4
        if at < end:
            state = (state ^ _little_endian(data, at, end)) * _FACTOR & _MASK
        state = (state ^ state >> 13) * _FACTOR & _MASK
        hashes[row] = state ^ state >> 15


@compiled
def _little_endian(data: Bytes, start: int, end: int) -> int:
    word = 0
    for at in range(end - start):
        word |= int(data[start + at]) << 8 * at
    return word
