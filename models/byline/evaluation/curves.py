"""Quality against the number of posts seen."""

from dataclasses import dataclass

import msgspec
import numpy as np

from byline.arrays import Flags, Floats, Ints
from byline.evaluation.runs import Runs, cut, equal_shares
from byline.state.coder import Coder
from byline.state.fold import Scores, fold
from byline.state.layout import Prior
from byline.updates import probability_of

LENGTHS = 1, 5, 10, 50
_BINS = 10


class Point(msgspec.Struct, frozen=True):
    """Quality after `posts` posts, or after all of an author's if that is None."""

    posts: int | None
    authors: int
    accuracy: float
    calibration_error: float


@dataclass(frozen=True)
class Trial:
    """One attribute's scores for the posts of labelled authors, sorted by author."""

    scores: Scores
    authors: Ints  # of each post
    truth: Flags  # of each author: whether theirs is the second class

    def log_odds(self, coder: Coder, prior: Prior, runs: Runs) -> Floats:
        """The log-odds after each post, when each run starts from a fresh state."""
        states = coder.fresh(len(runs.authors))
        return fold(coder, prior, self.scores, runs.of_post, states).means[:, 0]

    def curve(self, coder: Coder, prior: Prior) -> list[Point]:
        """Judge every whole run of each length, weighing authors equally."""
        points = []
        for length in (*LENGTHS, None):
            runs = cut(self.authors, length or len(self.authors))
            whole = runs.lengths >= (length or 1)
            if whole.any():
                log_odds = self.log_odds(coder, prior, runs)[runs.offsets[1:] - 1]
                points.append(self._judge(length, log_odds[whole], runs.authors[whole]))
        return points

    def _judge(self, length: int | None, log_odds: Floats, authors: Ints) -> Point:
        shares, sureness = equal_shares(authors), probability_of(log_odds)
        right = (log_odds > 0) == self.truth[authors]
        bins = np.minimum((sureness - 0.5) * 2 * _BINS, _BINS - 1).astype(int)
        error = np.abs(np.bincount(bins, shares * (sureness - right))).sum()
        accuracy = np.average(right, weights=shares)
        return Point(length, len(np.unique(authors)), float(accuracy), float(error))
