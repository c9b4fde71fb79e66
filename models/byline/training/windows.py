"""The `windows` recipe: logistic regression on what a model will meet, a few posts at a time.

Each score is learnt on its own: a class against the rest, or a number as a share of the way from
low to high. A feature learns faster the more the authors of the two sides differ in using it,
after Wang and Manning (2012), "Baselines and Bigrams".
"""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit

from byline.arrays import Flags, Floats, Ints, Singles, offsets_of
from byline.text.ngrams import Style
from byline.threads import side_by_side
from byline.training.calibration import calibrate
from byline.training.corpus import SORTS, Corpus
from byline.training.lanes import LANES, STEPS, WEIGHTS, Examples, Lanes, aligned, descend, sums_of
from byline.training.learner import Advance, Learnt
from byline.training.task import FOLDS, Task

WINDOWS = 1, 4, 16  # posts in an example
RATES = 0.05, 0.35, 2.0  # learning rates, each shared out among the passes
_ONE_RATE, _MANY_SCORES = (0.2,), 8  # past so many scores, trying each rate takes too long
_PASSES, _WORK = (2, 10), 200e6  # as many passes as take so many features, over all the scores
_STAGES = 4  # in a pass; the result is the mean of the weights after each, but for the first few
_LEAST_RATIO = 0.25  # so that a word which everyone uses can still get a weight
_PIECE = 0.6  # a piece's scale, against an n-gram's
_FITS = FOLDS + 1  # the last holds out nobody
_TERMS = len(SORTS) + 1


class Windows:
    style = Style(once=True, pieces=True)
    least_uses, least_authors = 5, 3

    def __init__(self, corpus: Corpus) -> None:
        self._corpus, usage = corpus, corpus.by_author
        self._starts = offsets_of(np.bincount(corpus.sample.authors))  # each author's first post
        self._before = offsets_of(corpus.counts)  # the n-grams before each post
        # An author's uses count for two at most, so that their habits do not pass for a class's.
        damped = 2 * usage.data / (usage.data + 1), usage.indices, usage.indptr
        self._uses = csr_array(damped, shape=usage.shape).T
        self._shares = (usage.sum(axis=0) / usage.sum()).astype(np.float32)
        self._trust = (_evenness(usage) ** 0.25).astype(np.float32)[:, None]

    def learn(self, task: Task, advance: Advance) -> Learnt:
        """Fit at each rate, and keep the one whose held-out sums calibrate best."""
        corpus, scores = self._corpus, task.attribute.scores
        rates = RATES if scores <= _MANY_SCORES else _ONE_RATE
        weights = np.empty((len(rates), len(corpus.hashes), scores), np.float32)
        held_out = np.empty((len(rates), _TERMS, len(corpus.counts), scores), np.float32)
        folds = task.folds[corpus.sample.authors] % _FITS  # the unlabelled get the last
        fits = np.array(list(product(range(_FITS), range(scores), range(len(rates)))))

        def fit_from(first: int) -> None:
            fold, score, rate = fits[first : first + LANES].T
            share, chosen = len(fold) / len(fits), np.take(rates, rate)
            fitted = self._fit(task, fold, score, chosen, lambda done: advance(done * share))
            last = fold == FOLDS
            weights[rate[last], :, score[last]] = fitted[:, last].T
            for each in np.unique(fold):
                own, posts = fold == each, np.flatnonzero(folds == each)
                if len(posts):
                    sums = self._sums(posts, fitted[:, own])
                    held_out[rate[own], :, posts[:, None], score[own]] = sums

        side_by_side(fit_from, range(0, len(fits), LANES))
        tried = side_by_side(partial(calibrate, task, corpus), held_out)
        calibration = tried[best := int(np.argmin([each.loss for each in tried]))]
        folded = (corpus.parts @ term for term in self._terms(weights[best]))
        return Learnt(
            calibration.apply(folded, corpus.is_ngram),
            calibration.apply(held_out[best], corpus.counts),
            calibration.prior,
            rates[best],
            calibration.informative,
        )

    def _terms(self, weights: Singles) -> Iterator[Singles]:
        """Parts of the weights, for calibration to scale: words', bigrams', pieces', and squares.

        Descent is too timid with a few decisive cues among many idle words. Squares restore them.
        """
        for sort in SORTS:
            yield weights * (self._corpus.sorts == sort)[:, None]
        yield weights * np.abs(weights)

    def _sums(self, posts: Ints, weights: Singles) -> Singles:
        """By post, column of `weights` and term."""
        corpus, terms = self._corpus, np.hstack(list(self._terms(weights)))
        sums = sums_of(corpus.features, corpus.offsets[posts], corpus.offsets[posts + 1], terms)
        return sums.reshape(len(posts), _TERMS, -1).swapaxes(1, 2)

    def _fit(
        self, task: Task, folds: Ints, scores: Ints, rates: Floats, advance: Advance
    ) -> Singles:
        """Weights, with a column for each lane: a fold to hold out, a score, and a rate."""
        authors, features = self._corpus.by_author.shape
        passes = int(np.clip(_WORK / len(self._corpus.features) / task.attribute.scores, *_PASSES))
        lanes = Lanes(aligned(features, 2), aligned(), aligned(authors), aligned(authors))
        taught = task.labelled[:, None] & (task.folds[:, None] != folds)
        targets, used = _sides(task)[:, scores], slice(len(folds))
        steps = self._steps(taught * targets, taught * (1 - targets))
        lanes.table[:, STEPS, used] = steps * (rates / passes).astype(np.float32)
        lanes.targets[:, used], lanes.taught[:, used] = targets, taught
        lanes.bias[used] = logit(((taught * targets).sum(axis=0) + 1) / (taught.sum(axis=0) + 2))

        random, stages, total = np.random.default_rng(0), _STAGES * passes, aligned(features)
        for stage in range(stages):
            descend(self._corpus.features, self._examples(task, random, taught.any(axis=1)), lanes)
            if stage >= passes:
                total += lanes.table[:, WEIGHTS]
            advance(1 / stages)
        total *= self._trust / (stages - passes)
        return total[:, used]

    def _steps(self, one_side: Floats, other_side: Floats) -> Singles:
        """Each feature's share of the learning rate, given how far each author is on each side."""
        ours, theirs = (self._uses @ side.astype(np.float32) for side in (one_side, other_side))
        both = ours + theirs
        expected = both * (ours.sum(axis=0) / np.maximum(both.sum(axis=0), 1))
        ratio = np.log((ours + 1) / (expected + 1) * (both - expected + 1) / (theirs + 1))
        scale = self._trust * np.where(self._corpus.is_ngram, 1, _PIECE).astype(np.float32)[:, None]
        steps = (ratio**2 + _LEAST_RATIO**2) * scale**2
        normal: Singles = steps / np.einsum("f,fl->l", self._shares, steps)
        return normal

    def _examples(self, task: Task, random: np.random.Generator, wanted: Flags) -> Examples:
        """A stage's windows, at random. An author's share grows as the root of their posts."""
        posts = np.diff(self._starts) * task.labelled
        counts = [-(-int(posts.sum()) // (length * _STAGES)) for length in WINDOWS]
        lengths = random.permutation(np.repeat(WINDOWS, counts))
        authors = random.choice(len(posts), len(lengths), p=np.sqrt(posts) / np.sqrt(posts).sum())
        taken = np.minimum(lengths, posts[authors])
        first = self._starts[authors] + random.integers(posts[authors] - taken + 1)
        ngrams = self._before[first + taken] - self._before[first]
        scales = 1 / np.sqrt(ngrams + 1, dtype=np.float32)
        starts, ends = self._corpus.offsets[first], self._corpus.offsets[first + taken]
        columns = starts, ends, authors, scales, (lengths**0.75).astype(np.float32)
        # The unwanted are drawn all the same, so that every lane meets the same windows.
        return Examples._make(column[wanted[authors]] for column in columns)


def _sides(task: Task) -> Floats:
    """The targets as probabilities. A number's are squashed to lie between 0 and 1."""
    if task.attribute.classes:
        return task.targets
    known = task.targets[task.labelled]
    sides: Floats = expit(1.5 * (task.targets - known.mean()) / known.std())
    return sides


def _evenness(usage: csr_array) -> Floats:
    """How many authors use each feature, as a share of those who would if uses fell at random.

    It is low for a name or a topic that a few authors repeat, and that says little of others.
    """
    uses, shares = usage.sum(axis=0), usage.sum(axis=1) / usage.sum()
    grid = np.geomspace(1, uses.max() + 1, 60)
    expected = np.interp(np.log(uses), np.log(grid), [-np.expm1(-n * shares).sum() for n in grid])
    evenness: Floats = np.minimum(np.bincount(usage.indices) / expected, 1)
    return evenness
