"""Calibration: make the running mean a true log-odds, or a fair estimate, from the first post on.

Over runs of many lengths, and by the loss of held-out sums, this fits

    m = (kappa * b + scales . S + shift * Z) / (kappa + Z)

where Z is a run's number of known n-grams, and S its sums of raw weights, one for each *term* that
a recipe splits them into. Each score has its own b and shift. An attribute's scores share kappa
and the scales, which cannot be negative.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import logit

from byline.arrays import Floats, Ints, Singles, offsets_of
from byline.evaluation.losses import losses_of
from byline.evaluation.runs import equal_shares, ranks
from byline.state.layout import Prior
from byline.training.corpus import Corpus
from byline.training.task import Task

LENGTHS = 1, 1, 2, 3, 5, 10, 10, 20, 50, 200  # mostly short: a few posts are what matters most
_RUNS, _WORK = (3, 100), 8_000  # an author's runs of each length: enough to give so many scores
KAPPA_RANGE = 1.0, 1e5
_STANDARD_ERRORS = 2  # by which the fit must beat the prior to be believed
_TETHER = 2.0  # authors' worth of belief that one class among many needs no b or shift of its own


@dataclass(frozen=True)
class Calibration:
    scales: Floats
    shift: Floats
    prior: Prior
    loss: float
    informative: bool

    def apply(self, terms: Iterable[Singles], counts: NDArray[Any]) -> Singles:
        """Calibrate posts' sums; with counts of 1, weights."""
        total: Singles = np.multiply.outer(counts, self.shift, dtype=np.float32)
        for scale, term in zip(self.scales.tolist(), terms, strict=True):
            total += scale * _centred(term)
        return total


def calibrate(task: Task, corpus: Corpus, terms: Singles) -> Calibration:
    """Fit to each term's held-out sums. If they tell nothing, every author is left at the prior."""
    attribute, scores = task.attribute, task.attribute.scores
    starts, ends, author = _runs(task, corpus.sample.authors)
    count = _between(corpus.counts[:, None], starts, ends)
    counted = (corpus.counts > 0)[:, None]
    totals = np.array([_centred(_between(term * counted, starts, ends)) for term in terms])
    shares, targets = equal_shares(author), _hedged(task)[author]
    prior, typical = _prior(task, shares @ targets), max(float(np.median(count)), 1.0)

    # The search is quickest, and the tether fair, with every term about 0 and of one size.
    drifts = (
        shares @ (totals / (typical + count)) / max((shares @ (count / (typical + count)))[0], 1e-9)
    )
    totals -= drifts[:, None] * count
    spreads = np.sqrt(np.mean(shares @ (totals / (typical + count)) ** 2, axis=1)) + 1e-30
    totals /= spreads[:, None, None]
    tether = _TETHER / task.labelled.sum() if scores > 1 else 0.0

    def unpacked(point: Floats) -> tuple[float, Floats, Floats]:
        """Kappa; each score's b and shift, less the prior; and the scales."""
        return math.exp(point[0]), point[1 : -len(terms)].reshape(2, scores), point[-len(terms) :]

    def means_at(point: Floats) -> Floats:
        kappa, (start, shift), scales = unpacked(point)
        total = kappa * start + np.tensordot(scales, totals, 1) + shift * count
        means: Floats = prior + total / (kappa + count)
        return means

    def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
        means, (kappa, own, _) = means_at(point), unpacked(point)
        losses, slopes = losses_of(attribute, means, targets)
        slopes *= shares[:, None] / (kappa + count)
        by_kappa = kappa * np.vdot(slopes, prior + own[0] - means)
        by_own = np.array([kappa * slopes.sum(axis=0), count[:, 0] @ slopes]) + tether * own
        gradient = np.concatenate([[by_kappa], by_own.ravel(), np.tensordot(totals, slopes, 2)])
        return float(shares @ losses + tether * np.vdot(own, own) / 2), gradient

    first = np.concatenate([[math.log(typical)], np.zeros(2 * scores), np.full(len(terms), 0.3)])
    bounds = [np.log(KAPPA_RANGE), *[(None, None)] * (2 * scores), *[(0, None)] * len(terms)]
    best = minimize(loss_and_gradient, first, jac=True, bounds=bounds, options={"ftol": 1e-6})

    blind = losses_of(attribute, np.broadcast_to(prior, targets.shape), targets)[0]
    saved = blind - losses_of(attribute, means_at(best.x), targets)[0]
    gains = np.bincount(author, shares * saved, len(task.truth))[task.labelled]
    if gains.mean() <= _STANDARD_ERRORS * gains.std(ddof=1) / math.sqrt(len(gains)) + 1e-9:
        nothing = np.zeros(len(terms))
        return Calibration(nothing, prior, Prior.of(prior, typical), float(shares @ blind), False)
    kappa, (start, shift), scales = unpacked(best.x)
    scales = scales / spreads * (spreads > 1e-20)
    shift = prior + shift - scales @ drifts
    return Calibration(scales, shift, Prior.of(prior + start, kappa), float(best.fun), True)


def _runs(task: Task, authors: Ints) -> tuple[Ints, Ints, Ints]:
    """Each run's first post, end and author. An author has as many of each length."""
    posts = np.bincount(authors)
    most = np.clip(_WORK // (task.labelled.sum() * task.attribute.scores), *_RUNS)
    wanted = np.minimum(posts, most) * task.labelled
    author = np.repeat(np.arange(len(wanted)), wanted)
    lengths = np.minimum.outer(LENGTHS, posts[author])
    along = (ranks(author) + 0.5) / wanted[author] * (posts[author] - lengths + 1)
    starts = offsets_of(posts)[author] + along.astype(np.int64)
    return starts.ravel(), (starts + lengths).ravel(), np.tile(author, len(LENGTHS))


def _between(rows: NDArray[Any], starts: Ints, ends: Ints) -> Floats:
    before = np.zeros((len(rows) + 1, rows.shape[1]))
    np.cumsum(rows, axis=0, dtype=float, out=before[1:])
    return before[ends] - before[starts]


def _hedged(task: Task) -> Floats:
    """After Platt: a few authors of a class, n, can show odds of about n to 1, and no more.

    The doubt fades faster past ten, or it would blunt what hundreds of authors do show. Among many
    classes, each is given the n that it would have as one of two.
    """
    targets, sizes = task.targets, task.sizes
    if not task.attribute.classes:
        return targets
    authors = sizes if len(sizes) == 2 else np.full(2, sizes.sum() / 2)
    doubt = 1 / (2 + authors + authors**2 / 10)
    hedged: Floats = np.where(targets, 1 - doubt[1], doubt[0] / (len(sizes) - 1))
    return hedged


def _prior(task: Task, mean_targets: Floats) -> Floats:
    """The means that say no more than the targets' average."""
    if not task.attribute.classes:
        return mean_targets
    means: Floats = _centred(np.log(mean_targets)) if len(mean_targets) > 1 else logit(mean_targets)
    return means


def _centred(scores: NDArray[Any]) -> NDArray[Any]:
    """A softmax ignores what its scores share, and a codec is finest near 0."""
    return scores - scores.mean(axis=-1, keepdims=True) if scores.shape[-1] > 1 else scores
