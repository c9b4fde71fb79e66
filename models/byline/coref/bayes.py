"""Naive Bayes over categorical features, with add-one smoothing."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from byline.arrays import Flags, Floats, Ints, offsets_of
from byline.weak.base import Fitted


class Bayes:
    """A base learner over rows of `values`, whose features take `sizes` values each.

    The weights are log-probabilities: a row for each value of each feature, and last the prior.

    >>> bayes = Bayes(np.array([[0], [1]]), [2])
    >>> np.exp(bayes.fit(np.array([[2, 0], [0, 0]])).weights).tolist()
    [[0.75, 0.5], [0.25, 0.5], [0.75, 0.25]]
    """

    def __init__(self, values: Ints, sizes: Sequence[int]) -> None:
        self.features, self._sizes = len(sizes), np.array(sizes)
        offsets = offsets_of(self._sizes)
        places = np.pad(values, ((0, 0), (0, 1))) + offsets
        # A sparse product adds in a fixed order, so rows that a view cannot tell apart tie exactly.
        self._rows = csr_array(np.eye(offsets[-1] + 1)[places].sum(axis=1))
        self._columns = self._rows.T.tocsr()

    def fit(self, counts: Floats | Ints, view: Flags | None = None) -> Fitted:
        seen = _product(self._columns, counts)
        classes = seen[-1]
        totals = classes + np.repeat(self._sizes, self._sizes)[:, None]
        weights = np.log((seen[:-1] + 1) / totals)
        if view is not None:
            weights[np.repeat(~view, self._sizes)] = 0
        weights = np.vstack([weights, np.log((classes + 1) / (classes + 1).sum())])
        return Fitted(weights, _product(self._rows, weights))


def _product(matrix: csr_array, columns: Floats | Ints) -> Floats:
    """A column at a time, which is quicker for so few, and leaves each contiguous."""
    return np.array([matrix @ column for column in columns.T]).T
