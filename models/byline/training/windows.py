"""The `windows` recipe: logistic regression on what a model will meet, a few posts at a time.

It averages two fits: one to single posts, which is the better at first sight of an author, and
one to runs of five, which is the better later on. Columns are scaled by their naive Bayes
log-count ratio, after Wang and Manning (2012), "Baselines and Bigrams".
"""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from byline.arrays import Flags, Floats, Ints
from byline.evaluation.runs import cut
from byline.training.corpus import add_rows

STRENGTHS = 10.0, 100.0
_WINDOWS = {1: 0.1, 5: 1.0}  # posts in an example, and the share of C that suits so many
_LEAST_SCALE = 0.2  # so that a word which everyone uses can still get a weight
_PASSES = 8  # more leave held-out loss as it is


class Windows:
    """Runs of posts as examples, ready to be fitted for any labels and any set of authors."""

    def __init__(self, counts: csr_array, authors: Ints) -> None:
        self._examples = {length: _Examples(counts, authors, length) for length in _WINDOWS}
        # On a log scale, one prolific author's habits do not pass for those of a class.
        self._uses = add_rows(counts, authors).log1p() / np.log(2)

    def fit(self, truth: Flags, chosen: Flags, strengths: Sequence[float]) -> Floats:
        """Weights learnt from the chosen authors: a row for each n-gram, a column for each C."""
        ratio = self._log_shares(chosen & truth) - self._log_shares(chosen & ~truth)
        scale = np.hypot(ratio, _LEAST_SCALE)
        fits = [
            list(self._examples[length].fit(truth, chosen, scale, [share * c for c in strengths]))
            for length, share in _WINDOWS.items()
        ]
        weights: Floats = np.mean(fits, axis=0).T
        return weights

    def _log_shares(self, authors: Flags) -> Floats:
        uses = 1 + authors.astype(float) @ self._uses
        shares: Floats = np.log(uses / uses.sum())
        return shares


class _Examples:
    def __init__(self, counts: csr_array, authors: Ints, length: int) -> None:
        runs = cut(authors, length)
        self._authors = runs.authors
        self._counts = counts if length == 1 else add_rows(counts, runs.of_post)
        self._row_scale = 1 / np.sqrt(self._counts.sum(axis=1) + 1)
        self._importance = 1 / np.sqrt(np.bincount(runs.authors)[runs.authors])

    def fit(
        self, truth: Flags, chosen: Flags, scale: Floats, strengths: Sequence[float]
    ) -> Iterator[Floats]:
        rows = np.flatnonzero(chosen[self._authors])
        examples = self._counts[rows]
        examples.data *= np.repeat(self._row_scale[rows], np.diff(examples.indptr))
        examples.data = scale[examples.indices] * examples.data
        importance = self._importance[rows] / self._importance[rows].mean()
        for strength in strengths:
            learner = LogisticRegression(
                C=strength, solver="liblinear", dual=True, tol=0.1, max_iter=_PASSES, random_state=0
            )
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                learner.fit(examples, truth[self._authors[rows]], importance)
            yield learner.coef_[0] * scale
