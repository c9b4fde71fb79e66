"""The paper's learners for authors, over multinomial naive Bayes."""

from functools import lru_cache
from typing import Any

import numpy as np

from byline.arrays import Flags, Floats, Ints
from byline.choices import Views, Weak
from byline.evaluation.runs import ranks
from byline.training.few.usage import Usage
from byline.training.shares import offsets_for
from byline.weak.base import Fitted, Known
from byline.weak.co_training import co_train, greedy_view, random_view
from byline.weak.em import em, fs_em
from byline.weak.self_training import self_train

_UNLABELLED_WEIGHT = 0.1  # in EM
_TOLERANCE = 0.05  # in FS-EM
_BANDS = 100, 1_000, 10_000  # ranks by use, at which a new group of n-grams starts


class Bayes:
    """Each n-gram is in a feature, which a view takes or leaves whole.

    Uncorrected, it often gives nearly everyone one class. With `shares`, each fit is shifted to
    give the classes those.
    """

    def __init__(self, usage: Usage, features: Ints, shares: Floats | None) -> None:
        self._usage, self._features, self._shares = usage, features, shares
        self.features = int(features.max()) + 1
        self._columns = lru_cache(2)(self._cut)

    def fit(self, counts: Floats | Ints, view: Flags | None = None) -> Fitted:
        seen = np.ones(len(self._features), bool) if view is None else view[self._features]
        rows, sizes = self._columns(seen.tobytes())
        uses = rows.T @ counts.astype(float) + 1
        logs = np.log(uses / uses.sum(axis=0))
        scores = rows @ logs
        if self._shares is not None:
            offsets = offsets_for(scores / np.maximum(sizes, 1), self._shares)
            logs, scores = logs + offsets, scores + sizes * offsets
        weights = np.zeros((len(seen), counts.shape[1]))
        weights[seen] = logs
        return Fitted(weights, scores, np.maximum(sizes, 1))

    def _cut(self, seen: bytes) -> tuple[Any, Floats]:
        rows = self._usage.counts[:, np.flatnonzero(np.frombuffer(seen, bool))]
        return rows, rows.sum(axis=1)[:, None]


def weights_by(
    method: Weak, views: Views, usage: Usage, is_word: Flags, known: Known, shares: Floats
) -> Floats:
    """A weight for each of the usage's n-grams, in each class."""
    groups, random = _groups(usage, is_word), np.random.default_rng(0)
    if method is Weak.FS_EM:
        return fs_em(Bayes(usage, groups, None), known, shares, _TOLERANCE).weights
    base = Bayes(usage, np.arange(len(is_word)), shares)
    if method is Weak.EM:
        return em(base, known, _UNLABELLED_WEIGHT).weights
    if method is Weak.SELF_TRAINING:
        fits = self_train(base, known, random, rounds=20, within_classes=True)
    else:
        if views is Views.GREEDY:
            view = greedy_view(Bayes(usage, groups, shares), known)[groups]
        else:
            view = is_word if views is Views.TYPE else random_view(base.features, random)
        fits = co_train(base, known, view, random, pool=100, growth=10, rounds=10)
    return np.asarray(sum(each.weights for each in fits))


def _groups(usage: Usage, is_word: Flags) -> Ints:
    """Words and bigrams apart, each in bands by how often they are used."""
    order, groups = np.lexsort((-usage.counts.sum(axis=0), ~is_word)), np.empty(len(is_word), int)
    sorts = (~is_word[order]).astype(int)
    groups[order] = sorts * (len(_BANDS) + 1) + np.searchsorted(_BANDS, ranks(sorts), "right")
    return np.unique(groups, return_inverse=True)[1]
