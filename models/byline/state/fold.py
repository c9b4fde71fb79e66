"""The fold: posts' scores into their authors' states, one post at a time.

For a post with z known n-grams whose weights sum to s, an author's mean m and count n become

    m + (s - z*m) / (kappa + n + z)    and    n + z,    starting from m = b and n = 0.

A post's effect depends only on the state before it and on its own seed, so the result is the
same wherever batches begin and end.
"""

import math
from typing import NamedTuple

import numpy as np

from byline.arrays import Flags, Floats, Hashes, Ints, Singles, compiled
from byline.state import exact, morris, reservoir
from byline.state.coder import EXACT, RESERVOIR, Coder, Grids, States, count_of, mean_of
from byline.state.layout import Prior
from byline.state.rounding import round_to_grid, uniform

THRESHOLDS = 0.6, 0.7, 0.8, 0.9, 0.95, 0.99
_LOG_ODDS = tuple(math.log(probability / (1 - probability)) for probability in THRESHOLDS)


class Scores(NamedTuple):
    """A row for each post."""

    sums: Singles  # s, a column for each score
    counts: Ints  # z
    seeds: Hashes

    @classmethod
    def join(cls, parts: list["Scores"]) -> "Scores":
        return cls(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))

    def take(self, rows: Ints) -> "Scores":
        return Scores(self.sums[rows], self.counts[rows], self.seeds[rows])


class Trace(NamedTuple):
    """A row for each post: how its author stood after it, and whether that is news."""

    means: Floats
    counts: Floats
    due: Flags


def fold(coder: Coder, prior: Prior, scores: Scores, authors: Ints, states: States) -> Trace:
    """Apply each post, in place, to the row of `states` that `authors` gives for it."""
    posts = len(authors)
    trace = Trace(np.empty((posts, coder.scores)), np.empty(posts), np.zeros(posts, bool))
    fold_each(
        coder.grids, np.array([prior.means, prior.weights], float), scores, authors, states, trace
    )
    return trace


@compiled
def fold_each(
    grids: Grids, prior: Floats, scores: Scores, authors: Ints, states: States, trace: Trace
) -> None:
    for post in range(len(authors)):
        author, count, seed = authors[post], scores.counts[post], scores.seeds[post]
        known, seen = states.known[author], count_of(grids, states.counts[author])
        for score in range(prior.shape[1]):
            mean = mean_of(grids, score, states.means[author, score]) if known else prior[0, score]
            trace.means[post, score] = mean
            if count:
                weight, total = prior[1, score] + seen, np.float64(scores.sums[post, score])
                code = _next_mean(grids, score, mean, weight, total, count, seed)
                states.means[author, score] = code
                trace.means[post, score] = after = mean_of(grids, score, code)
                trace.due[post] |= not known or _band(after) != _band(mean)
        if count:
            states.counts[author] = _next_count(grids, states.counts[author], count, seed)
            states.known[author] = True
        trace.counts[post] = count_of(grids, states.counts[author])


@compiled
def _next_mean(
    grids: Grids, score: int, mean: float, weight: float, total: float, count: int, seed: np.uint64
) -> float:
    draw = 1 + reservoir.DRAWS * score  # draw 0 is the count's
    if grids.codec == RESERVOIR:
        limit = grids.means[score, -1]
        sample = reservoir.sample_of(mean, limit)
        return reservoir.add(sample, weight, total, count, limit, seed, draw)
    mean = exact.running_mean(mean, weight, total, count)
    if grids.codec == EXACT:
        return exact.round_mean(mean)
    return round_to_grid(grids.means[score], mean, uniform(seed, draw))


@compiled
def _next_count(grids: Grids, code: float, more: int, seed: np.uint64) -> float:
    if grids.codec == EXACT:
        return exact.add_count(code, more)
    return morris.add(grids.counts, int(code), more, uniform(seed, 0))


@compiled
def _band(mean: float) -> int:
    """A number that changes when the label does, or its probability crosses a threshold."""
    band = 1
    for threshold in _LOG_ODDS:
        band += abs(mean) >= threshold
    return band if mean > 0 else -band
