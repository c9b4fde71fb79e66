"""A sample's posts as lists of features: the n-grams and pieces that are used enough to learn."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import call
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from byline.arrays import Flags, Floats, Hashes, Ints, Rows, Singles, compiled, offsets_of
from byline.errors import BylineError
from byline.machine import prefetch
from byline.text.alphabet import Alphabet
from byline.text.ngrams import Style, spell
from byline.text.vocabulary import UNKNOWN
from byline.threads import side_by_side
from byline.training.lanes import sums_of
from byline.training.lexicon import Lexicon, upcoming
from byline.training.sample import Sample

WORD, BIGRAM, PIECE = SORTS = range(3)
_STRIDE = 8  # parts that are copied at once


class Sieve(NamedTuple):
    """What a feature needs to be kept. Past `most` features, the rarest go."""

    uses: int
    authors: int
    most: int


@dataclass(frozen=True)
class Corpus:
    """Features are numbered commonest first, which keeps those read most in the cache."""

    sample: Sample
    alphabet: Alphabet
    style: Style
    hashes: Hashes  # of each feature
    sorts: Ints  # of each feature: WORD, BIGRAM or PIECE
    first_posts: Ints  # a post that has each n-gram
    parts: csr_array  # a row for each feature: itself, and a word's pieces
    features: NDArray[np.uint32]  # the posts end to end, with the pieces of every word
    offsets: Ints
    counts: Ints  # z: each post's n-grams among the features
    by_author: csr_array  # how often each author uses each feature; a row is in no order
    uses: Rows  # of each feature
    users: Rows  # the authors who use each

    @classmethod
    def of(cls, sample: Sample, alphabet: Alphabet, style: Style, sieve: Sieve) -> Self:
        lexicon = Lexicon.of(sample.texts, alphabet, style)
        starts = offsets_of(np.bincount(sample.authors))
        size = len(lexicon.ngrams)
        jobs: list[Callable[[], Any]] = [
            lambda: _by_author(lexicon.numbers, lexicon.offsets[starts], size)[1:],
            lambda: lexicon.pieces(sample.texts, alphabet, style),
        ]
        (ngram_uses, users), (words, which, pieces) = side_by_side(call, jobs)

        # Pieces are numbered after the n-grams. One that a single word has adds nothing to it.
        shared = np.bincount(which)
        uses = np.append(ngram_uses, np.bincount(which, ngram_uses[words]) * (shared > 1))
        users = np.append(users, np.bincount(which, users[words]))
        kept = np.flatnonzero((uses >= sieve.uses) & (users >= sieve.authors))
        kept = kept[np.argsort(-uses[kept], kind="stable")[: sieve.most]]
        if not (is_ngram := kept < size).any():
            by = f" and by {sieve.authors} authors" if sieve.authors > 1 else ""
            raise BylineError(
                f"too little text: no word is used {sieve.uses} times{by}; add posts or labels"
            )

        rows, columns = np.append(kept, words), np.append(kept, size + which)
        links = np.ones(len(rows), np.float32), (rows, columns)
        parts = csr_array(links, shape=(len(uses) + 1,) * 2)[:, kept]  # the last row is UNKNOWN's
        features, offsets, counts = _features(lexicon, parts, kept[is_ngram], ngram_uses)
        usage, uses, users = _by_author(features.view(np.int32), offsets[starts], len(kept))
        sorts = np.append(np.where(lexicon.is_word, WORD, BIGRAM), np.full(len(pieces), PIECE))
        return cls(
            sample=sample,
            alphabet=alphabet,
            style=style,
            hashes=np.append(lexicon.ngrams, pieces)[kept],
            sorts=sorts[kept],
            first_posts=lexicon.first_posts[kept * is_ngram],
            parts=parts[kept],
            features=features,
            offsets=offsets,
            counts=counts,
            by_author=usage,
            uses=uses,
            users=users,
        )

    @property
    def is_ngram(self) -> Flags:
        flags: Flags = self.sorts != PIECE
        return flags

    def sums(self, weights: Floats, posts: Ints | None = None) -> Floats:
        """The sums of some posts, or of all, given a row of weights for each feature."""
        some = slice(None) if posts is None else posts
        starts, ends = self.offsets[:-1][some], self.offsets[1:][some]
        return sums_of(self.features, starts, ends, weights.astype(np.float32)).astype(float)

    def spell(self, features: Ints) -> list[str]:
        """Read some n-grams back from posts that hold them."""
        texts = self.sample.texts[np.unique(self.first_posts[features])].decoded()
        spelt = (ngram for text in texts for ngram in spell(text, self.alphabet, self.style))
        spellings = {ngram: words for words, ngram in spelt}
        return [spellings[ngram] for ngram in self.hashes[features].tolist()]


def _features(lexicon: Lexicon, parts: csr_array, kept: Ints, uses: Rows) -> tuple[Any, Ints, Ints]:
    """Put each n-gram's parts in its place; also give the posts' offsets, and their z."""
    times = parts.data.astype(np.int64)  # a word may have one piece twice
    columns = np.pad(np.repeat(parts.indices, times), (0, _STRIDE)).astype(np.uint32)
    starts = offsets_of(times)[parts.indptr]
    spans = np.zeros((parts.shape[0], 3), np.int32)
    spans[:, 0], spans[:, 1], spans[kept, 2] = starts[:-1], np.diff(starts), 1
    features = np.empty(uses @ np.diff(starts[: len(uses) + 1]) + _STRIDE, np.uint32)
    offsets, counts = np.zeros_like(lexicon.offsets), np.empty_like(lexicon.offsets[1:])
    _expand(lexicon.numbers, lexicon.offsets, spans, columns, features, offsets, counts)
    return features[:-_STRIDE], offsets, counts


def _by_author(numbers: Rows, offsets: Ints, size: int) -> tuple[csr_array, Rows, Rows]:
    """How often each number stands between each two offsets; in all; and between how many."""
    columns, counts = np.empty(len(numbers) + 1, np.int32), np.empty(len(numbers), np.float32)
    starts, totals = np.zeros(len(offsets), np.int32), np.zeros((size + 1, 3), np.int32)
    _tally(numbers, offsets, totals, columns, counts, starts)
    for each in (columns, counts):
        each.resize(starts[-1], refcheck=False)  # scipy would copy a slice
    usage = csr_array((counts, columns, starts), shape=(len(offsets) - 1, size))
    return usage, totals[:-1, 1], totals[:-1, 2]


@compiled
def _expand(
    numbers: Rows,
    between: Ints,
    spans: Rows,
    parts: NDArray[np.uint32],
    features: NDArray[np.uint32],
    offsets: Ints,
    counts: Ints,
) -> None:
    """`spans` has each n-gram's first part, its number of parts, and whether it is kept itself.

    Copying too many parts, for the next to overwrite, spares a branch that is hard to foresee.
    """
    end = 0
    for post in range(len(counts)):
        kept = 0
        for at in range(between[post], between[post + 1]):
            prefetch(spans, upcoming(numbers, at))
            span = spans[numbers[np.uint64(at)]]
            first, length, kept = span[0], span[1], kept + span[2]
            for part in range(_STRIDE):
                features[np.uint64(end + part)] = parts[np.uint64(first + part)]
            for part in range(_STRIDE, length):
                features[np.uint64(end + part)] = parts[np.uint64(first + part)]
            end += length
        offsets[post + 1], counts[post] = end, kept


@compiled
def _tally(
    numbers: Rows, offsets: Ints, totals: Rows, columns: Rows, counts: Singles, starts: Rows
) -> None:
    """`totals` has each number's uses in this row, its uses in all, and its rows."""
    end = 0
    for row in range(len(offsets) - 1):
        for at in range(offsets[row], offsets[row + 1]):
            prefetch(totals, upcoming(numbers, at))
            columns[np.uint64(end)] = number = numbers[np.uint64(at)]
            end += (totals[number, 0] == 0) & (number != UNKNOWN)
            totals[number, 0] += 1
        for at in range(starts[row], end):
            own = totals[columns[at]]
            counts[at], own[0], own[1], own[2] = own[0], 0, own[1] + own[0], own[2] + 1
        starts[row + 1] = end
