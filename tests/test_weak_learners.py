"""The weak learners: what all must do, and each against a plain version over single instances."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import f1_score
from sklearn.naive_bayes import CategoricalNB

from byline.coref.bayes import Bayes
from byline.weak.base import Fitted, Known
from byline.weak.co_training import co_train, greedy_view, random_view
from byline.weak.em import em, fs_em
from byline.weak.self_training import self_train

SIZES = [3] * 6
HALF = np.arange(len(SIZES)) < 3
SETTINGS = {"pool": 60, "growth": 6, "rounds": 8}
LEARNERS = {
    "em": lambda base, known, random: [em(base, known)],
    "fs-em": lambda base, known, random: [fs_em(base, known, known.shares, 0.05)],
    "self-training": self_train,
    "self-training within classes": lambda *given: self_train(*given, within_classes=True),
    "co-training": lambda base, known, random: co_train(base, known, HALF, random, **SETTINGS),
    "co-training, random": lambda base, known, random: co_train(
        base, known, random_view(base.features, random), random, **SETTINGS
    ),
    "co-training, greedy": lambda base, known, random: co_train(
        base, known, greedy_view(base, known), random, **SETTINGS
    ),
}
every_learner = pytest.mark.parametrize("name", LEARNERS)
seeds = pytest.mark.parametrize("seed", range(4))


class Sample:
    """Instances whose features each give their class away some of the time."""

    def __init__(self, classes=2, labelled=30, unlabelled=300, seed=0, noise=0.4):
        random, count = np.random.default_rng(seed), labelled + unlabelled
        self.truth, self.labelled = np.arange(count) % classes, labelled
        shape = count, len(SIZES)
        noisy = random.random(shape) < noise
        self.values = np.where(noisy, random.integers(3, size=shape), self.truth[:, None])
        waiting = (np.arange(count) >= labelled).astype(int)
        self.known = Known(np.eye(classes, dtype=int)[self.truth] * (1 - waiting[:, None]), waiting)
        self.base = Bayes(self.values, SIZES)

    def learn(self, name, seed=0):
        return LEARNERS[name](self.base, self.known, np.random.default_rng(seed))

    def share_rows(self):
        self.values, rows = np.unique(self.values, axis=0, return_inverse=True)
        assert len(self.values) < len(rows)
        members = (np.arange(len(self.values))[:, None] == rows).astype(int)
        self.known = Known(*(members @ counts for counts in self.known))
        self.base = Bayes(self.values, SIZES)
        return self


class Spy:
    """A base learner that keeps what it was asked to fit, and what it gave."""

    def __init__(self, base):
        self.base, self.features, self.counts, self.fits = base, base.features, [], []

    def fit(self, counts, view=None):
        self.counts.append(counts.copy())
        self.fits.append(self.base.fit(counts, view))
        return self.fits[-1]


class Fixed:
    """A base learner that gives the same scores whatever it is taught."""

    features = len(SIZES)

    def __init__(self, odds, sizes=1.0):
        self.fitted = Fitted(np.zeros(0), np.column_stack([np.zeros(len(odds)), odds]), sizes)

    def fit(self, counts, view=None):
        return self.fitted


def weights(fits):
    return np.array([fitted.weights for fitted in fits])


def guesses(fits):
    return sum(fitted.scores for fitted in fits).argmax(axis=1)


def reference(values, classes, counts):
    """scikit-learn's naive Bayes, with the prior smoothed too."""
    prior = np.bincount(classes, counts, 2) + 1
    bayes = CategoricalNB(class_prior=prior / prior.sum(), min_categories=3)
    return bayes.partial_fit(values, classes, [0, 1], counts)


def plain_em(sample, features, weight=1.0):
    values, first = sample.values[:, features], sample.labelled
    labelled, waiting, truth = values[:first], values[first:], sample.truth[:first]
    bayes = reference(labelled, truth, np.ones(first))
    for _ in range(7):
        bayes = reference(
            np.vstack([labelled, waiting, waiting]),
            np.r_[truth, np.repeat([0, 1], len(waiting))],
            np.r_[np.ones(first), weight * bayes.predict_proba(waiting).T.ravel()],
        )
    return bayes.predict_proba(values)


@every_learner
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("shared", [False, True])
def test_it_learns(name, classes, shared):
    sample = Sample(classes)
    values, truth = sample.values, sample.truth
    fits = (sample.share_rows() if shared else sample).learn(name)
    rows = [(sample.values == each).all(axis=1).argmax() for each in values]
    assert (guesses(fits)[rows] == truth).mean() > 0.85


@every_learner
def test_the_seed_decides_and_the_input_is_left_alone(name):
    sample = Sample()
    for counts in sample.known:
        counts.flags.writeable = False
    first, again, other = (weights(sample.learn(name, seed)) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert np.array_equal(first, other) == name.endswith("em")


@pytest.mark.parametrize("name", ["em", "fs-em"])
def test_shared_rows_equal_repeated_ones(name):
    assert np.allclose(weights(Sample().learn(name)), weights(Sample().share_rows().learn(name)))


@every_learner
def test_no_instance_is_counted_twice(name):
    sample = Sample().share_rows()
    spy = sample.base = Spy(sample.base)
    sample.learn(name)
    totals = sample.known.labelled.sum(axis=1) + sample.known.unlabelled
    for counts in spy.counts:
        assert counts.min() >= 0
        assert counts.sum() <= totals.sum() + 1e-9
        assert name.startswith("self") or (counts.sum(axis=1) <= totals + 1e-9).all()


@every_learner
def test_nothing_unlabelled(name):
    sample = Sample(unlabelled=0)
    fits = sample.learn(name)
    assert np.isfinite(weights(fits)).all()
    # FS-EM chooses features by a pupil of the unlabelled, so here it has nothing to go by.
    assert (guesses(fits) == sample.truth).mean() > (0.6 if name == "fs-em" else 0.85)


@every_learner
@pytest.mark.parametrize("place", range(3))
def test_a_class_with_no_instance(name, place):
    sample = Sample()
    sample.known = sample.known._replace(labelled=np.insert(sample.known.labelled, place, 0, 1))
    fits = sample.learn(name)
    assert np.isfinite(weights(fits)).all()
    assert (guesses(fits) == sample.truth + (sample.truth >= place)).mean() > 0.8


@seeds
def test_bayes_is_scikit_learns(seed):
    sample, random = Sample(seed=seed), np.random.default_rng(seed)
    counts, view = random.random(len(sample.truth)), random_view(len(SIZES), random)
    fitted = sample.base.fit(np.eye(2)[sample.truth] * counts[:, None], view)
    bayes = reference(sample.values[:, view], sample.truth, counts)
    assert np.allclose(fitted.scores, bayes.predict_joint_log_proba(sample.values[:, view]))


@pytest.mark.parametrize("weight", [0, 0.1, 1])
def test_em_against_a_plain_version(weight):
    sample = Sample(noise=0.7)
    fitted = em(sample.base, sample.known, weight, HALF)
    assert np.allclose(softmax(fitted.scores, axis=1), plain_em(sample, HALF, weight))


@seeds
@pytest.mark.parametrize(("share", "tolerance"), [(0.5, 0.05), (0.9, 0.001)])
def test_fs_em_against_a_plain_version(seed, share, tolerance):
    sample = Sample(seed=seed, noise=0.65, labelled=31)
    first = sample.labelled

    def judged(features):
        labels, values = plain_em(sample, features).argmax(axis=1), sample.values[:, features]
        pupil = reference(values[first:], labels[first:], np.ones(len(labels) - first))
        merit = pupil.score(values[:first], sample.truth[:first])
        return features, abs(labels.mean() - share), merit

    def best(tried):
        near = [each for each in tried if each[1] <= tolerance]
        return max(near, key=lambda each: each[2]) if near else min(tried, key=lambda each: each[1])

    chosen, prefixes = [], []
    for _ in SIZES:
        prefixes.append(best([judged([*chosen, f]) for f in range(len(SIZES)) if f not in chosen]))
        chosen = prefixes[-1][0]
    fitted = fs_em(sample.base, sample.known, np.array([1 - share, share]), tolerance)
    assert np.allclose(softmax(fitted.scores, axis=1), plain_em(sample, best(prefixes[::-1])[0]))


@seeds
def test_greedy_view_against_a_plain_version(seed):
    sample, views, free = Sample(labelled=61, seed=seed, noise=0.7), ([], []), [*range(len(SIZES))]
    values, truth = sample.values[:61], sample.truth[:61]

    def f1(features):
        bayes = reference(values[:, features], truth, np.ones(61))
        return f1_score(truth, bayes.predict(values[:, features]))

    for view in views * 3:
        view.append(free.pop(np.argmax([f1([*view, feature]) for feature in free])))
    assert np.flatnonzero(greedy_view(sample.base, sample.known)).tolist() == sorted(views[0])


def test_random_views_are_halves():
    views = [random_view(25, np.random.default_rng(seed)) for seed in range(5)]
    assert {view.sum() for view in views} == {13}
    assert len({view.tobytes() for view in views}) == 5


@seeds
def test_co_training_against_a_plain_version(seed):
    """The pool holds every instance and no two tie, so nothing is left to chance."""
    values = np.random.default_rng(seed).normal(size=(60, len(SIZES)))

    class Centroids:
        features = len(SIZES)

        def fit(self, counts, view):
            means = values.T @ counts / counts.sum(axis=0) * view[:, None]
            return Fitted(means, values @ means)

    base, labelled = Centroids(), np.zeros((60, 2), int)
    labelled[:6, 0] = labelled[6:10, 1] = 1
    known, random = Known(labelled.copy(), 1 - labelled.sum(axis=1)), np.random.default_rng(0)
    pool = [*range(10, 60)]
    while len(pool) >= 2 * 7:
        for fitted in [base.fit(labelled, view) for view in (HALF, ~HALF)]:
            pool = sorted(pool, key=(fitted.scores @ [-1, 1]).__getitem__)
            labelled[pool[:4], 0] = labelled[pool[-3:], 1] = 1
            pool = pool[4:-3]
    fits = co_train(base, known, HALF, random, pool=100, growth=7, rounds=100)
    assert np.allclose(weights(fits), weights(base.fit(labelled, view) for view in (HALF, ~HALF)))


def test_co_training_draws_ties_by_lot():
    spy, known = Spy(Fixed([0, 0])), Known(np.ones((2, 2), int), np.array([3000, 1000]))
    co_train(spy, known, HALF, np.random.default_rng(0), pool=4000, growth=400, rounds=1)
    assert np.allclose(spy.counts[-1], [[300, 300], [100, 100]], atol=35)


def test_co_training_ranks_by_score_for_size():
    spy = Spy(Fixed([0, 2, 3, 10, -2, -3, -10], np.array([[1, 1, 1, 10, 1, 1, 10]]).T))
    known = Known(np.pad([[1, 1]], ((0, 6), (0, 0))), np.array([0, *[1] * 6]))
    co_train(spy, known, HALF, np.random.default_rng(0), pool=9, growth=2, rounds=1)
    assert spy.counts[-1][1:].T.tolist() == [[0, 0, 0, 1, 1, 0], [1, 1, 0, 0, 0, 0]]


@pytest.mark.parametrize("within_classes", [False, True])
def test_self_training_moves_what_the_committee_agrees_on(within_classes):
    sample = Sample(noise=0.8)
    spy, labels = Spy(sample.base), dict(enumerate(sample.truth[: sample.labelled]))
    last = self_train(spy, sample.known, np.random.default_rng(0), within_classes=within_classes)
    moves = []
    for start in range(0, len(spy.fits), 7):
        for bag in spy.counts[start : start + 7]:
            assert bag.sum() == len(labels)
            assert all(labels[row] == label for row, label in np.argwhere(bag))
            assert not within_classes or bag[:, 1].sum() == sum(labels.values())
        votes = zip(*(member.guesses for member in spy.fits[start : start + 7]), strict=True)
        agreed = {row: each[0] for row, each in enumerate(votes) if len(set(each)) == 1}
        moves.append(len(agreed.keys() - labels.keys()))
        labels = agreed | labels
    assert len(moves) > 2
    assert moves.index(0) == len(moves) - 1
    assert np.array_equal(weights(last), weights(spy.fits[-7:]))


def test_self_training_keeps_to_its_rounds():
    sample = Sample(noise=0.8)
    spy = Spy(sample.base)
    assert len(self_train(spy, sample.known, np.random.default_rng(0), bags=3, rounds=2)) == 3
    assert len(spy.fits) == 6
