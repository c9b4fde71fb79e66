"""The shares of classes that make some authors' evidence likeliest, and how far off they may be.

A calibrated probability with its prior divided out is a likelihood, and so holds the model's error
rates at every amount of evidence: Saerens et al. (2002), "Adjusting the Outputs of a Classifier to
New a Priori Probabilities".

One mixture of all authors would listen most to those who write most, who may be of other classes
than the rest. So each *stratum* of evidence has shares of its own, drawn towards the pooled ones.
"""

from typing import NamedTuple

import numpy as np

from byline.arrays import Floats

_EDGES = 16, 64, 256, 1024  # n-grams, between strata
_IMAGINED = 0.5  # authors of each class, by Jeffreys's prior
_PULL = 4.0  # authors' worth of belief that a stratum is like the rest
_MOST_TRUSTED = 1500  # labelled authors; with more, the calibration's form limits it, not chance
_STEPS, _SETTLED = 200, 1e-8


class Mixture(NamedTuple):
    shares: Floats
    variances: Floats  # of each, about its true share of these very authors


def unmix(likelihoods: Floats, evidence: Floats, labelled: Floats, error: float) -> Mixture:
    """`likelihoods` has a row for each author, and `labelled` each class's training authors.

    `error` is the share of held-out authors who were labelled wrongly, given the best length.
    """
    authors, classes = likelihoods.shape
    labelled = labelled * min(_MOST_TRUSTED / labelled.sum(), 1)
    pooled = likeliest_shares(likelihoods, np.full(classes, _IMAGINED))
    places = np.searchsorted(_EDGES, evidence, "right")
    strata = [likelihoods[places == place] for place in np.unique(places)]
    sizes = np.array([len(each) for each in strata])
    pulls = _PULL * (1 / sizes + 1 / labelled.sum())  # however large, it is not trusted blindly
    totals = [
        _beliefs(each, likeliest_shares(each, pull * len(each) * pooled)).sum(axis=0)
        for each, pull in zip(strata, pulls, strict=True)
    ]
    variances = _variances(strata, pulls, pooled, labelled)
    variances += _strays(pooled, labelled, authors, error)
    return Mixture(np.sum(totals, axis=0) / authors, variances)


def likeliest_shares(likelihoods: Floats, imagined: Floats) -> Floats:
    """By Newton's method, as if each class also had so many authors for certain.

    >>> likeliest_shares(np.array([[0.8, 0.2]] * 68 + [[0.2, 0.8]] * 32), np.full(2, 1e-6)).round(3)
    array([0.8, 0.2])
    """
    shares, total = np.full(len(imagined), 1 / len(imagined)), len(likelihoods) + imagined.sum()
    for _ in range(_STEPS):
        beliefs = _beliefs(likelihoods, shares)
        excess = beliefs.sum(axis=0) + imagined - total * shares
        growth = np.linalg.solve(beliefs.T @ beliefs + np.diag(imagined), excess)
        shares = shares * (1 + growth / max(-growth.min() / 0.8, 1))  # none may reach 0
        shares /= shares.sum()
        if excess @ growth < _SETTLED:
            break
    return shares


def _beliefs(likelihoods: Floats, shares: Floats) -> Floats:
    """Each author's probabilities, among authors with these shares."""
    beliefs: Floats = likelihoods * shares / (likelihoods @ shares)[:, None]
    return beliefs


def _variances(strata: list[Floats], pulls: Floats, shares: Floats, labelled: Floats) -> Floats:
    """By the delta method, about the pooled shares.

    They come from *chance* in what these authors wrote, *doubt* of error rates that only so many
    labelled authors showed, and *uneven* shares in strata that say too little to be heard.
    """
    classes, authors = len(shares), sum(map(len, strata))
    weights, identity = np.array([len(each) for each in strata]) / authors, np.eye(classes)
    slopes = [each / (each @ shares)[:, None] for each in strata]
    information = np.array([each.T @ each / len(each) for each in slopes])

    # A share that is pressed against 0 cannot stray as far as the information alone would let it.
    effective = 1 / (1 / authors + 1 / labelled.sum())
    pressure = 2 * effective * (_IMAGINED / (authors * shares)) ** 2
    whole = np.linalg.inv(np.tensordot(weights, information, 1) + np.diag(pressure))
    own = np.linalg.inv(information + pulls[:, None, None] * np.diag(1 / shares))
    rest = (identity - np.tensordot(weights, own @ information, 1)) @ whole
    centring = identity - shares[:, None]
    responses = centring @ (own + rest)  # of the result, to each stratum's mean slopes

    chance, doubt, uneven = np.zeros((3, classes))
    scatter = (np.diag(shares) - np.outer(shares, shares)) / (_PULL + 1)
    for slope, response, known, weight in zip(slopes, responses, information, weights, strict=True):
        effects, beliefs = slope @ response.T, slope / slope.sum(axis=0)
        within = np.maximum(beliefs.T @ effects**2 - (beliefs.T @ effects) ** 2, 0)
        chance += weight * shares @ within / authors
        doubt += weight * np.sqrt(shares**2 / labelled @ within)  # all strata had the same teachers
        unheard = weight * (identity - response @ known)
        uneven += np.diag(unheard @ scatter @ unheard.T)
    variances: Floats = chance + doubt**2 + uneven + (centring @ rest) ** 2 @ pressure / effective
    return variances


def _strays(shares: Floats, labelled: Floats, authors: int, error: float) -> Floats:
    """The variance from authors who write like another class, and so are sure but wrong.

    Even if no held-out author did, one in so many others may.
    """
    rate = error + 1 / (labelled + 1)
    leaving = shares**2 * rate / (labelled + 1) + shares * error / authors
    variances: Floats = leaving + (leaving.sum() - leaving) / (len(shares) - 1) ** 2
    return variances
