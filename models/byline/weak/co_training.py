"""Co-training, and two ways to split features into its views that need no knowledge of them."""

import numpy as np

from byline.arrays import Flags, Floats, Ints
from byline.weak.base import Base, Fitted, Known


def co_train(
    base: Base,
    known: Known,
    view: Flags,
    random: np.random.Generator,
    *,
    pool: int,
    growth: int,
    rounds: int,
) -> list[Fitted]:
    """Let the features in `view`, and the others, label for each other. Gives a fit for each.

    In a round, each labels the `growth` instances of a pool that it is surest of, in the shares
    that the classes began with.
    """
    views, quotas = (view, ~view), _quotas(known.shares, growth)
    labelled, waiting = known.labelled.copy(), known.unlabelled.copy()
    pooled = np.zeros_like(waiting)
    for _ in range(rounds):
        drawn = random.multivariate_hypergeometric(waiting, min(pool - pooled.sum(), waiting.sum()))
        pooled, waiting = pooled + drawn, waiting - drawn
        if pooled.sum() < len(views) * quotas.sum():
            break
        for fitted in [base.fit(labelled, each) for each in views]:
            for place in reversed(range(len(quotas))):
                moved = _surest(fitted, place, pooled, quotas[place], random)
                labelled[:, place] += moved
                pooled -= moved
    return [base.fit(labelled, each) for each in views]


def random_view(features: int, random: np.random.Generator) -> Flags:
    view: Flags = random.permutation(features) % 2 == 0
    return view


def greedy_view(base: Base, known: Known) -> Flags:
    """The views take turns to claim the feature that best helps them on the labelled."""
    views, features = np.zeros((2, base.features), bool), np.eye(base.features, dtype=bool)
    for turn in range(base.features):
        view, free = views[turn % 2], features[~views.any(axis=0)]
        view |= max(free, key=lambda each: _f1(base.fit(known.labelled, view | each), known))
    first: Flags = views[0]
    return first


def _quotas(shares: Floats, growth: int) -> Ints:
    """One at least for each class that has an instance; the commonest takes what is left.

    >>> _quotas(np.array([0.995, 0.005]), 50).tolist()
    [49, 1]
    """
    quotas: Ints = np.maximum((growth * shares).round(), shares > 0).astype(np.int64)
    quotas[shares.argmax()] = max(growth - quotas.sum() + quotas[shares.argmax()], 1)
    return quotas


def _surest(
    fitted: Fitted, place: int, pooled: Ints, quota: int, random: np.random.Generator
) -> Ints:
    """How many of each row in the pool are among the `quota` that most clearly are of a class.

    Ties are drawn by lot. Rows that tie in one view differ in the other, which would otherwise
    learn from the order of the rows.
    """
    scores = fitted.scores / fitted.sizes
    doubts = np.delete(scores, place, 1).max(axis=1) - scores[:, place]
    ranks = np.unique_inverse(doubts).inverse_indices
    last = np.bincount(ranks, pooled).cumsum().searchsorted(quota)
    taken, tied = np.where(ranks < last, pooled, 0), ranks == last
    taken[tied] = random.multivariate_hypergeometric(pooled[tied], quota - taken.sum())
    return taken


def _f1(fitted: Fitted, known: Known) -> float:
    """On the labelled, with every class but the commonest as positive."""
    table = np.eye(len(known.shares))[fitted.guesses].T @ known.labelled
    positive = np.arange(len(table)) != known.shares.argmax()
    hits = table.diagonal()[positive].sum()
    guessed, actual = table[positive].sum(), table[:, positive].sum()
    return float(2 * hits / (guessed + actual or 1))
