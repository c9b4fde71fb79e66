"""What the weak methods see of a corpus: how often its busiest authors use the common n-grams."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array, diags_array

from byline.arrays import Flags, Floats, Ints
from byline.training.corpus import Corpus

MOST_AUTHORS = (
    2_000  # labelled, and as many not; the spectral method's time grows as the cube of this
)
_MOST_NGRAMS = 100_000
_BLOCK, _DENSE = 4096, 0.03  # columns; and how full they must be for BLAS to be the quicker


@dataclass(frozen=True)
class Usage:
    authors: Ints  # of each row, in the corpus
    ngrams: Ints  # of each column, in the corpus; those that most authors use come first
    counts: csr_array

    @classmethod
    def of(cls, corpus: Corpus, labelled: Flags) -> Self:
        """An author who uses none of the n-grams has no row."""
        totals = corpus.by_author @ corpus.is_ngram.astype(np.float32)
        order = np.argsort(-totals, kind="stable")
        busiest = np.concatenate(
            [order[some[order]][:MOST_AUTHORS] for some in (labelled, ~labelled)]
        )
        counts = corpus.by_author[authors := np.sort(busiest)]
        users = np.bincount(counts.indices, minlength=counts.shape[1]) * corpus.is_ngram
        ngrams = np.argsort(-users, kind="stable")[: min(_MOST_NGRAMS, np.count_nonzero(users))]
        counts = counts[:, ngrams].astype(float)
        counts.sort_indices()
        used = np.diff(counts.indptr) > 0
        return cls(authors[used], ngrams, counts[used])

    @cached_property
    def totals(self) -> Floats:
        totals: Floats = self.counts.sum(axis=1)
        return totals

    @property
    def trust(self) -> Floats:
        """How much each author counts for: less, with less text than the median one."""
        return np.minimum(self.totals / float(np.median(self.totals)), 1)

    @cached_property
    def frequencies(self) -> csr_array:
        return diags_array(1 / self.totals) @ self.counts


def products(rows: csr_array) -> Floats:
    """The inner product of each two rows, for columns that are ordered as a usage's."""
    columns, total = rows.astype(np.float32).tocsc(), np.zeros((rows.shape[0],) * 2)
    for start in range(0, rows.shape[1], _BLOCK):
        block = columns[:, start : start + _BLOCK]
        if block.nnz < _DENSE * np.prod(block.shape):
            rest = columns[:, start:]
            total += (rest @ rest.T).toarray()
            break
        dense = block.toarray()
        total += dense @ dense.T
    return total


def spread(means: Floats) -> float:
    """How much authors differ in a column for each class."""
    return float(np.sqrt(np.mean(np.var(means - means.mean(axis=1, keepdims=True), axis=0)))) or 1.0
