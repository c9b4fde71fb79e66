"""The search for m′, the largest mean that a state's byte can hold.

Too narrow, and strong evidence is clamped away; too wide, and the steps are coarse.
"""

import numpy as np

from byline.choices import Codec, Recipe
from byline.evaluation.losses import losses_of
from byline.evaluation.runs import cut, equal_shares, ranks
from byline.evaluation.trial import Trial
from byline.model import Attempt
from byline.state.bands import likeliest
from byline.state.layout import Attribute, Layout
from byline.training.plan import Plan
from byline.training.task import Task

CANDIDATES = 1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 12.0, 16.0, 24.0, 32.0
ROOMY = {Codec.COMPACT: 16.0, Codec.RESERVOIR: 4.0}  # wide enough for a good model
_RUN = 200
_WORK = 200_000  # scores; past so many, only each author's first runs are streamed
_AS_GOOD = 1.005


def search(task: Task, trial: Trial, codec: Codec) -> list[Attempt]:
    """Stream held-out posts at each m′, and judge the means after every one."""
    attribute = task.attribute
    most = max(_RUN, _WORK // (task.labelled.sum() * attribute.scores))
    trial = trial.take(np.flatnonzero(ranks(trial.authors) < most))
    runs, shares = cut(trial.authors, _RUN), equal_shares(trial.authors)
    truth, targets, attempts = task.truth[trial.authors], task.targets[trial.authors], []
    for limit in CANDIDATES:
        means = trial.means(Layout((attribute,), codec, (limit,)), runs)
        losses, slopes = losses_of(attribute, means, targets)
        if attribute.classes:
            errors = likeliest(means)[0] != truth
        else:
            errors = attribute.unit * np.abs(slopes[:, 0])
        attempts.append(Attempt(limit, float(shares @ errors), float(shares @ losses)))
    return attempts


def settle(
    attribute: Attribute, searches: dict[Codec, list[Attempt]], plan: Plan
) -> dict[Codec, float]:
    """Each codec's m′. With too few labels for a search, it is the roomy one."""
    limits = ROOMY | {codec: choose(attempts, plan.recipe) for codec, attempts in searches.items()}
    if plan.roomy:
        limits = {codec: max(limit, ROOMY[codec]) for codec, limit in limits.items()}
    if (fixed := plan.layout) and fixed.limits:
        limits[fixed.codec] = fixed.limits[fixed.attributes.index(attribute)]
    return limits


def choose(attempts: list[Attempt], recipe: Recipe) -> float:
    """The widest m′ whose loss is as good as the best.

    The paper counts wrong labels instead. That favours a narrow m′, which caps the probabilities.
    """
    if recipe is Recipe.PAPER:
        return min(attempts, key=lambda each: (each.error, -each.limit)).limit
    best = min(each.loss for each in attempts)
    return max(each.limit for each in attempts if each.loss <= _AS_GOOD * best)
