"""The `windows` recipe: logistic regression on what a model will meet, a few posts at a time.

Each score is learnt on its own: a class against the rest, or a number as a share of the way from
low to high. A feature learns faster the more the authors of the two sides differ in using it,
after Wang and Manning (2012), "Baselines and Bigrams".
"""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
from scipy.special import expit, logit

from byline.arrays import Floats, Ints, Singles, offsets_of
from byline.text.ngrams import Style
from byline.threads import side_by_side
from byline.training.calibration import calibrate
from byline.training.corpus import SORTS, Corpus
from byline.training.lanes import LANES, STEPS, WEIGHTS, Examples, Lanes, aligned, descend, sums_of
from byline.training.learner import Advance, Learnt
from byline.training.task import FOLDS, Task

WINDOWS = {1: 1, 4: 6, 16: 24}  # posts in an example, and posts for each such example in a pass
# Learning rates, each shared out among the passes. A window counts for its length to the power
# beside the rate: faint evidence needs a low rate and long windows, which at a high rate jolt.
RATES = {0.05: 1.0, 0.35: 0.75, 2.0: 0.5}
_ONE_RATE, _MANY_SCORES = {0.2: 0.9}, 8  # past so many scores, trying each rate takes too long
_PASSES, _WORK = (2, 10), 50e6  # as many passes as take so many features, over all the scores
_STAGES = 8  # in a pass; the result is the mean of the weights after each, past the first quarter
_LEAST_RATIO = 0.25  # so that a word which everyone uses can still get a weight
_PIECE = 0.6  # a piece's scale, against an n-gram's
_FITS = FOLDS + 1  # the last holds out nobody
_TERMS = len(SORTS) + 1


class Windows:
    style = Style(once=True, pieces=True)
    least_uses, least_authors = 5, 3

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._starts = offsets_of(np.bincount(corpus.sample.authors))  # each author's first post
        self._before = offsets_of(corpus.counts)  # the n-grams before each post
        # An author's uses count for two at most, so that their habits do not pass for a class's.
        self._uses = corpus.by_author.T.copy()  # scipy may sort a matrix's arrays in place
        self._uses.data *= 2 / (self._uses.data + 1)
        self._shares = (corpus.uses / len(corpus.features)).astype(np.float32)
        self._trust = (_evenness(corpus, self._starts) ** 0.25).astype(np.float32)

    def learn(self, task: Task, advance: Advance) -> Learnt:
        """Fit at each rate, and keep the one whose held-out sums calibrate best."""
        corpus, scores = self._corpus, task.attribute.scores
        rates = np.array([*(RATES if scores <= _MANY_SCORES else _ONE_RATE).items()])
        count = int(np.clip(_WORK / len(corpus.features) / scores, *_PASSES))
        passes = side_by_side(partial(self._examples, task), range(count))
        weights = np.empty((len(rates), len(corpus.hashes), scores), np.float32)
        held_out = np.empty((len(rates), _TERMS, len(corpus.counts), scores), np.float32)
        folds = task.folds[corpus.sample.authors] % _FITS  # the unlabelled get the last
        fits = np.array(list(product(range(_FITS), range(scores), range(len(rates)))))

        def fit_from(first: int) -> None:
            fold, score, rate = fits[first : first + LANES].T
            share = len(fold) / len(fits)
            fitted = self._fit(task, passes, fold, score, rates[rate], lambda s: advance(s * share))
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
            float(rates[best, 0]),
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
        self,
        task: Task,
        passes: list[Examples],
        folds: Ints,
        scores: Ints,
        rates: Floats,
        advance: Advance,
    ) -> Singles:
        """Weights, with a column for each lane: a fold to hold out, a score, and a row of RATES."""
        authors, features = self._corpus.by_author.shape
        shapes = (features, 2), (), (authors,), (authors,), (len(WINDOWS),)
        lanes = Lanes._make(aligned(*shape) for shape in shapes)
        taught = task.labelled[:, None] & (task.folds[:, None] != folds)
        targets, used, (rates, powers) = _sides(task)[:, scores], slice(len(folds)), rates.T
        _, once, same = np.unique(scores * _FITS + folds, return_index=True, return_inverse=True)
        steps = self._steps((taught * targets)[:, once], (taught * (1 - targets))[:, once])
        lanes.table[:, STEPS, used] = steps[same].T * (rates / len(passes)).astype(np.float32)
        lanes.targets[:, used], lanes.taught[:, used] = targets, taught
        lanes.importance[:, used] = np.power.outer([*WINDOWS], powers)
        lanes.bias[used] = logit(((taught * targets).sum(axis=0) + 1) / (taught.sum(axis=0) + 2))

        stages, total, wanted = _STAGES * len(passes), aligned(features), taught.any(axis=1)
        for stage, (examples, first) in enumerate(product(passes, range(_STAGES))):
            some = first + _STAGES * np.flatnonzero(wanted[examples.authors[first::_STAGES]])
            descend(self._corpus.features, Examples._make(each[some] for each in examples), lanes)
            if stage >= stages // 4:
                total += lanes.table[:, WEIGHTS]
            advance(1 / stages)
        total *= self._trust[:, None] / (stages - stages // 4)
        return total[:, used]

    def _steps(self, one_side: Floats, other_side: Floats) -> Singles:
        """Rows of the features' shares of a rate, for columns of authors' shares in each side."""
        uses = self._uses @ np.hstack([one_side, other_side], dtype=np.float32)
        ours, theirs = np.split(np.ascontiguousarray(uses.T), 2)
        both = ours + theirs
        expected = both * (ours.sum(axis=1) / np.maximum(both.sum(axis=1), 1))[:, None]
        ratio = np.log((ours + 1) / (expected + 1) * (both - expected + 1) / (theirs + 1))
        scale = self._trust * np.where(self._corpus.is_ngram, 1, _PIECE).astype(np.float32)
        steps = (ratio**2 + _LEAST_RATIO**2) * scale**2
        normal: Singles = steps / (steps @ self._shares)[:, None]
        return normal

    def _examples(self, task: Task, seed: int) -> Examples:
        """A pass's windows, evenly spread and then shuffled.

        An author's share grows as the root of their posts.
        """
        random, starts, offsets = np.random.default_rng(seed), self._starts, self._corpus.offsets
        posts = np.diff(starts) * task.labelled
        counts = [-(-int(posts.sum()) // every) for every in WINDOWS.values()]
        along = np.concatenate([(np.arange(count) + random.random()) / count for count in counts])
        shares = np.append(0, np.sqrt(posts).cumsum())
        middles = np.interp(along * shares[-1], shares, starts).astype(np.int64)
        authors = self._corpus.sample.authors[np.minimum(middles, starts[-1] - 1)]
        kinds = np.repeat(np.arange(len(WINDOWS), dtype=np.int32), counts)
        taken = np.minimum(np.repeat([*WINDOWS], counts), posts[authors])
        first = np.clip(middles - taken // 2, starts[authors], starts[authors + 1] - taken)
        ngrams = self._before[first + taken] - self._before[first]
        scales = 1 / np.sqrt(ngrams + 1, dtype=np.float32)
        columns = offsets[first], offsets[first + taken], authors, scales, kinds
        order = random.permutation(len(authors))
        return Examples._make(column[order] for column in columns)


def _sides(task: Task) -> Floats:
    """The targets as probabilities. A number's are squashed to lie between 0 and 1."""
    if task.attribute.classes:
        return task.targets
    known = task.targets[task.labelled]
    sides: Floats = expit(1.5 * (task.targets - known.mean()) / known.std())
    return sides


def _evenness(corpus: Corpus, starts: Ints) -> Floats:
    """How many authors use each feature, as a share of those who would if uses fell at random.

    It is low for a name or a topic that a few authors repeat, and that says little of others.
    """
    uses, shares = corpus.uses, np.diff(corpus.offsets[starts]) / len(corpus.features)
    grid = np.geomspace(1, uses.max() + 1, 60)
    expected = np.interp(np.log(uses), np.log(grid), [-np.expm1(-n * shares).sum() for n in grid])
    evenness: Floats = np.minimum(corpus.users / expected, 1)
    return evenness
