"""The scorer: for each post, the sum of its known n-grams' weights, and their number.

A known word's weight already holds those of its pieces. An unknown word adds its pieces' weights
to the sum, and nothing to the number.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from byline.arrays import Bytes, Hashes, Ints, Rows, Singles, compiled
from byline.hashing import EMPTY, probe
from byline.strings import Strings
from byline.text.alphabet import Alphabet
from byline.text.ngrams import Scratch, Style, ngrams_of
from byline.text.pieces import pieces_of
from byline.text.vocabulary import UNKNOWN, Vocabulary


class Lookup(NamedTuple):
    """A scorer, for compiled code."""

    alphabet: Alphabet
    style: Style
    slots: Hashes
    rows: Rows
    weights: Singles


@dataclass(frozen=True)
class Scorer:
    """`weights` has a row for each n-gram and piece of the vocabulary, and a column per score."""

    alphabet: Alphabet
    style: Style
    vocabulary: Vocabulary
    weights: Singles

    @property
    def lookup(self) -> Lookup:
        vocabulary = self.vocabulary
        return Lookup(self.alphabet, self.style, vocabulary.slots, vocabulary.rows, self.weights)

    def score(self, texts: Strings) -> tuple[Singles, Ints]:
        sums = np.zeros((len(texts), self.weights.shape[1]), np.float32)
        counts, scratch = np.empty(len(texts), np.int64), Scratch.for_texts(texts)
        found = np.empty(len(scratch.ngrams), np.int32)
        score_each(texts.data, texts.offsets, self.lookup, scratch, found, sums, counts)
        return sums, counts


@compiled
def score_each(
    data: Bytes,
    offsets: Ints,
    lookup: Lookup,
    scratch: Scratch,
    found: Rows,
    sums: Singles,
    counts: Ints,
) -> None:
    alphabet, style, slots, rows, weights = lookup
    for post in range(len(counts)):
        count = ngrams_of(data[offsets[post] : offsets[post + 1]], alphabet, style, scratch)
        # Find every row before reading any, so that the waits for memory overlap.
        for at in range(count):
            found[at] = rows[probe(slots, scratch.ngrams[at])]
        known = 0
        for row in found[:count]:
            if row != UNKNOWN:
                known += 1
                _add(sums[post], weights[row])
        counts[post] = known
        if style.pieces and known:
            for at in range((count + 1) // 2):
                if found[at] == UNKNOWN and scratch.ngrams[at] != EMPTY:
                    add_pieces(lookup, scratch, at, sums[post])


@compiled
def add_pieces(lookup: Lookup, scratch: Scratch, token: int, total: Singles) -> None:
    """Add the weights of the known pieces of one of the tokens in `scratch`."""
    word = scratch.chars[scratch.spans[token, 0] : scratch.spans[token, 1]]
    for piece in scratch.pieces[: pieces_of(word, scratch.ngrams[token], scratch.pieces)]:
        row = lookup.rows[probe(lookup.slots, piece)]
        if row != UNKNOWN:
            _add(total, lookup.weights[row])


@compiled
def _add(total: Singles, weights: Singles) -> None:
    for score in range(len(total)):
        total[score] += weights[score]
