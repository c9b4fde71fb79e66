"""The learners, at their settings for coreference. Class 1 is a pair that corefers."""

from collections.abc import Iterator

import numpy as np

from byline.arrays import Flags, Floats
from byline.coref.features import GRAMMATICAL, LEXICAL
from byline.weak.base import Base, Fitted, Known
from byline.weak.co_training import co_train, greedy_view, random_view
from byline.weak.em import em, fs_em
from byline.weak.self_training import self_train

BASELINE = "baseline"
POOL, GROWTH, ROUNDS = 5000, 50, 220
TOLERANCE = 0.01


def learn(
    base: Base, known: Known, shares: Floats, random: np.random.Generator
) -> Iterator[tuple[str, Floats]]:
    """Each system's name, and its log-odds for each row. `shares` are the classes' true ones."""
    yield BASELINE, log_odds(base.fit(known.labelled))
    views = {
        "co-training": np.arange(base.features) < len(LEXICAL) + len(GRAMMATICAL),
        "co-training-random": random_view(base.features, random),
        "co-training-greedy": greedy_view(base, known),
    }
    for name, view in views.items():
        yield name, _co_trained(base, known, view, random)
    committee = self_train(base, known, random)
    yield "self-training", np.median([log_odds(member) for member in committee], axis=0)
    yield "em", log_odds(em(base, known))
    yield "fs-em", log_odds(fs_em(base, known, shares, TOLERANCE))


def log_odds(fitted: Fitted) -> Floats:
    return fitted.scores[:, 1] - fitted.scores[:, 0]


def _co_trained(base: Base, known: Known, view: Flags, random: np.random.Generator) -> Floats:
    """The surer view decides."""
    fits = co_train(base, known, view, random, pool=POOL, growth=GROWTH, rounds=ROUNDS)
    first, second = map(log_odds, fits)
    return np.where(abs(first) >= abs(second), first, second)
