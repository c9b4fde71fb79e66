"""The features of a post: its unigrams and bigrams, as hashes."""

import unicodedata
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from byline.arrays import Bytes, Chars, Hashes, Ints, compiled
from byline.hashing import pair
from byline.strings import Strings
from byline.text.alphabet import LONGEST_EXPANSION, Alphabet, point_of
from byline.text.normalize import PADDING, normalize
from byline.text.tokens import LINK, tokenize


class Scratch(NamedTuple):
    """Room to work on one post at a time."""

    chars: Chars
    spans: Ints
    ngrams: Hashes

    @classmethod
    def for_texts(cls, texts: Strings) -> Self:
        # Only a character of two bytes or more expands. Untouched pages cost nothing.
        room = int(texts.lengths.max(initial=0)) * LONGEST_EXPANSION // 2 + PADDING
        return cls(
            np.empty(room, np.uint32), np.empty((room, 2), np.int64), np.empty(2 * room, np.uint64)
        )


@compiled
def ngrams_of(text: Bytes, alphabet: Alphabet, scratch: Scratch) -> int:
    """Leave the unigrams, then the bigrams, in `scratch.ngrams`; return how many there are."""
    chars, spans, ngrams = scratch
    tokens = tokenize(chars, normalize(text, alphabet, chars), ngrams, spans)
    for at in range(tokens - 1):
        ngrams[tokens + at] = pair(ngrams[at], ngrams[at + 1])
    return max(2 * tokens - 1, 0)


def all_ngrams(texts: Strings, alphabet: Alphabet) -> tuple[Hashes, Ints]:
    """The n-grams of all the texts end to end, and the offsets between texts."""
    scratch, offsets = Scratch.for_texts(texts), np.zeros(len(texts) + 1, np.int64)
    ngrams = np.empty(len(texts.data), np.uint64)
    while True:
        _collect(texts.data, texts.offsets, alphabet, scratch, ngrams, offsets)
        if offsets[-1] <= len(ngrams):
            return ngrams[: offsets[-1]].copy(), offsets
        ngrams = np.empty(offsets[-1], np.uint64)  # over one n-gram a byte, which is rare


@compiled
def _collect(
    data: Bytes, starts: Ints, alphabet: Alphabet, scratch: Scratch, ngrams: Hashes, offsets: Ints
) -> None:
    for post in range(len(starts) - 1):
        count = ngrams_of(data[starts[post] : starts[post + 1]], alphabet, scratch)
        offsets[post + 1] = offsets[post] + count
        into = ngrams[offsets[post] : offsets[post + 1]]
        for at in range(len(into)):
            into[at] = scratch.ngrams[at]


def spell(text: str, alphabet: Alphabet) -> list[tuple[str, int]]:
    """Each n-gram of a text as people read it, with its hash.

    >>> from byline.text.alphabet import current_alphabet
    >>> [ngram for ngram, _ in spell("Who’s in? https://t.co/x", current_alphabet())]
    ["who's", 'in', '?', '<link>', "who's in", 'in ?', '? <link>']
    """
    texts = Strings.of([text])
    scratch = Scratch.for_texts(texts)
    hashes = scratch.ngrams[: ngrams_of(texts.data, alphabet, scratch)].tolist()
    tokens = [
        "<link>" if token == LINK else _text_of(scratch.chars[start:end])
        for token, (start, end) in zip(
            hashes, scratch.spans[: (len(hashes) + 1) // 2], strict=False
        )
    ]
    return list(zip(tokens + [" ".join(two) for two in pairwise(tokens)], hashes, strict=True))


def _text_of(chars: Chars) -> str:
    return unicodedata.normalize("NFC", "".join(chr(point_of(char)) for char in chars))
