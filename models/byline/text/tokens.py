"""The tokenizer: chars to the hashes of words, signs, emoji and links, in linear time."""

import numpy as np

from byline.arrays import Chars, Hashes, Ints, compiled, inlined
from byline.hashing import START, absorb, mix
from byline.machine import LANES, lowest_bit, outside
from byline.text.alphabet import (
    EMOJI,
    FLAG,
    JOINER,
    LETTER,
    MARK,
    MODIFIER,
    SIGN,
    SPACE,
    kind_of,
    pack,
    point_of,
)

LINK = np.uint64(0x6C696E6B6C696E6B)  # the token that stands for every link

_APOSTROPHE, _AT, _HASH, _COLON, _SLASH, _DOT = (pack(ord(sign), SIGN) for sign in "'@#:/.")
_R, _T, _W = (pack(ord(letter), LETTER) for letter in "rtw")
_ENDS_LINK = tuple(pack(ord(sign), SIGN) for sign in '<>"')
_TRAILS_LINK = tuple(pack(ord(sign), SIGN) for sign in ".,;:!?')]}")
_OPENERS, _CLOSERS, _QUOTES = (
    tuple(pack(ord(sign), SIGN) for sign in signs) for signs in ("([{", ")]}", "'‚‛`")
)
_KIND, _LETTER, _MARK = (pack(0, kind) for kind in (15, LETTER, MARK))
_IN_SIGHT = 30  # chars that one entry of `breaks` surely covers, wherever in its block they start
_STRIDE = 8  # chars; few words have more


@compiled
def tokenize(
    chars: Chars, length: int, loose_links: bool, breaks: Ints, tokens: Hashes, spans: Ints
) -> int:
    """Write each token's hash and its span in `chars`, and return how many there are."""
    _find_breaks(chars, length, breaks)
    at = count = 0
    is_quoted = False
    while at < length:
        char = chars[np.uint64(at)]
        is_link = False
        if kind_of(char) == LETTER:
            end = _word_end(chars, breaks, at)
            is_link = _starts_link(chars, at, end)
            if is_link:
                end = _link_end(chars, breaks, end, loose_links, is_quoted)
        elif kind_of(char) == SPACE or kind_of(char) == JOINER:
            at += 1
            continue
        elif _starts_tag(chars, at):
            if char == _AT and count and _is_rt(chars, spans[count - 1, 0], spans[count - 1, 1]):
                return count - 1  # from here on the words are someone else's
            end = _word_end(chars, breaks, at + 1)
        else:
            end = _symbol_end(chars, at)
            is_quoted |= char in _QUOTES
        place = np.uint64(count)
        tokens[place] = LINK if is_link else _hash(chars, at, end, tokens, place)
        spans[place, 0], spans[place, 1] = at, end
        count += 1
        at = end + (kind_of(chars[np.uint64(end)]) == SPACE)  # the usual one, without a branch
    return count


@inlined
def _find_breaks(chars: Chars, length: int, breaks: Ints) -> None:
    """From every LANES-th char on, a bit for each of 64 chars: set if that is in no word."""
    bits = -1
    for block in range(length // LANES, -1, -1):
        bits = bits << LANES | outside(chars, block * LANES, _KIND, _LETTER, _MARK)
        breaks[np.uint64(block)] = bits


@inlined
def _hash(chars: Chars, at: int, end: int, room: Hashes, free: np.uint64) -> np.uint64:
    """Absorb whole strides, noting each state in `room[free:]`, then pick the state at `end`.

    That costs less than a loop over the chars, whose end the processor cannot guess.
    """
    state = START
    while True:
        for step in range(_STRIDE):
            state = absorb(state, point_of(chars[np.uint64(at + step)]))
            room[free + np.uint64(step)] = state
        if end - at <= _STRIDE:
            return mix(room[free + np.uint64(end - at - 1)])
        at += _STRIDE


@compiled
def _in_word(char: int) -> bool:
    return LETTER <= kind_of(char) <= MARK


@inlined
def _run_end(breaks: Ints, at: int) -> int:
    """The first char from `at` on that is in no word."""
    while True:
        run = lowest_bit(breaks[np.uint64(at // LANES)] >> at % LANES | 1 << _IN_SIGHT)
        at += run
        if run < _IN_SIGHT:
            return at


@inlined
def _word_end(chars: Chars, breaks: Ints, at: int) -> int:
    while True:
        at = _run_end(breaks, at)
        if chars[np.uint64(at)] != _APOSTROPHE or kind_of(chars[at + 1]) != LETTER:
            return at
        at += 1


@inlined
def _symbol_end(chars: Chars, start: int) -> int:
    """One character with whatever attaches to it: marks, a skin tone, the rest of an emoji."""
    end = start + (2 if kind_of(chars[start]) == kind_of(chars[start + 1]) == FLAG else 1)
    while True:
        kind = kind_of(chars[end])
        if kind in (MARK, MODIFIER):
            end += 1
        elif kind == JOINER and kind_of(chars[end + 1]) == EMOJI:
            end += 2
        else:
            return end


@compiled
def _starts_tag(chars: Chars, at: int) -> bool:
    """A hashtag or a mention, but not the middle of an e-mail address."""
    is_mention = chars[at] == _AT and not (at and _in_word(chars[at - 1]))
    return bool(is_mention or chars[at] == _HASH) and kind_of(chars[at + 1]) == LETTER


@compiled
def _is_rt(chars: Chars, start: int, end: int) -> bool:
    return bool(end - start == 2 and chars[start] == _R and chars[start + 1] == _T)


@inlined
def _starts_link(chars: Chars, start: int, end: int) -> bool:
    """Whether the word from `start` to `end` is a scheme, or the `www` of an address."""
    after = chars[np.uint64(end)]
    if after == _COLON:
        return bool(chars[end + 1] == chars[end + 2] == _SLASH)
    if (after == _DOT) & (end - start == 3) and _in_word(chars[end + 1]):
        return bool(chars[start] == chars[start + 1] == chars[start + 2] == _W)
    return False


@inlined
def _link_end(chars: Chars, breaks: Ints, at: int, is_loose: bool, is_quoted: bool) -> int:
    """A link ends at a bracket that it did not open, and at a quote if one came before it."""
    end, depth = at, 0
    while True:
        char = chars[np.uint64(at)]
        at += 1
        if _in_word(char):
            end = at = _run_end(breaks, at)
        elif kind_of(char) != SIGN or point_of(char) > 0x7F or char in _ENDS_LINK:
            return end
        elif not is_loose and char in _CLOSERS:
            if not depth:
                return end
            end, depth = at, depth - 1
        elif not is_loose and is_quoted and char in _QUOTES:
            return end
        elif char not in _TRAILS_LINK:
            end, depth = at, depth + (char in _OPENERS)
