"""A trial: the posts of authors that a model has not met, streamed through a codec."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from byline.arrays import Floats, Ints, offsets_of
from byline.evaluation.losses import forecasts_of
from byline.evaluation.measures import Forecasts
from byline.evaluation.runs import Runs, cut
from byline.state.coder import Coder
from byline.state.fold import Rules, Scores, fold
from byline.state.layout import PLAIN, Layout, Policy, Prior


@dataclass(frozen=True)
class Trial:
    """One attribute's scores for the posts of labelled authors, sorted by author."""

    scores: Scores
    authors: Ints  # of each post
    prior: Prior
    baseline: float  # the guess that reads no post
    policy: Policy = PLAIN
    first_score: int = 0  # the attribute's, in its model

    def take(self, posts: Ints) -> Self:
        return replace(self, scores=self.scores.take(posts), authors=self.authors[posts])

    def means(self, layout: Layout, runs: Runs) -> Floats:
        """The means after each post, when each run starts from a fresh state."""
        coder, rules = Coder(layout), Rules.of(self.prior, self.policy, self.first_score)
        states = coder.fresh(len(runs.authors))
        return fold(coder, rules, self.scores, runs.of_post, states).means

    def after(self, layout: Layout, length: int | None) -> Forecasts:
        """What is said at the end of every whole run of a length, or of each author's posts."""
        runs = cut(self.authors, length or len(self.authors))
        last = runs.offsets[1:][runs.lengths >= (length or 1)] - 1
        return self._forecasts(layout, runs, last)

    def along(self, layout: Layout) -> Forecasts:
        """What is said after each post, as each author's posts arrive."""
        return self._forecasts(
            layout, cut(self.authors, len(self.authors)), np.arange(len(self.authors))
        )

    def _forecasts(self, layout: Layout, runs: Runs, posts: Ints) -> Forecasts:
        values = forecasts_of(layout.attributes[0], self.means(layout, runs)[posts])
        before = offsets_of(self.scores.counts)
        known = before[posts + 1] > before[runs.offsets[runs.of_post[posts]]]
        return Forecasts(self.authors[posts], values, np.full(len(posts), self.baseline), known)
