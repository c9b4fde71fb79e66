"""What an author's means say, and when that is news: an update is due when a *band* changes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from byline.arrays import Floats, Ints, compiled, inlined, offsets_of
from byline.state.layout import STEPS_PER_UNIT, Attribute

THRESHOLDS = 0.6, 0.7, 0.8, 0.9, 0.95, 0.99
_LOG_ODDS = tuple(math.log(probability / (1 - probability)) for probability in THRESHOLDS)

# Beside the classes, which count from 0: what a label was before a post.
NO_LABEL, NEW, SAME = -1, -2, -3


class Bands(NamedTuple):
    """Attributes, for compiled code."""

    starts: Ints  # the first score of each, and the end of the last
    steps: Ints  # bands in a unit of a number; 0 for classes

    @classmethod
    def of(cls, attributes: Sequence[Attribute]) -> "Bands":
        steps = [0 if each.classes else STEPS_PER_UNIT for each in attributes]
        return cls(offsets_of(np.array([each.scores for each in attributes])), np.array(steps))


@inlined
def band_of(bands: Bands, attribute: int, means: Floats, least_odds: float) -> int:
    """Changes with the label shown, at each threshold of its probability, or at a number's step."""
    own = means[bands.starts[attribute] : bands.starts[attribute + 1]]
    if bands.steps[attribute]:
        return math.floor(float(own[0] * bands.steps[attribute]))
    best, log_odds = _likeliest(own)
    band = (best + 1) * (len(_LOG_ODDS) + 1) if log_odds >= least_odds else 0
    for threshold in _LOG_ODDS:
        band += log_odds >= threshold
    return band


@inlined
def former_label(bands: Bands, attribute: int, before: int, after: int) -> int:
    """The label that a move between two bands left behind, or SAME. A number has none."""
    old, new = before // (len(_LOG_ODDS) + 1), after // (len(_LOG_ODDS) + 1)
    return SAME if old == new or bands.steps[attribute] else old - 1


def likeliest(means: Floats) -> tuple[Ints, Floats]:
    """For rows of one attribute's means: the likeliest class, and its log-odds against the rest.

    >>> [each.round(2).tolist() for each in likeliest(np.array([[0.0, 1.0, 1.0], [5, 0, 0]]))]
    [[1, 0], [-0.31, 4.31]]
    """
    best, log_odds = np.empty(len(means), np.int64), np.empty(len(means))
    _likeliest_each(np.ascontiguousarray(means), best, log_odds)
    return best, log_odds


@compiled
def _likeliest_each(means: Floats, best: Ints, log_odds: Floats) -> None:
    for row in range(len(means)):
        best[row], log_odds[row] = _likeliest(means[row])


@inlined
def _likeliest(means: Floats) -> tuple[int, float]:
    if len(means) == 1:
        return int(means[0] > 0), abs(means[0])
    best, rest = 0, 0.0
    for score in range(len(means)):
        best = score if means[score] > means[best] else best
    for score in range(len(means)):
        rest += math.exp(means[score] - means[best]) if score != best else 0.0
    return best, -np.log(rest)
