"""The posts of labelled authors, as a matrix of n-gram counts."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from byline.arrays import Hashes, Ints, offsets_of
from byline.errors import BylineError
from byline.posts.batch import Posts
from byline.strings import Strings
from byline.text.alphabet import Alphabet
from byline.text.ngrams import all_ngrams, spell
from byline.text.vocabulary import UNKNOWN, Vocabulary

LEAST_USES = 10
LEAST_AUTHORS = 3
_CHUNK = 20_000  # posts tokenized at a time


@dataclass(frozen=True)
class Sample:
    """Labelled authors' posts, sorted by author and then in stream order."""

    names: list[str]
    authors: Ints  # of each post, as a place in `names`
    texts: Strings
    seeds: Hashes

    @classmethod
    def gather(cls, batches: Iterable[Posts], labelled: Collection[str]) -> Self:
        names = sorted(labelled)
        places = {name: place for place, name in enumerate(names)}
        authors, texts, seeds = [], [], []
        for posts in batches:
            place = np.array([places.get(post.author, -1) for post in posts.records], np.int64)
            rows = np.flatnonzero(place >= 0)
            authors.append(place[rows])
            texts.append(posts.texts[rows])
            seeds.append(posts.seeds[rows])
        if not any(map(len, authors)):
            raise BylineError(
                f"none of the {len(names):,} labelled authors wrote any of the posts; "
                "check that both name authors in the same way"
            )
        found, author = np.unique(np.concatenate(authors), return_inverse=True)
        order = np.argsort(author, kind="stable")
        text = Strings.join(texts)[order]
        return cls([names[at] for at in found], author[order], text, np.concatenate(seeds)[order])


@dataclass(frozen=True)
class Corpus:
    """`counts` has a row for each post of the sample, and a column for each n-gram."""

    sample: Sample
    alphabet: Alphabet
    vocabulary: Vocabulary
    counts: csr_array

    @classmethod
    def of(cls, sample: Sample, alphabet: Alphabet) -> Self:
        posts = np.arange(len(sample.texts))
        chunks = [
            all_ngrams(sample.texts[posts[start : start + _CHUNK]], alphabet)
            for start in range(0, len(posts), _CHUNK)
        ]
        frequent = _frequent([ngrams for ngrams, _ in chunks])
        counts = _count(chunks, frequent)
        users = np.bincount(add_rows(counts, sample.authors).indices, minlength=len(frequent))
        kept = np.flatnonzero(users >= LEAST_AUTHORS)
        if not len(kept):
            raise BylineError(
                f"too little text: no word is used {LEAST_USES} times and by {LEAST_AUTHORS} "
                "labelled authors; add posts or labels"
            )
        counts = counts[:, kept]
        counts.sum_duplicates()
        return cls(sample, alphabet, Vocabulary(frequent.ngrams[kept]), counts)

    def spell(self, columns: Ints) -> list[str]:
        """Read some n-grams back from posts that hold them."""
        holders = self.counts[:, columns].tocsc()
        texts = self.sample.texts[holders.indices[holders.indptr[:-1]].astype(np.int64)]
        spellings = {
            ngram: words for text in texts.decoded() for words, ngram in spell(text, self.alphabet)
        }
        return [spellings[ngram] for ngram in self.vocabulary.ngrams[columns].tolist()]


def add_rows(matrix: csr_array, groups: Ints) -> csr_array:
    """Sum the rows of each group. `groups` is sorted."""
    ones = np.ones(len(groups), matrix.dtype)
    members = np.arange(len(groups), dtype=np.int32)
    return csr_array((ones, members, offsets_of(np.bincount(groups)).astype(np.int32))) @ matrix


def _frequent(chunks: list[Hashes]) -> Vocabulary:
    """Commonest first, which keeps the weights that are read most in the processor's cache."""
    ngrams = np.concatenate(chunks)
    ngrams.sort()
    ahead = LEAST_USES - 1
    frequent, spare = np.unique(
        ngrams[ahead:][ngrams[ahead:] == ngrams[:-ahead]], return_counts=True
    )
    return Vocabulary(frequent[np.argsort(-spare, kind="stable")])


def _count(chunks: list[tuple[Hashes, Ints]], vocabulary: Vocabulary) -> csr_array:
    columns, lengths = [], []
    for ngrams, offsets in chunks:
        found = vocabulary.find(ngrams)
        known = found != UNKNOWN
        columns.append(found[known])
        lengths.append(np.diff(offsets_of(known)[offsets]))
    indices = np.concatenate(columns)
    starts: Any = offsets_of(np.concatenate(lengths))
    if starts[-1] > np.iinfo(np.int32).max:
        raise BylineError("over two billion n-grams to train on; use a sample of the posts")
    matrix = np.ones(len(indices), np.float32), indices, starts.astype(np.int32)
    return csr_array(matrix, shape=(len(starts) - 1, len(vocabulary)))
