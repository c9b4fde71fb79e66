"""The scorer: for each post, the sum of its known n-grams' weights, and their number."""

from dataclasses import dataclass

import numpy as np

from byline.arrays import Bytes, Hashes, Ints, Rows, Singles, compiled
from byline.hashing import probe
from byline.strings import Strings
from byline.text.alphabet import Alphabet
from byline.text.ngrams import Scratch, ngrams_of
from byline.text.vocabulary import UNKNOWN, Vocabulary


@dataclass(frozen=True)
class Scorer:
    """`weights` has a row for each n-gram of the vocabulary and a column for each score."""

    alphabet: Alphabet
    vocabulary: Vocabulary
    weights: Singles

    def score(self, texts: Strings) -> tuple[Singles, Ints]:
        sums = np.zeros((len(texts), self.weights.shape[1]), np.float32)
        counts = np.empty(len(texts), np.int64)
        lookup = self.vocabulary.slots, self.vocabulary.rows, self.weights
        scratch = Scratch.for_texts(texts)
        score_each(texts.data, texts.offsets, self.alphabet, lookup, scratch, sums, counts)
        return sums, counts


@compiled
def score_each(
    data: Bytes,
    offsets: Ints,
    alphabet: Alphabet,
    lookup: tuple[Hashes, Rows, Singles],
    scratch: Scratch,
    sums: Singles,
    counts: Ints,
) -> None:
    slots, rows, weights = lookup
    for post in range(len(counts)):
        found = ngrams_of(data[offsets[post] : offsets[post + 1]], alphabet, scratch)
        known = 0
        for ngram in scratch.ngrams[:found]:
            row = rows[probe(slots, ngram)]
            if row != UNKNOWN:
                known += 1
                for score in range(weights.shape[1]):
                    sums[post, score] += weights[row, score]
        counts[post] = known
