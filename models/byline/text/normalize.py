"""UTF-8 to chars in one Unicode form and case."""

import numpy as np

from byline.arrays import Bytes, Chars, compiled, inlined
from byline.machine import LANES, lowest_bit, outside
from byline.text.alphabet import (
    CODE_POINTS,
    EMOJI,
    EXPANDS,
    JOINER,
    MODIFIER,
    SIGN,
    Alphabet,
    kind_of,
    pack,
    point_of,
    rank_of,
)

PADDING = LANES  # spaces after the last char, so that the tokenizer may look ahead unchecked
_KEYCAP = pack(0x20E3, MODIFIER)
_AS_SIGN = pack(0, SIGN)
_MOST_MARKS = 30  # Unicode's stream-safe limit; sorting no further keeps the time linear


@compiled
def normalize(text: Bytes, alphabet: Alphabet, chars: Chars) -> int:
    """Write the chars of `text`, which is valid UTF-8, and return how many there are."""
    table, pool = alphabet
    at = count = 0
    while at < len(text):
        byte = text[np.uint64(at)]
        if byte < 0x80:
            run = _copy_ascii(text, at, table, chars, count)
            at += run
            count += run
            continue
        point, at = _decode(text, at)
        char = table[point] ^ point
        if kind_of(char) == EXPANDS:
            for part in pool[point_of(char) : point_of(char) + rank_of(char)]:
                count = _append(chars, count, part)
        else:
            count = _append(chars, count, char)
    for space in range(PADDING):
        chars[np.uint64(count + space)] = 0
    return count


@inlined
def _copy_ascii(text: Bytes, at: int, table: Chars, chars: Chars, count: int) -> int:
    """Write the chars of one ASCII byte or more, and return of how many."""
    if at + LANES > len(text) or text[np.uint64(at + 1)] >= 0x80:
        byte = text[np.uint64(at)]
        chars[np.uint64(count)] = table[byte] ^ byte
        return 1
    for lane in range(LANES):  # whatever is past the ASCII will be overwritten
        byte = text[np.uint64(at + lane)]
        chars[np.uint64(count + lane)] = table[byte] ^ byte
    return lowest_bit(outside(text, at, 0x80, 0, 0) | 1 << LANES)


@inlined
def _decode(text: Bytes, at: int) -> tuple[int, int]:
    lead = text[np.uint64(at)]
    size = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    point = lead & (0x7F >> size)
    for more in range(1, 4):
        if more < size and at + more < len(text):
            point = point << 6 | text[np.uint64(at + more)] & 0x3F
    return min(point, CODE_POINTS - 1), at + size  # even bad UTF-8 stays within the table


@inlined
def _append(chars: Chars, count: int, char: int) -> int:
    before = kind_of(chars[count - 1]) if count else SIGN
    if kind_of(char) == JOINER and before != EMOJI and before != MODIFIER:
        return count  # in a word it only shapes the letters
    if char == _KEYCAP and count:
        chars[count - 1] = point_of(chars[count - 1]) | _AS_SIGN  # its digit is in no word
    at, earliest = count, max(count - _MOST_MARKS, 0)
    while at > earliest and rank_of(chars[at - 1]) > rank_of(char) > 0:
        chars[at] = chars[at - 1]
        at -= 1
    chars[at] = char
    return count + 1
