"""Self-training with bagging."""

import numpy as np

from byline.arrays import Ints
from byline.weak.base import Base, Fitted, Known

BAGS = 7


def self_train(
    base: Base,
    known: Known,
    random: np.random.Generator,
    *,
    bags: int = BAGS,
    rounds: int = 1_000_000,
    within_classes: bool = False,
) -> list[Fitted]:
    """Label whatever a committee agrees on, until it agrees on no more. Gives the last one.

    Each member learns from a resample of all that is labelled so far; with `within_classes`, from
    one that keeps each class's size.
    """
    for _ in range(rounds):
        committee = [base.fit(_bag(known.labelled, random, within_classes)) for _ in range(bags)]
        votes = np.array([member.guesses for member in committee])
        agreed = Known(known.labelled, known.unlabelled * (votes == votes[0]).all(axis=0))
        if not agreed.unlabelled.any():
            break
        labelled = known.labelled + agreed.with_guesses(votes[0])
        known = Known(labelled, known.unlabelled - agreed.unlabelled)
    return committee


def _bag(counts: Ints, random: np.random.Generator, within_classes: bool) -> Ints:
    strata = counts.T if within_classes else counts.T.reshape(1, -1)
    drawn = [random.multinomial(each.sum(), each / max(each.sum(), 1)) for each in strata]
    return np.reshape(drawn, counts.T.shape).T
