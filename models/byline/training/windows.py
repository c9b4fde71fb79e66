"""The `windows` recipe: logistic regression on what a model will meet, a few posts at a time.

Columns are scaled by their naive Bayes log-count ratio, after Wang and Manning (2012),
"Baselines and Bigrams". The ratio counts authors, not uses, so that one prolific author's
habits do not pass for those of a class.
"""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from byline.arrays import Flags, Floats, Ints
from byline.evaluation.runs import cut
from byline.training.corpus import add_rows

WINDOW = 5
STRENGTHS = 1.0, 10.0, 100.0
_PASSES = 15  # more leave held-out loss as it is


class Windows:
    """Runs of posts as examples, ready to be fitted for any labels and any set of authors."""

    def __init__(self, counts: csr_array, authors: Ints) -> None:
        runs = cut(authors, WINDOW)
        self._authors = runs.authors
        self._examples = add_rows(counts, runs.of_post)
        self._row_scale = 1 / np.sqrt(self._examples.sum(axis=1) + 1)
        self._importance = 1 / np.sqrt(np.bincount(runs.authors)[runs.authors])
        self._uses = add_rows(self._examples, runs.authors) > 0

    def fit(self, truth: Flags, chosen: Flags, strengths: Sequence[float]) -> list[Floats]:
        """A weight for each n-gram, learnt from the chosen authors, at each strength C."""
        rows = np.flatnonzero(chosen[self._authors])
        column_scale = np.abs(self._log_shares(chosen & truth) - self._log_shares(chosen & ~truth))
        examples = self._examples[rows].astype(np.float64)
        examples.data *= column_scale[examples.indices]
        examples.data *= np.repeat(self._row_scale[rows], np.diff(examples.indptr))
        importance = self._importance[rows] / self._importance[rows].mean()

        weights = []
        for strength in strengths:
            learner = LogisticRegression(
                C=strength, solver="liblinear", dual=True, tol=0.1, max_iter=_PASSES, random_state=0
            )
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                learner.fit(examples, truth[self._authors[rows]], importance)
            weights.append(learner.coef_[0] * column_scale)
        return weights

    def _log_shares(self, authors: Flags) -> Floats:
        users = 1 + np.bincount(self._uses[authors].indices, minlength=self._uses.shape[1])
        shares: Floats = np.log(users / users.sum())
        return shares
