"""The tokenizer: chars to the hashes of words, signs, emoji and links, in linear time."""

import numpy as np

from byline.arrays import Chars, Hashes, Ints, compiled
from byline.hashing import START, absorb, mix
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


@compiled
def tokenize(chars: Chars, length: int, loose_links: bool, tokens: Hashes, spans: Ints) -> int:
    """Write each token's hash and its span in `chars`, and return how many there are."""
    at = count = 0
    is_quoted = False
    while at < length:
        char = chars[np.uint64(at)]
        if kind_of(char) == SPACE or kind_of(char) == JOINER:
            at += 1
            continue
        if kind_of(char) == LETTER:
            end, token = _word(chars, at)
            if _starts_link(chars, at, end):
                end, token = _link_end(chars, end, loose_links, is_quoted), LINK
        elif _starts_tag(chars, at):
            if char == _AT and count and _is_rt(chars, spans[count - 1, 0], spans[count - 1, 1]):
                return count - 1  # from here on the words are someone else's
            end, token = _word(chars, at)
        else:
            end, token = _symbol(chars, at)
            is_quoted |= char in _QUOTES
        tokens[count], spans[count, 0], spans[count, 1] = token, at, end
        count += 1
        at = end
    return count


@compiled
def _in_word(char: int) -> bool:
    return LETTER <= kind_of(char) <= MARK


@compiled
def _word(chars: Chars, at: int) -> tuple[int, np.uint64]:
    state = START
    while True:
        state = absorb(state, point_of(chars[np.uint64(at)]))
        at += 1
        char = chars[np.uint64(at)]
        if not _in_word(char) and (char != _APOSTROPHE or kind_of(chars[at + 1]) != LETTER):
            return at, mix(state)


@compiled
def _symbol(chars: Chars, start: int) -> tuple[int, np.uint64]:
    """One character with whatever attaches to it: marks, a skin tone, the rest of an emoji."""
    end = start + (2 if kind_of(chars[start]) == kind_of(chars[start + 1]) == FLAG else 1)
    while True:
        kind = kind_of(chars[end])
        if kind in (MARK, MODIFIER):
            end += 1
        elif kind == JOINER and kind_of(chars[end + 1]) == EMOJI:
            end += 2
        else:
            break
    state = START
    for at in range(start, end):
        state = absorb(state, point_of(chars[at]))
    return end, mix(state)


@compiled
def _starts_tag(chars: Chars, at: int) -> bool:
    """A hashtag or a mention, but not the middle of an e-mail address."""
    is_mention = chars[at] == _AT and not (at and _in_word(chars[at - 1]))
    return bool(is_mention or chars[at] == _HASH) and kind_of(chars[at + 1]) == LETTER


@compiled
def _is_rt(chars: Chars, start: int, end: int) -> bool:
    return bool(end - start == 2 and chars[start] == _R and chars[start + 1] == _T)


@compiled
def _starts_link(chars: Chars, start: int, end: int) -> bool:
    """Whether the word from `start` to `end` is a scheme, or the `www` of an address."""
    if chars[end] == _COLON:
        return bool(chars[end + 1] == chars[end + 2] == _SLASH)
    if chars[end] == _DOT and end - start == 3 and _in_word(chars[end + 1]):
        return bool(chars[start] == chars[start + 1] == chars[start + 2] == _W)
    return False


@compiled
def _link_end(chars: Chars, at: int, is_loose: bool, is_quoted: bool) -> int:
    """A link ends at a bracket that it did not open, and at a quote if one came before it."""
    end, depth = at, 0
    while True:
        char = chars[at]
        at += 1
        if _in_word(char):
            end = at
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
