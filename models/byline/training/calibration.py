"""Calibration: make the running mean a true log-odds, from an author's first post on.

Over runs of many lengths, and by log loss on held-out sums, this fits

    m = (kappa * b + scale * S + shift * Z) / (kappa + Z)

where S is a run's sum of raw weights and Z its number of known n-grams.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from byline.arrays import Flags, Floats, Ints
from byline.evaluation.runs import cut, equal_shares, log_losses, ranks

LENGTHS = 1, 2, 5, 10, 20, 50, 100, 200
_RUNS_PER_AUTHOR = 100  # of each length; more only cost time
_KAPPA_RANGE = 1.0, 1e5
_STANDARD_ERRORS = 2  # by which the fit must beat the prior to be believed


@dataclass(frozen=True)
class Calibration:
    scale: float
    shift: float
    prior_mean: float
    prior_weight: float
    loss: float
    informative: bool

    def apply(self, sums: Floats, counts: Ints | int) -> Floats:
        """Calibrate posts' sums; with a count of 1, the weights themselves."""
        return self.scale * sums + self.shift * counts


def calibrate(sums: Floats, counts: Ints, authors: Ints, truth: Flags) -> Calibration:
    """Fit to posts sorted by author. Sums that tell nothing leave every author at the prior."""
    total, count, author = _runs(sums, counts, authors)
    shares, target = equal_shares(author), _hedged(truth)[author]
    base_rate = float(shares @ target)
    prior, typical = math.log(base_rate / (1 - base_rate)), max(float(np.median(count)), 1.0)
    spread = math.sqrt(shares @ (total / (typical + count)) ** 2) or 1.0
    total = total / spread

    def log_odds(point: Floats) -> Floats:
        scale, shift, mean, log_kappa = point
        kappa = math.exp(log_kappa)
        result: Floats = (kappa * mean + scale * total + shift * count) / (kappa + count)
        return result

    def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
        odds, kappa = log_odds(point), math.exp(point[3])
        pull = shares * (expit(odds) - target) / (kappa + count)
        gradient = pull @ total, pull @ count, pull.sum() * kappa, pull @ (point[2] - odds) * kappa
        return float(shares @ log_losses(odds, target)), np.array(gradient)

    free = None, None
    bounds = (0, None), free, free, tuple(map(math.log, _KAPPA_RANGE))
    start = 1.0, prior, prior, math.log(typical)
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds)

    prior_losses = log_losses(np.full(len(target), prior), target)
    gains = np.bincount(author, shares * (prior_losses - log_losses(log_odds(best.x), target)))
    if gains.mean() <= _STANDARD_ERRORS * gains.std(ddof=1) / math.sqrt(len(gains)) + 1e-9:
        return Calibration(0.0, prior, prior, typical, float(shares @ prior_losses), False)
    scale, shift, mean, log_kappa = best.x.tolist()
    return Calibration(scale / spread, shift, mean, math.exp(log_kappa), float(best.fun), True)


def _runs(sums: Floats, counts: Ints, authors: Ints) -> tuple[Floats, Floats, Ints]:
    """Each run's S, Z and author. Every author has equally many runs of each length."""
    parts = []
    wanted = np.minimum(np.bincount(authors), _RUNS_PER_AUTHOR)
    author = np.repeat(np.arange(len(wanted)), wanted)
    along = ranks(author) / wanted[author]
    for length in LENGTHS:
        runs = cut(authors, length)
        available = np.bincount(runs.authors)[author]
        picked = np.searchsorted(runs.authors, author) + (along * available).astype(int)
        parts.append(np.add.reduceat([sums, counts], runs.offsets[:-1], axis=1)[:, picked])
    total, count = np.concatenate(parts, axis=1)
    return total, count, np.tile(author, len(LENGTHS))


def _hedged(truth: Flags) -> Floats:
    """Platt's targets: n authors of a class can show odds of about n to 1, and no more."""
    positive, negative = truth.sum(), (~truth).sum()
    targets: Floats = np.where(truth, (positive + 1) / (positive + 2), 1 / (negative + 2))
    return targets
