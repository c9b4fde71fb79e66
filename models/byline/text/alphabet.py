"""What each Unicode character counts as, in tables that compiled code can read.

A model carries the alphabet it was trained with, so a post has the same n-grams under any
version of Python or Unicode.
"""

import sys
import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np

from byline.arrays import Chars, compiled

# Kinds of character. Those from LETTER to MARK make up words.
SPACE, LETTER, MARK, SIGN, UNSPACED, EMOJI, FLAG, MODIFIER, JOINER, EXPANDS = range(10)

CODE_POINTS = sys.maxunicode + 1
LONGEST_EXPANSION = 18  # U+FDFA, an Arabic phrase in one character

_UNSPACED_SCRIPTS = "Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar"
# A later pattern overrides an earlier one; what none matches is a SIGN.
_KINDS = (
    (LETTER, r"[\p{L}\p{N}_]"),
    (UNSPACED, r"(?=\p{L})[" + "".join(rf"\p{{scx={name}}}" for name in _UNSPACED_SCRIPTS) + "]"),
    (MARK, r"\p{M}"),
    (SPACE, r"[\p{Z}\p{Cc}\u200b]"),
    (EMOJI, r"\p{Extended_Pictographic}"),
    (FLAG, r"\p{Regional_Indicator}"),
    (MODIFIER, r"[\p{Emoji_Modifier}\u20e3\U000e0020-\U000e007f]"),
    (JOINER, r"\u200d"),
)
_INVISIBLE = r"[^\P{Default_Ignorable_Code_Point}\u200b\u200d\U000e0020-\U000e007f]"
_APOSTROPHES = str.maketrans("’‘ʼ´", "''''")


class Alphabet(NamedTuple):
    """Maps a code point to the chars of its compatibility-decomposed, case-folded form.

    A char is a code point (21 bits), its kind (4 bits) and a rank (7 bits).
    `table[point] ^ point` is the one char that `point` becomes; the XOR leaves long runs, which
    compress well. A char of kind EXPANDS stands for `pool[point_of(char):][:rank_of(char)]`.
    """

    table: Chars
    pool: Chars

    def is_sound(self) -> bool:
        """Whether compiled code can follow these tables without leaving them."""
        if len(self.table) != CODE_POINTS:
            return False
        chars = self.table ^ np.arange(CODE_POINTS, dtype=np.uint32)
        expanding = chars[(chars >> 21) & 15 == EXPANDS]
        starts, lengths = expanding & 0x1FFFFF, expanding >> 25
        fits = (lengths <= LONGEST_EXPANSION) & (starts + lengths <= len(self.pool))
        points = np.append(chars, self.pool) & 0x1FFFFF
        return bool(fits.all() and points.max() < CODE_POINTS)


@compiled
def point_of(char: int) -> int:
    return char & 0x1FFFFF


@compiled
def kind_of(char: int) -> int:
    return (char >> 21) & 15


@compiled
def rank_of(char: int) -> int:
    """A mark's place in Unicode's canonical order; 0 for what is never reordered."""
    return char >> 25


def pack(point: int, kind: int, rank: int = 0) -> int:
    return point | kind << 21 | rank << 25


def normal_form(text: str) -> str:
    """Unicode's compatibility caseless form, with one kind of apostrophe."""
    text = unicodedata.normalize("NFD", text.translate(_APOSTROPHES))
    for _ in range(2):
        text = unicodedata.normalize("NFKD", text.casefold())
    return text.translate(_APOSTROPHES)


@cache
def current_alphabet() -> Alphabet:
    """The alphabet of the Unicode data that is installed."""
    import regex

    points = np.arange(CODE_POINTS, dtype="<u4")
    everything = points.tobytes().decode("utf-32-le", "surrogatepass")
    kinds = np.full(CODE_POINTS, SIGN, np.uint32)
    for kind, pattern in _KINDS:
        for run in regex.finditer(f"(?:{pattern})+", everything):
            kinds[run.start() : run.end()] = kind
    classes = np.fromiter(map(unicodedata.combining, everything), np.uint8, CODE_POINTS)
    ranks = np.searchsorted(np.unique(classes), classes).astype(np.uint32)
    unchanged = points | kinds << 21 | ranks << 25

    forms = {
        char: form
        for char in regex.findall(r"[^\p{Cn}\p{Co}\p{Cs}\p{Extended_Pictographic}]", everything)
        if (form := normal_form(char)) != char
    }
    forms |= dict.fromkeys(regex.findall(_INVISIBLE, everything), "")
    chars = unchanged.copy()
    pool: list[int] = []
    for char, form in forms.items():
        spelled = [unchanged[ord(part)] for part in form]
        if len(spelled) == 1:
            chars[ord(char)] = spelled[0]
        else:
            chars[ord(char)] = pack(len(pool) if spelled else 0, EXPANDS, len(spelled))
            pool += spelled
    return Alphabet(chars ^ points, np.array(pool, np.uint32))
