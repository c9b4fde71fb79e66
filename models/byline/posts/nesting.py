"""The brackets of JSON: how deep they go, and where they part one record from the next."""

from collections.abc import Sequence

import numpy as np

from byline.arrays import Bytes, Flags, Ints, compiled, offsets_of
from byline.posts.batch import RECORD_LIMIT

DEEPEST = 500  # well within the parser's own limit, which varies with the caller's stack

_QUOTE, _BACKSLASH, _COMMA, _SEMICOLON, _NEWLINE, _SPACE, _OPEN_ARRAY, _CLOSE_ARRAY = b'"\\,;\n []'
_OPEN, _CLOSE, _CURLY = *b"{}", 0x20  # a square bracket with that bit set is a curly one
_RUN = 128  # bytes, whose count fits a byte


def too_deep(records: Sequence[bytes], lengths: Ints) -> Flags:
    deep = np.zeros(len(records), bool)
    _mark_deep(np.frombuffer(b"".join(records), np.uint8), offsets_of(lengths), deep)
    return deep


class Splitter:
    """Cuts JSON of any layout, fed in pieces, into the items of its arrays and its other values.

    >>> splitter = Splitter()
    >>> splitter.split(b'[{"a": "]"}, {"b"'), splitter.split(b": [1]}] {}")
    ([b'{"a": "]"}'], [b'{"b": [1]}', b'{}'])
    """

    def __init__(self) -> None:
        self._state = np.zeros(5, np.int64)  # as `_cut` names them
        self.rest = b""  # a record that has begun; one over the limit is not held whole

    @property
    def is_at_rest(self) -> bool:
        return not self._state.any()

    def split(self, data: bytes, most: int | None = None) -> list[bytes]:
        found = np.empty(len(data) + 2, np.int64)
        found = found[: _cut(np.frombuffer(data, np.uint8), self._state, found)]
        cuts = ([0] if self.rest else []) + found[: most and 2 * most].tolist()
        records = [data[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=False)]
        if records:
            records[0], self.rest = continued(self.rest, records[0]), b""
        if len(cuts) % 2:
            self.rest = continued(self.rest, data[cuts[-1] :])
        return records


def continued(start: bytes, more: bytes) -> bytes:
    """A record with more of it, unless it is over the limit already."""
    return start if len(start) > RECORD_LIMIT else start + more


@compiled
def _string_end(data: Bytes, at: int) -> int:
    """From within a string, where it ends; past the data by one if that ends in an escape.

    JSON has no line break in a string, so one ends it too, and a lost quote costs one line.
    """
    while at < len(data) and data[at] != _QUOTE and data[at] != _NEWLINE:
        at += 2 if data[at] == _BACKSLASH else 1
    return at


@compiled
def _cut(data: Bytes, state: Ints, cuts: Ints) -> int:
    """Note where records start and end, in turn."""
    in_array, in_record, depth, in_string, at = state[0], state[1], state[2], state[3], state[4]
    count = 0
    while at < len(data):
        if in_string:
            at = _string_end(data, at)
            if at < len(data):
                in_string, at = 0, at + 1
            continue
        byte = data[at]
        is_arrays = byte == (_CLOSE_ARRAY if in_array else _OPEN_ARRAY)
        is_gap = (byte == _COMMA) | (byte == _NEWLINE)
        if in_record and not depth and (is_gap or (in_array and is_arrays)):
            in_record, cuts[count], count = 0, at, count + 1
        if not in_record:
            if is_arrays:
                in_array = 1 - in_array
            elif byte > _SPACE and byte != _SEMICOLON and not is_gap:
                in_record, cuts[count], count = 1, at, count + 1
        at += 1
        if in_record and byte == _QUOTE:
            in_string = 1
        elif in_record and byte | _CURLY == _OPEN:
            depth += 1
        elif depth and byte | _CURLY == _CLOSE:
            depth -= 1
            if not depth:
                in_record, cuts[count], count = 0, at, count + 1
    state[0], state[1], state[2], state[3] = in_array, in_record, depth, in_string
    state[4] = at - len(data)
    return count


@compiled
def _depth(record: Bytes) -> int:
    at = depth = deepest = 0
    while at < len(record):
        if record[at] == _QUOTE:
            at = _string_end(record, at + 1)
        else:
            depth += (record[at] | _CURLY == _OPEN) - (record[at] | _CURLY == _CLOSE)
            deepest = max(deepest, depth)
        at += 1
    return deepest


@compiled
def _opened(record: Bytes) -> int:
    """Its opening brackets, even those in strings. Summing in bytes takes 32 at a step."""
    total = 0
    for start in range(0, len(record), _RUN):
        run, opened = record[start : start + _RUN], np.uint8(0)
        for at in range(len(run)):
            opened = np.uint8(opened + (np.uint8(run[at] | _CURLY) == np.uint8(_OPEN)))
        total += int(opened)
    return total


@compiled
def _mark_deep(data: Bytes, offsets: Ints, deep: Flags) -> None:
    for row in range(len(deep)):
        record = data[offsets[row] : offsets[row + 1]]
        deep[row] = _opened(record) > DEEPEST and _depth(record) > DEEPEST
