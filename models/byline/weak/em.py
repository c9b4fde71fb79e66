"""Expectation maximisation, alone and wrapped in a selection of features."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from byline.arrays import Flags, Floats
from byline.weak.base import Base, Fitted, Known

ITERATIONS = 7


def em(base: Base, known: Known, weight: float = 1.0, view: Flags | None = None) -> Fitted:
    """Refit with the unlabelled in each class by its probability, each counting for `weight`."""
    fitted = base.fit(known.labelled, view)
    for _ in range(ITERATIONS):
        expected = softmax(fitted.scores, axis=1) * known.unlabelled[:, None]
        fitted = base.fit(known.labelled + weight * expected, view)
    return fitted


class _Choice(NamedTuple):
    view: Flags
    fitted: Fitted
    rank: tuple[float, float]  # lower is better


def fs_em(base: Base, known: Known, shares: Floats, tolerance: float) -> Fitted:
    """EM on the features whose guesses best teach the labelled, and give about the true shares.

    Features are put in order, the best addition first, and the best prefix of that order is kept.
    """

    def tried(view: Flags) -> _Choice:
        fitted, totals = em(base, known, view=view), known.labelled.sum(axis=1) + known.unlabelled
        found = np.bincount(fitted.guesses, totals, len(shares)) / totals.sum()
        if (deviation := float(np.abs(found - shares).max())) > tolerance:
            return _Choice(view, fitted, (deviation, 0))
        pupil = base.fit(known.with_guesses(fitted.guesses), view)
        right = known.labelled[np.arange(len(totals)), pupil.guesses].sum()
        return _Choice(view, fitted, (0, -float(right)))

    view, prefixes = np.zeros(base.features, bool), []
    while not view.all():
        additions = (tried(view | feature) for feature in np.eye(len(view), dtype=bool)[~view])
        prefixes.append(min(additions, key=lambda each: each.rank))
        view = prefixes[-1].view
    return min(reversed(prefixes), key=lambda each: each.rank).fitted
