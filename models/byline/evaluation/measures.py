"""Measures of quality, with 95% bands over authors.

One author's runs are far from independent. So each measure is first taken for each author, and
its band comes from how much the authors differ. Authors weigh equally.
"""

import math
import statistics
from typing import NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from byline.arrays import Flags, Floats, Ints
from byline.evaluation.point import Point

BINS = 10


class Forecasts(NamedTuple):
    """A row for each run of posts."""

    authors: Ints
    values: Floats  # the log of each class's probability; or a number, in one column
    baseline: Floats
    known: Flags  # whether it had a known n-gram

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))

    @property
    def is_number(self) -> bool:
        return bool(self.values.shape[1] == 1)

    @property
    def guesses(self) -> Floats:
        """Each row's likeliest class, by its place, or its number; else the baseline."""
        said = self.values[:, 0] if self.is_number else self.values.argmax(axis=1)
        return np.where(self.known, said, self.baseline)

    @property
    def sureness(self) -> Floats:
        probabilities: Floats = np.exp(self.values.max(axis=1))
        return probabilities

    @property
    def bins(self) -> Ints:
        """Of sureness, evenly from that of a blind guess to 1."""
        blind = 1 / self.values.shape[1]
        along: Floats = np.clip((self.sureness - blind) / (1 - blind) * BINS, 0, BINS - 1)
        return along.astype(np.int64)


class Measure(NamedTuple):
    value: float
    low: float
    high: float


def judge(length: int | None, forecasts: Forecasts, truth: Floats, least: float = 0) -> Point:
    """`truth` has each author's number or class, by its place. `least` is a minimum probability."""
    present, authors = np.unique(forecasts.authors, return_inverse=True)
    runs = _Runs(authors, truth[present])
    if forecasts.is_number:
        errors, blind = (
            np.abs(each - runs.truth) for each in (forecasts.guesses, forecasts.baseline)
        )
        found = {"mean_error": _size(runs.means(errors)), "baseline": _size(runs.means(blind))}
    else:
        found = _judge_classes(forecasts, runs, least)
    bands = {name: (each.low, each.high) for name, each in found.items() if each.low < each.high}
    values = {name: each.value for name, each in found.items()}
    return Point(length, len(present), **values, bands=bands)


class _Runs:
    def __init__(self, authors: Ints, truth: Floats) -> None:
        self.authors, self.author_truth, self.truth = authors, truth, truth[authors]
        self.weights = 1 / np.bincount(authors)[authors]

    def means(self, values: Floats) -> Floats:
        """For each author."""
        return np.bincount(self.authors, self.weights * values).astype(float)


def _judge_classes(forecasts: Forecasts, runs: _Runs, least: float) -> dict[str, Measure]:
    right, sureness = 1.0 * (forecasts.guesses == runs.truth), forecasts.sureness
    accuracies = runs.means(right)
    found = {
        "accuracy": _share(accuracies),
        "balanced_accuracy": _balanced(accuracies, runs.author_truth),
        **_auc(forecasts.values, runs),
        **_calibration(forecasts.bins, sureness, right, runs),
        "baseline": _share(runs.means(1.0 * (forecasts.baseline == runs.truth))),
    }
    sure = (forecasts.known & (sureness >= least)).astype(float)
    found["labelled"] = _share(labelled := runs.means(sure))
    if (some := labelled > 0).any():
        hits = runs.means(sure * right)[some]
        found["accuracy_if_labelled"] = _share(hits / labelled[some], labelled[some])
    return found


def _balanced(accuracies: Floats, truth: Floats) -> Measure:
    """The mean over classes. Each has its own band, so a small one is as unsure as it should be."""
    classes = (accuracies[truth == place] for place in np.unique(truth))
    values, lows, highs = np.array([_share(each, among=len(truth)) for each in classes]).T
    below, above = (math.hypot(*(ends - values)) / len(values) for ends in (lows, highs))
    return Measure(mean := float(values.mean()), max(mean - below, 0.0), min(mean + above, 1.0))


def _auc(values: Floats, runs: _Runs) -> dict[str, Measure]:
    """The mean, over the classes that have authors, of each against the rest.

    The band is DeLong's: it comes from the share of the other side that each author outranks.
    """
    areas, sizes, sways = [], [], np.zeros(len(runs.author_truth))
    for place in range(values.shape[1]):
        members = runs.author_truth == place
        if members.any() and not members.all():
            levels, ours = np.unique(values[:, place], return_inverse=True)[1], runs.truth == place
            ours_below, theirs_below = (_below(levels, runs.weights * s) for s in (ours, ~ours))
            outranked = runs.means(np.where(ours, theirs_below, 1 - ours_below))
            areas.append(outranked[members].mean())
            sizes.append(min(members.sum(), (~members).sum()))
            sways += (outranked - areas[-1]) / np.where(members, members.sum(), (~members).sum())
    if not areas:
        return {}
    witnesses = max(len(areas) - 1, 1) * statistics.harmonic_mean(map(int, sizes))
    return {"auc": _wilson(float(np.mean(areas)), sways / len(areas), witnesses, len(sways))}


def _below(levels: Ints, weights: Floats) -> Floats:
    """For each row, the share of the weight that is at lower levels, and half that at its own."""
    at_level = np.bincount(levels, weights) / weights.sum()
    below: Floats = at_level.cumsum() - at_level / 2
    return below[levels]


def _calibration(bins: Ints, sureness: Floats, right: Floats, runs: _Runs) -> dict[str, Measure]:
    shares = runs.weights / len(runs.author_truth)
    signs = np.sign(np.bincount(bins, shares * (sureness - right)))
    noise = np.bincount(bins, shares**2 * sureness * (1 - sureness))
    floor = float(np.sqrt(2 / math.pi * noise).sum())
    return {
        "calibration_error": _size(runs.means(signs[bins] * (sureness - right))),
        "calibration_floor": Measure(floor, floor, floor),
    }


def _share(values: Floats, weights: Floats | None = None, among: int = 0) -> Measure:
    """A weighted mean of some authors' shares. They may be `among` more who are being judged."""
    weights = np.ones(len(values)) if weights is None else weights
    mean = float(np.average(values, weights=weights))
    return _wilson(
        mean, weights / weights.sum() * (values - mean), len(values), among or len(values)
    )


def _wilson(share: float, sways: Floats, witnesses: float, authors: int) -> Measure:
    """Wilson's interval, for as many coin tosses as would vary this much.

    `sways` are how far each author moves the share. The few `witnesses` on whom it rests may agree
    by luck, so they count for at most their square; and if they all agree, for one toss each.
    """
    share, variance = min(max(share, 0.0), 1.0), _variance(sways)
    tosses = min(share * (1 - share) / variance, witnesses**2) if variance > 1e-20 else witnesses
    margin = _t(authors) ** 2 / tosses
    half = math.sqrt(margin * share * (1 - share) + margin**2 / 4)
    low, high = ((share + margin / 2 + side * half) / (1 + margin) for side in (-1, 1))
    return Measure(share, max(min(low, share), 0.0), min(max(high, share), 1.0))


def _size(values: Floats) -> Measure:
    """A mean over authors that cannot be below 0, with Student's interval."""
    mean = float(values.mean())
    half = _t(len(values)) * math.sqrt(_variance((values - mean) / len(values)))
    return Measure(mean, max(mean - half, 0.0), mean + half)


def _variance(sways: Floats) -> float:
    return float(sways @ sways) * len(sways) / max(len(sways) - 1, 1)


def _t(authors: int) -> float:
    return float(stdtrit(max(authors - 1, 1), 0.975))
