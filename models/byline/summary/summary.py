"""A summary: each label's share of the authors, with an interval."""

import math
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from byline.arrays import Floats
from byline.choices import Recipe, Weak
from byline.errors import BylineError
from byline.model import Fit, Model
from byline.state.coder import Coder
from byline.summary.census import Census, take_census
from byline.summary.mixture import unmix
from byline.updates import by_attribute

VERSION = 1
LEAST_AUTHORS = 20  # with evidence
CONFIDENCE, _STANDARD_ERRORS = 0.95, 1.96
_STEPS = 1000  # figures are given to a tenth of a point
_HEDGE = 10  # with so few labels, a model's log-odds are about half of what they could be
_SUREST = 25.0  # log-odds; past them, a likelihood would only lose precision


class Share(msgspec.Struct, frozen=True):
    """A class's corrected share, from 0 to 1, and the ends of its interval.

    `counted` is the uncorrected share: that of the authors for whom it is the likeliest class.
    """

    share: float
    low: float
    high: float
    counted: float


class Summary(msgspec.Struct, frozen=True, kw_only=True):
    """`shares` are by attribute and class, and are of the `authors` who have evidence."""

    version: int = VERSION
    model: str
    authors: int
    without_evidence: int
    confidence: float = CONFIDENCE
    shares: dict[str, dict[str, Share]]


def check_summable(model: Model) -> None:
    """Refuse a model whose probabilities do not tell its error rates."""
    if not any(attribute.classes for attribute in model.attributes):
        raise BylineError(
            f"{model.attributes[0].name} is a number, so it has no labels to give shares of; "
            "group its values into classes, and train on those"
        )
    if model.card.recipe is Recipe.PAPER:
        raise BylineError(
            "a summary needs calibrated probabilities, which the paper's recipe does not give; "
            "train with --recipe windows"
        )
    if model.card.policy.moving_mean:
        raise BylineError(
            "a summary needs calibrated probabilities, which a moving mean does not keep; "
            "give --moving-mean 0"
        )


def summarise(model: Model, coder: Coder, chunks: Iterable[Sequence[bytes | None]]) -> Summary:
    """Sum up the authors who have these states. A minimum probability plays no part."""
    check_summable(model)
    census = take_census(coder, chunks)
    if census.authors < LEAST_AUTHORS:
        raise BylineError(
            f"a summary needs {LEAST_AUTHORS} authors with evidence, so as to give none of them "
            f"away, but has {census.authors}; add the posts of more"
        )
    shares = {}
    columns = by_attribute(model.attributes, census.means)
    for fit, (attribute, means), counts in zip(
        model.card.fits, columns, census.counts, strict=True
    ):
        if attribute.classes:
            rows = zip(*_corrected(fit, means, census), counts / census.authors, strict=True)
            shares[attribute.name] = dict(zip(attribute.classes, map(_rounded, rows), strict=True))
    return Summary(
        model=model.name,
        authors=census.authors,
        without_evidence=census.without_evidence,
        shares=shares,
    )


def _corrected(fit: Fit, means: Floats, census: Census) -> tuple[Floats, Floats, Floats]:
    """Each class's share and interval. Of a class that was not learnt, nothing can be said."""
    labelled = np.array(fit.authors, float)
    learnt, reach = labelled > 0, np.ones(len(labelled))
    if not fit.informative or learnt.sum() < 2:
        shares = _likelihoods(_by_class(np.array([fit.prior_means])))[0]
        shares /= shares.sum()
    else:
        boldness = 1 + _HEDGE / labelled.sum() if fit.ceiling else 1
        logs = boldness * (_by_class(means) - _priors(fit, census.evidence))
        likelihoods = _likelihoods(logs[:, learnt])
        error = max(1 - fit.best_accuracy, 0)
        found, variances = unmix(likelihoods, census.evidence, labelled[learnt], error)
        variances += found * (1 - found) * (1 / len(means) - 1 / census.authors)  # if a sample
        shares = np.zeros(len(labelled))
        shares[learnt], reach[learnt] = found, _STANDARD_ERRORS * np.sqrt(variances)
    return shares, np.maximum(shares - reach, 0), np.minimum(shares + reach, 1)


def _priors(fit: Fit, evidence: Floats) -> Floats:
    """The part of each author's means that is the model's assumption, and not their words.

    It starts as b, and as evidence outweighs b it becomes the log of the classes' shares.
    """
    start = _by_class(np.array([fit.prior_means]))
    if fit.weak is not Weak.NONE:  # then b is itself the log of the shares that it assumes
        return start
    assumed = np.log(np.maximum(fit.shares or fit.authors, 1e-9))
    faded = evidence / np.maximum(fit.prior_weight + evidence, 1)
    priors: Floats = start + faded[:, None] * (assumed - start)
    return priors


def _by_class(scores: Floats) -> Floats:
    return scores * [0, 1] if scores.shape[1] == 1 else scores


def _likelihoods(logs: Floats) -> Floats:
    """With 1 for each row's likeliest class."""
    likelihoods: Floats = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -_SUREST))
    return likelihoods


def _rounded(figures: tuple[float, ...]) -> Share:
    share, low, high, counted = (_STEPS * float(each) for each in figures)
    steps = round(share), math.floor(low), math.ceil(high), round(counted)
    return Share(*(each / _STEPS for each in steps))
