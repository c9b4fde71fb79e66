"""Measures against scikit-learn's, and bands against how often they cover the truth."""

import numpy as np
import pytest
from scipy.special import log_softmax
from sklearn import metrics

from byline.choices import Codec
from byline.evaluation.measures import Forecasts, judge
from byline.evaluation.runs import equal_shares
from byline.evaluation.trial import Trial
from byline.state.fold import Scores
from byline.state.layout import Attribute, Layout, Prior


def forecasts_of(authors, values, baseline):
    return Forecasts(authors, values, baseline, np.ones(len(authors), bool))


def simulated(seed, authors, classes):
    """Authors differ in how telling they are, so their runs are far from independent."""
    rng = np.random.default_rng(seed)
    truth = np.append(
        np.arange(classes), rng.integers(classes + 1, size=authors - classes) % classes
    )
    whose = np.repeat(np.arange(authors), rng.integers(1, 30, authors))
    means = rng.normal(size=(len(whose), classes)) + rng.normal(size=(authors, classes))[whose]
    means[np.arange(len(whose)), truth[whose]] += 1.5
    return forecasts_of(
        whose, log_softmax(means.round(1), axis=1), np.zeros(len(whose))
    ), 1.0 * truth


@pytest.mark.parametrize("classes", [2, 5])
def test_measures_agree_with_scikit_learn(classes):
    forecasts, truth = simulated(0, 80, classes)
    point, actual = judge(1, forecasts, truth, least=0.7), truth[forecasts.authors]
    weighted = {"sample_weight": equal_shares(forecasts.authors)}
    areas = [
        metrics.roc_auc_score(actual == c, forecasts.values[:, c], **weighted)
        for c in range(classes)
    ]
    assert point.auc == pytest.approx(np.mean(areas))
    assert point.accuracy == pytest.approx(
        metrics.accuracy_score(actual, forecasts.guesses, **weighted)
    )
    balanced = metrics.balanced_accuracy_score(actual, forecasts.guesses, **weighted)
    assert (point.balanced_accuracy, point.baseline) == pytest.approx(
        (balanced, np.mean(truth == 0))
    )
    shares, right = weighted["sample_weight"], forecasts.guesses == actual
    gaps, _ = np.histogram(
        forecasts.sureness, 10, (1 / classes, 1), weights=shares * (forecasts.sureness - right)
    )
    assert point.calibration_error == pytest.approx(np.abs(gaps).sum(), abs=1e-3)
    sure = shares * (forecasts.sureness >= 0.7)
    assert (point.labelled, point.accuracy_if_labelled) == pytest.approx(
        (sure.sum(), sure @ right / sure.sum())
    )


@pytest.mark.parametrize("classes", [2, 4])
def test_bands_cover_the_truth_nineteen_times_in_twenty(classes):
    whole = judge(1, *simulated(0, 30_000, classes))
    points = [judge(1, *simulated(seed, 100, classes)) for seed in range(1, 400)]
    for name in ("accuracy", "balanced_accuracy", "auc", "baseline"):
        covered = [
            point.bands[name][0] <= getattr(whole, name) <= point.bands[name][1] for point in points
        ]
        assert 0.91 < np.mean(covered) < 0.985, name


def test_a_few_right_answers_claim_no_certainty():
    forecasts = forecasts_of(np.arange(6), np.log([[0.9, 0.1], [0.1, 0.9]] * 3), np.zeros(6))
    point = judge(None, forecasts, np.array([0.0, 1] * 3))
    assert (point.accuracy, point.auc) == (1, 1)
    assert point.bands["accuracy"][0] < 0.6


def test_the_floor_is_what_a_perfect_model_scores():
    rng, points = np.random.default_rng(0), []
    for chances in rng.random((200, 134)):
        forecasts = forecasts_of(np.arange(134), np.log(np.c_[1 - chances, chances]), np.zeros(134))
        points.append(judge(None, forecasts, 1.0 * (rng.random(134) < chances)))
    errors, floors = np.array([(p.calibration_error, p.calibration_floor) for p in points]).T
    assert errors.mean() == pytest.approx(floors.mean(), rel=0.08)


def test_a_number_is_judged_by_mean_error_beside_the_means():
    forecasts = forecasts_of(np.array([0, 0, 2]), np.array([[1.0], [5], [10]]), np.full(3, 6.0))
    point = judge(1, forecasts, np.array([2, np.nan, 14]))
    assert (point.authors, point.mean_error, point.baseline, point.accuracy) == (2, 3, 6, None)


def test_runs_are_whole_and_authors_weigh_equally():
    """One author is always right in 7 posts, and another wrong in their only one."""
    scores = Scores(np.full((8, 1), np.log(3), np.float32), np.ones(8, int), np.ones(8, np.uint64))
    trial = Trial(scores, np.array([0] * 7 + [1]), Prior((0.0,), (0.0,)), baseline=0)
    layout = Layout((Attribute("pet", ("cat", "dog")),), Codec.EXACT, ())
    curve = [judge(n, trial.after(layout, n), np.array([1.0, 0])) for n in (1, 5, None)]
    assert [(p.authors, round(p.accuracy, 9)) for p in curve] == [(2, 0.5), (1, 1), (2, 0.5)]
    assert curve[0].calibration_error == pytest.approx(0.25)


@pytest.mark.parametrize(("few", "recall"), [(3, 0.7), (5, 0.8), (20, 0.9)])
def test_a_small_class_widens_the_band_of_balanced_accuracy(few, recall):
    rng, truth, covered = np.random.default_rng(0), np.repeat([0.0, 1], [100, few]), []
    for _ in range(300):
        said = rng.random(len(truth)) < np.where(truth, recall, 0.05)
        values = np.log(np.where(said[:, None], [0.2, 0.8], [0.8, 0.2]))
        point = judge(1, forecasts_of(np.arange(len(truth)), values, 0 * truth), truth)
        low, high = point.bands["balanced_accuracy"]
        covered.append(low <= (recall + 0.95) / 2 <= high)
    assert np.mean(covered) > 0.91
