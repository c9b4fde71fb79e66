"""What the learners work on, and with."""

from typing import NamedTuple, Protocol

import numpy as np

from byline.arrays import Flags, Floats, Ints


class Known(NamedTuple):
    """A row for each instance. Equal instances may share a row, so these are counts."""

    labelled: Ints  # a column for each class
    unlabelled: Ints

    @property
    def shares(self) -> Floats:
        """Of each class, among the labelled."""
        shares: Floats = self.labelled.sum(axis=0) / self.labelled.sum()
        return shares

    def with_guesses(self, guesses: Ints) -> Ints:
        """The unlabelled as counts of each class, given a class for each row."""
        counts: Ints = np.eye(self.labelled.shape[1], dtype=int)[guesses] * self.unlabelled[:, None]
        return counts


class Fitted(NamedTuple):
    """A base learner's result. Each array has a column for each class."""

    weights: Floats  # in whatever form the base learner applies to other instances
    scores: Floats  # for each row, log-probabilities, but for a constant
    sizes: Floats | float = 1.0  # how much each row's scores rest on, as a column

    @property
    def guesses(self) -> Ints:
        """Each row's likeliest class; on a tie, the first."""
        guesses: Ints = self.scores.argmax(axis=1)
        return guesses


class Base(Protocol):
    """A learner over a fixed set of rows."""

    features: int

    def fit(self, counts: Floats | Ints, view: Flags | None = None) -> Fitted:
        """Learn from so many of each row in each class, seeing only the features in `view`."""
