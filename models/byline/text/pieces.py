"""A word's pieces: each run of six characters in `<word>`, and its last two letters.

They let a word share what is known of words like it: inflections, compounds and hashtags.
"""

import numpy as np

from byline.arrays import Chars, Hashes, inlined
from byline.hashing import START, absorb, mix
from byline.text.alphabet import CODE_POINTS, LETTER, MARK, kind_of, point_of
from byline.text.tokens import LINK

_WIDTH, _ENDING = 6, 3  # characters, with the edges of the word among them
_SHORTEST, _LONGEST = 4, 40
MOST_PIECES = _LONGEST
_EDGE, _PIECE = CODE_POINTS, CODE_POINTS + 1  # no text holds these


@inlined
def pieces_of(word: Chars, token: np.uint64, pieces: Hashes) -> int:
    """Write the hashes of a token's pieces, and return how many there are."""
    length = len(word)
    if token == LINK or not (
        _SHORTEST <= length <= _LONGEST and LETTER <= kind_of(word[1]) <= MARK
    ):
        return 0
    runs = length + 2 - _WIDTH + 1
    for run in range(runs):
        pieces[run] = _hash(word, run - 1, _WIDTH)
    pieces[runs] = _hash(word, length + 1 - _ENDING, _ENDING)
    return runs + 1


@inlined
def _hash(word: Chars, start: int, width: int) -> np.uint64:
    state = absorb(START, _PIECE)
    for at in range(start, start + width):
        state = absorb(state, point_of(word[at]) if 0 <= at < len(word) else _EDGE)
    return mix(state)
