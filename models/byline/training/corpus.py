"""A sample's posts as lists of features: the n-grams and pieces that are used enough to learn."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from byline.arrays import Flags, Floats, Hashes, Ints, Rows, Singles, compiled, gather, offsets_of
from byline.errors import BylineError
from byline.text.alphabet import Alphabet
from byline.text.ngrams import Style, spell
from byline.threads import side_by_side
from byline.training.lexicon import Lexicon
from byline.training.sample import Sample

WORD, BIGRAM, PIECE = SORTS = range(3)
_CHUNK = 10_000  # posts at a time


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
    by_author: csr_array  # how often each author uses each feature

    @classmethod
    def of(cls, sample: Sample, alphabet: Alphabet, style: Style, sieve: Sieve) -> Self:
        lexicon = Lexicon.of(sample.texts, alphabet, style)
        starts = offsets_of(np.bincount(sample.authors))
        size = len(lexicon.ngrams)
        usage = _by_author(lexicon.numbers, lexicon.offsets[starts], size)
        uses, users = usage.sum(axis=0), np.bincount(usage.indices, minlength=size)
        del usage

        # Pieces are numbered after the n-grams. One that a single word has adds nothing to it.
        words, pieces = np.empty(0, np.int64), np.empty(0, np.uint64)
        if style.pieces:
            words, pieces = lexicon.pieces(sample.texts, alphabet, style)
        pieces, which, shared = np.unique(pieces, return_inverse=True, return_counts=True)
        uses = np.append(uses, np.bincount(which, uses[words]) * (shared > 1))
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
        features, offsets, counts = _features(lexicon, parts, kept[is_ngram])
        usage = _by_author(features.view(np.int32), offsets[starts], len(kept))
        usage.sort_indices()  # or scipy does it later, in place, under whatever shares the arrays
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
        )

    @property
    def is_ngram(self) -> Flags:
        flags: Flags = self.sorts != PIECE
        return flags

    def sums(self, weights: Floats, posts: Ints | None = None) -> Floats:
        """The sums of some posts, or of all, given a row of weights for each feature."""
        features, offsets = self.features, self.offsets
        if posts is not None:
            features, offsets = gather(features, offsets, posts)
        sums = np.zeros((len(offsets) - 1, weights.shape[1]))
        _add_up(features, offsets, np.ascontiguousarray(weights), sums)
        return sums

    def spell(self, features: Ints) -> list[str]:
        """Read some n-grams back from posts that hold them."""
        texts = self.sample.texts[np.unique(self.first_posts[features])].decoded()
        spelt = (ngram for text in texts for ngram in spell(text, self.alphabet, self.style))
        spellings = {ngram: words for words, ngram in spelt}
        return [spellings[ngram] for ngram in self.hashes[features].tolist()]


def _features(lexicon: Lexicon, parts: csr_array, kept: Ints) -> tuple[Any, Ints, Ints]:
    """Put each n-gram's parts in its place; also give the posts' offsets, and their z."""
    is_kept = np.zeros(parts.shape[0], bool)
    is_kept[kept] = True
    # A word may have one piece twice.
    columns = np.repeat(parts.indices, parts.data.astype(np.int64)).astype(np.uint32)
    starts = offsets_of(parts.data.astype(np.int64))[parts.indptr]
    spans = np.column_stack([starts[:-1], np.diff(starts), is_kept]).astype(np.int32)
    posts = len(lexicon.offsets) - 1
    chunks = [slice(first, first + _CHUNK) for first in range(0, posts, _CHUNK)]
    before, after, numbers = lexicon.offsets[:-1], lexicon.offsets[1:], lexicon.numbers
    sizes = np.zeros((posts, 2), np.int64)
    side_by_side(lambda at: _measure(numbers, before[at], after[at], spans, sizes[at]), chunks)
    offsets = offsets_of(sizes[:, 0])
    features = np.empty(offsets[-1], np.uint32)

    def expand(at: slice) -> None:
        own = numbers[before[at][0] : after[at][-1]]
        _expand(own, spans, columns, features[offsets[at.start] :])

    side_by_side(expand, chunks)
    return features, offsets, sizes[:, 1].copy()


def _by_author(numbers: Rows, offsets: Ints, size: int) -> csr_array:
    """How often each number below `size` stands between each two offsets."""
    columns, counts = np.empty(len(numbers), np.int32), np.empty(len(numbers), np.float32)
    starts = np.zeros(len(offsets), np.int32)
    _tally(numbers, offsets, np.full(size, -1, np.int32), columns, counts, starts)
    arrays = counts[: starts[-1]], columns[: starts[-1]], starts
    return csr_array(arrays, shape=(len(offsets) - 1, size))


@compiled
def _measure(numbers: Rows, starts: Ints, ends: Ints, spans: Rows, sizes: Ints) -> None:
    """Each post's parts and kept n-grams. `spans` has each n-gram's first part, and those two."""
    for post in range(len(sizes)):
        parts = kept = 0
        for number in numbers[starts[post] : ends[post]]:
            parts, kept = parts + spans[number, 1], kept + spans[number, 2]
        sizes[post, 0], sizes[post, 1] = parts, kept


@compiled
def _expand(
    numbers: Rows, spans: Rows, parts: NDArray[np.uint32], features: NDArray[np.uint32]
) -> None:
    end = np.uint64(0)  # unsigned, which spares a test for indexing from the end
    for number in numbers:
        for part in parts[spans[number, 0] :][: spans[number, 1]]:
            features[end] = part
            end += np.uint64(1)


@compiled
def _add_up(features: NDArray[np.uint32], offsets: Ints, weights: Floats, sums: Floats) -> None:
    for post in range(len(sums)):
        for feature in features[offsets[post] : offsets[post + 1]]:
            for column in range(sums.shape[1]):
                sums[post, column] += weights[feature, column]


@compiled
def _tally(
    numbers: Rows, offsets: Ints, places: Rows, columns: Rows, counts: Singles, starts: Rows
) -> None:
    end = 0
    for row in range(len(offsets) - 1):
        for number in numbers[offsets[row] : offsets[row + 1]]:
            if number >= 0:
                if places[number] < starts[row]:
                    places[number], columns[end], counts[end] = end, number, 0
                    end += 1
                counts[places[number]] += 1
        starts[row + 1] = end
