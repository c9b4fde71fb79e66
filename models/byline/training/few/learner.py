"""From a weak method's weights to a running mean that claims no more than the labels show.

A few labels can fit one number: how often held-out authors were labelled rightly. The weights are
scaled so that the mean probability over all authors is that. Kappa needs no label.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.sparse import csr_array
from scipy.special import softmax

from byline.arrays import Flags, Floats, Ints, Singles
from byline.choices import Views, Weak
from byline.errors import BylineError
from byline.state.layout import Prior
from byline.training.calibration import KAPPA_RANGE
from byline.training.corpus import WORD, Corpus
from byline.training.few import bayes
from byline.training.few.spectral import Lesson, Spectral
from byline.training.few.usage import Usage, spread
from byline.training.learner import Advance, Learner, Learnt
from byline.training.shares import as_classes, as_scores, offsets_for, shares_shown
from byline.training.task import FOLDS, UNLABELLED, Task
from byline.weak.base import Known

_LEAST_LEAD = 0.1  # of the way from a blind guess to certainty, so that authors still get labels
_STEEPEST = 20.0  # log-odds, for a standard deviation among authors
_HASTY = 2.0  # past this slope, the first posts would count for more than they show


class FewLabels:
    """Learns one task. `recipe` draws a division, once it is found, better for a few posts."""

    def __init__(self, corpus: Corpus, task: Task, views: Views, recipe: Learner) -> None:
        self._corpus, self._views, self._recipe = corpus, views, recipe
        self._usage = Usage.of(corpus, task.labelled)
        self._task, self._classes = task, len(task.attribute.classes)
        present = np.isin(np.arange(len(task.truth)), self._usage.authors)
        self._truth = np.where(present, task.truth, np.nan)
        if len(np.unique(self._truth[~np.isnan(self._truth)])) < 2 or task.labelled[present].all():
            raise BylineError(
                f"{task.attribute.name}: the labelled authors share too few words with the others; "
                "label some who have written more"
            )
        # Each author's n-grams.
        self._counts: Floats = np.bincount(corpus.sample.authors, corpus.counts).astype(float)

    def learn(self, advance: Advance) -> Learnt:
        task, corpus = self._task, self._corpus
        weights, sums = self._refined(self._teach(self._truth), lambda done: advance(0.8 * done))
        means = self._means(sums)
        scale, offsets = self._standardised(means[self._usage.authors])
        held_out, judged = self._held_out()
        advance(0.2)

        kappa = _kappa(sums, corpus.counts, corpus.sample.authors, means, self._counts)
        shrunk = scale * (means + offsets) * (self._counts / (self._counts + kappa))[:, None]
        right, blind = np.sum((self._means(held_out).argmax(1) == task.truth)[judged]), self._blind
        accuracy = (right + 2 * blind) / (judged.sum() + 2)
        slope = _slope(shrunk[self._counts > 0], max(accuracy, blind + _LEAST_LEAD * (1 - blind)))
        if not task.ceiling:  # being sure of whole authors is no ground to be sure after one post
            kappa *= max(slope / _HASTY, 1)
        # Known shares have set the offsets. Else lopsided labels tilt every author alike.
        start = np.log(shares_shown(task.sizes) if task.shares is None else task.shares)
        tilt = start * (task.shares is None)
        shift = slope * scale * offsets + tilt
        weights = slope * scale * weights + np.outer(corpus.is_ngram, shift)
        return Learnt(
            as_scores(weights).astype(np.float32),
            as_scores(slope * held_out + np.outer(corpus.counts, tilt)).astype(np.float32),
            Prior.of(as_scores(start), kappa),
            slope,
            informative=bool(accuracy > blind or not judged.any()),
            judged=judged,
        )

    @property
    def _blind(self) -> float:
        return 1 / self._classes

    @cached_property
    def _spectral(self) -> Spectral:
        return Spectral(self._usage)

    def _teach(self, truth: Floats) -> Lesson:
        task, usage, truth = self._task, self._usage, truth[self._usage.authors]
        known = Known(1 * (truth[:, None] == np.arange(self._classes)), 1 * np.isnan(truth))
        if task.weak is Weak.SPECTRAL:
            return self._spectral.teach(known, task.shares)
        even = (known.shares > 0) / np.count_nonzero(known.shares)
        is_word = self._corpus.sorts[usage.ngrams] == WORD
        shares = even if task.shares is None else task.shares
        return Lesson(bayes.weights_by(task.weak, self._views, usage, is_word, known, shares))

    def _refined(self, lesson: Lesson, advance: Advance) -> tuple[Floats, Floats]:
        """Weights for the corpus's features and their sums over its posts, by class."""
        weights, sums = self._applied(lesson.weights)
        if lesson.division is not None:
            rough, rough_sums = self._applied(lesson.division)
            means = self._means(rough_sums)
            guesses = (means + self._standardised(means[self._usage.authors])[1]).argmax(axis=1)
            truth = np.where(self._task.labelled | (self._counts == 0), self._task.truth, guesses)
            pupil = self._recipe.learn(replace(self._task, truth=truth), advance)
            if pupil.informative:
                fine, fine_sums = map(_by_class, (pupil.weights, pupil.held_out))
                some = self._usage.authors
                scale = spread(means[some]) / spread(self._means(fine_sums)[some])
                return weights - rough + scale * fine, sums - rough_sums + scale * fine_sums
        return weights, sums

    def _held_out(self) -> tuple[Floats, Flags]:
        """Standardised sums, each by a lesson that lacked its author's label; and whose they are.

        An author is not held out if their class would be left with none.
        """
        task, authors = self._task, self._corpus.sample.authors
        folds = np.where(np.isnan(self._truth), UNLABELLED, task.folds)
        for place in range(self._classes):
            if len(np.unique(folds[self._truth == place])) < 2:
                folds[self._truth == place] = UNLABELLED
        sums = np.zeros((len(authors), self._classes))
        for fold in filter(folds.__contains__, range(FOLDS)):
            weights = self._teach(np.where(folds == fold, np.nan, self._truth)).weights
            scale, offsets = self._standardised(self._usage.frequencies @ weights)
            posts = np.flatnonzero(folds[authors] == fold)
            found = self._applied(weights, posts)[1]
            sums[posts] = scale * (found + np.outer(self._corpus.counts[posts], offsets))
        return sums, folds != UNLABELLED

    def _applied(self, weights: Floats, posts: Ints | None = None) -> tuple[Floats, Floats]:
        widened = np.zeros((len(self._corpus.hashes), self._classes))
        widened[self._usage.ngrams] = weights - weights.mean(axis=1, keepdims=True)
        return widened, self._corpus.sums(widened, posts)

    def _means(self, sums: Floats) -> Floats:
        authors = self._corpus.sample.authors
        shares = 1 / np.maximum(self._counts, 1)[authors]
        return np.asarray(csr_array((shares, (authors, np.arange(len(authors))))) @ sums)

    def _standardised(self, means: Floats) -> tuple[float, Floats]:
        """A scale that gives authors' means a spread of 1, and offsets that give known shares."""
        shares = self._task.shares
        offsets = np.zeros(self._classes) if shares is None else offsets_for(means, shares)
        return 1 / spread(means), offsets


def _by_class(scores: Singles) -> Floats:
    return as_classes(scores.astype(float))


def _kappa(sums: Floats, counts: Ints, authors: Ints, means: Floats, totals: Floats) -> float:
    """The variance of one n-gram about its author's mean, over that of the authors' true means."""
    freedom = np.sum(counts * (1 - counts / np.maximum(totals[authors], 1)))
    if not freedom > 0:  # nobody has two posts
        return max(float(np.median(totals)), 1.0)
    within = np.sum((sums - counts[:, None] * means[authors]) ** 2) / freedom
    trust = np.minimum(totals / np.median(totals[totals > 0]), 1)
    squares = np.sum((means - np.average(means, axis=0, weights=trust)) ** 2, axis=1)
    seen = np.average(squares, weights=trust)
    between = max(seen - np.average(within / np.maximum(totals, 1), weights=trust), seen / 20)
    return float(np.clip(within / (between + 1e-30), *KAPPA_RANGE))


def _slope(means: Floats, accuracy: float) -> float:
    """What to multiply means by, for the likeliest class to have this probability on average."""

    def excess(slope: float) -> float:
        return float(softmax(slope * means, axis=1).max(axis=1).mean()) - accuracy

    return float(brentq(excess, 0, _STEEPEST)) if excess(_STEEPEST) > 0 else _STEEPEST
