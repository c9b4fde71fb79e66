"""What each Unicode character counts as, in tables that compiled code can read.

A model carries the alphabet it was trained with, so a post has the same n-grams under any
version of Python or Unicode.
"""

import sys
import unicodedata
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from byline.arrays import Chars, compiled, offsets_of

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
# What this matches is a SIGN that stays as it is, and that is most of Unicode.
_UNUSED = r"[[\p{Cn}\p{Co}\p{Cs}]--[\p{Extended_Pictographic}\p{Default_Ignorable_Code_Point}]]+"
_BLOCK = 64  # characters; most blocks are in normal form already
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


def pack(point: Any, kind: Any, rank: Any = 0) -> Any:
    """A char, or an array of them."""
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
    used = regex.sub(_UNUSED, "", everything, flags=regex.VERSION1)
    kinds = np.full(len(used), SIGN, np.uint32)
    for kind, pattern in _KINDS:
        for run in regex.finditer(f"(?:{pattern})+", used):
            kinds[run.start() : run.end()] = kind
    classes = np.fromiter(map(unicodedata.combining, used), np.uint8, len(used))
    ranks = np.searchsorted(np.unique(classes), classes).astype(np.uint32)
    chars = pack(points, SIGN)
    chars[_points(used)] = pack(_points(used), kinds, ranks)

    blocks = (used[start : start + _BLOCK] for start in range(0, len(used), _BLOCK))
    changing = "".join(block for block in blocks if normal_form(block) != block)
    # A NUL between characters keeps them apart, and one call is quicker than one for each.
    apart = regex.findall(r"[^\0\p{Cn}\p{Extended_Pictographic}]", changing)
    pairs = zip(apart, normal_form("\0".join(apart)).split("\0"), strict=True)
    forms = {char: form for char, form in pairs if form != char}
    forms |= dict.fromkeys(regex.findall(_INVISIBLE, used), "")
    lengths = np.array([len(form) for form in forms.values()])
    spelled, changed = chars[_points("".join(forms.values()))], _points("".join(forms))
    is_pooled = np.repeat(lengths > 1, lengths)
    starts = offsets_of(lengths * (lengths > 1))[:-1] * (lengths > 1)
    chars[changed] = pack(starts, EXPANDS, lengths)
    chars[changed[lengths == 1]] = spelled[~is_pooled]
    return Alphabet(chars ^ points, spelled[is_pooled])


def _points(text: str) -> Chars:
    return np.frombuffer(text.encode("utf-32-le"), "<u4")
