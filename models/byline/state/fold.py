"""The fold: posts' scores into their authors' states, one post at a time.

For a post with z known n-grams whose weights sum to s, an author's mean m and count n become

    m + (s - z*m) / (kappa + n + z)    and    n + z,    starting from m = b and n = 0.

For a moving mean, n counts for no more than a cap in the first of those. A model's ceiling
stops a mean from moving further out, but does not pull in one that another model took there.

A post's effect depends only on the state before it and on its own seed, so the result is the
same wherever batches begin and end.
"""

from typing import NamedTuple

import numpy as np

from byline.arrays import Flags, Floats, Hashes, Ints, Singles, compiled, inlined
from byline.state import exact, morris, reservoir
from byline.state.bands import NEW, SAME, Bands, band_of, former_label
from byline.state.coder import EXACT, RESERVOIR, Coder, Grids, States, count_of, mean_of
from byline.state.layout import Policy, Prior
from byline.state.rounding import round_to_grid, uniform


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
    former: Ints  # for each attribute, the label that the post replaced, or SAME


class Rules(NamedTuple):
    """A prior and a policy, for compiled code."""

    prior_means: Floats
    prior_weights: Floats
    ceilings: Floats
    most_counted: float
    least_odds: float
    first_score: int  # for some of a model's scores to round as they do among the rest

    @classmethod
    def of(cls, prior: Prior, policy: Policy, first_score: int = 0) -> "Rules":
        means, weights, ceilings = np.array([prior.means, prior.weights, prior.reach], float)
        most_counted = float(policy.moving_mean or np.inf)
        return cls(means, weights, ceilings, most_counted, policy.least_odds, first_score)


def fold(coder: Coder, rules: Rules, scores: Scores, authors: Ints, states: States) -> Trace:
    """Apply each post, in place, to the row of `states` that `authors` gives for it."""
    posts = len(authors)
    former = np.full((posts, len(coder.bands.steps)), SAME, np.int64)
    trace = Trace(np.empty((posts, coder.scores)), np.empty(posts), np.zeros(posts, bool), former)
    fold_each(coder.grids, coder.bands, rules, scores, authors, states, trace)
    return trace


@compiled
def fold_each(
    grids: Grids,
    bands: Bands,
    rules: Rules,
    scores: Scores,
    authors: Ints,
    states: States,
    trace: Trace,
) -> None:
    for post in range(len(authors)):
        author, count, seed = authors[post], scores.counts[post], scores.seeds[post]
        known, codes, means = states.known[author], states.means[author], trace.means[post]
        for score in range(len(means)):
            means[score] = (
                mean_of(grids, score, codes[score]) if known else rules.prior_means[score]
            )
        if count:
            seen = min(count_of(grids, states.counts[author]), rules.most_counted)
            for attribute in range(len(bands.steps)):
                before = band_of(bands, attribute, means, rules.least_odds)
                for score in range(bands.starts[attribute], bands.starts[attribute + 1]):
                    weight = rules.prior_weights[score] + seen
                    total, mean = np.float64(scores.sums[post, score]), means[score]
                    draw = 1 + reservoir.DRAWS * (rules.first_score + score)  # 0 is the count's
                    code = _next_mean(
                        grids, score, codes[score], mean, weight, total, count, seed, draw
                    )
                    reach = max(rules.ceilings[score], abs(mean) * known)
                    codes[score] = _within(grids, score, code, reach)
                    means[score] = mean_of(grids, score, codes[score])
                after = band_of(bands, attribute, means, rules.least_odds)
                trace.due[post] |= not known or after != before
                trace.former[post, attribute] = (
                    former_label(bands, attribute, before, after) if known else NEW
                )
            states.counts[author] = _next_count(grids, states.counts[author], count, seed)
            states.known[author] = True
        trace.counts[post] = count_of(grids, states.counts[author])


@inlined
def _next_mean(
    grids: Grids,
    score: int,
    code: float,
    mean: float,
    weight: float,
    total: float,
    count: int,
    seed: np.uint64,
    draw: int,
) -> float:
    if grids.codec == RESERVOIR:
        limit = grids.means[score, -1]
        sample = reservoir.sample_of(mean, limit)
        return reservoir.add(sample, weight, total, count, limit, seed, draw, reservoir.SIZE)
    mean = exact.running_mean(mean, weight, total, count)
    if grids.codec == EXACT:
        return exact.round_mean(mean)
    return round_to_grid(grids.means[score], mean, uniform(seed, draw), int(code))


@inlined
def _within(grids: Grids, score: int, code: float, reach: float) -> float:
    """The nearest code whose mean is no further than `reach` from 0."""
    if grids.codec == EXACT:
        return exact.round_mean(min(max(code, -reach), reach))
    while 2 * code > grids.means.shape[1] and mean_of(grids, score, code) > reach:
        code -= 1
    while 2 * code < grids.means.shape[1] - 2 and mean_of(grids, score, code) < -reach:
        code += 1
    return code


@inlined
def _next_count(grids: Grids, code: float, more: int, seed: np.uint64) -> float:
    if grids.codec == EXACT:
        return exact.add_count(code, more)
    return morris.add(grids.counts, int(code), more, uniform(seed, 0))
