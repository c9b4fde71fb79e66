"""The paper's tokens: one symbol for every mention, one for every hashtag, one for emoticons."""

import numpy as np

from byline.arrays import Chars, Hashes, Ints, compiled
from byline.text.alphabet import LETTER, kind_of, point_of
from byline.text.tokens import LINK

MENTION, HASHTAG, EMOTICON = (LINK + np.uint64(number) for number in (1, 2, 3))
NAMES = {LINK: "<link>", MENTION: "<mention>", HASHTAG: "<hashtag>", EMOTICON: "<emoticon>"}

_AT, _HASH = map(ord, "@#")
_EYES, _NOSES, _MOUTHS = (tuple(map(ord, signs)) for signs in (":;=", "-'^", r")(][/\|*dpo"))


@compiled
def generalise(chars: Chars, count: int, tokens: Hashes, spans: Ints) -> int:
    """Replace tokens with symbols, in place, and return how many tokens are left."""
    at = kept = 0
    while at < count:
        start, token, length = spans[at, 0], tokens[at], _emoticon(chars, spans[at:count])
        if length:
            token = EMOTICON
        elif spans[at, 1] > start + 1 and kind_of(chars[start + 1]) == LETTER:
            sign = point_of(chars[start])
            token = MENTION if sign == _AT else HASHTAG if sign == _HASH else token
        at += max(length, 1)
        tokens[kept], spans[kept, 0], spans[kept, 1] = token, start, spans[at - 1, 1]
        kept += 1
    return kept


@compiled
def _emoticon(chars: Chars, spans: Ints) -> int:
    """How many of these tokens, of a character each, make eyes, perhaps a nose, and a mouth."""
    start = spans[0, 0]
    length = 3 if point_of(chars[start + 1]) in _NOSES else 2
    if len(spans) < length or spans[length - 1, 1] != start + length:
        return 0
    is_face = point_of(chars[start]) in _EYES and point_of(chars[start + length - 1]) in _MOUTHS
    return length if is_face else 0
