"""The spectral method: let the labels name a division that the authors show by themselves.

Labels are spread along the main axes of the authors' wording. The guesses then settle, each author
being foretold from all the others, into a division. It is trusted as far as the labelled fall on
their own sides of it; else the labels alone count, with that division played down.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, orth
from scipy.sparse import diags_array
from scipy.special import expit, softmax

from byline.arrays import Floats
from byline.training.few.ridge import Ridge
from byline.training.few.usage import Usage, products, spread
from byline.training.shares import offsets_for
from byline.weak.base import Known

_AXES = 10
_ROUNDS, _SHARPNESS = 4, 4.0
_STRAYS = 0.06  # the share of authors whose class is taken to have nothing to do with their side
_DOUBT = 0.5  # log-odds against the division, before any label is seen
_DIVISION, _BESIDE_IT = 3.0, 0.3  # the weights of a trusted division, and of the labels alone


class Lesson(NamedTuple):
    """Weights, with a column for each class."""

    weights: Floats
    division: Floats | None = None  # the part of them that draws a division, if that matters


class Spectral:
    def __init__(self, usage: Usage) -> None:
        self.usage, self.ridge, self.places = usage, Ridge(usage), _places(usage)

    def teach(self, known: Known, shares: Floats | None) -> Lesson:
        ridge, labelled, answers = self.ridge, known.unlabelled == 0, balanced(known)

        def sides(means: Floats, sharpness: float) -> Floats:
            means = means if shares is None else means + offsets_for(means, shares)
            return np.asarray(softmax(sharpness * means / spread(means), axis=1))

        def targets(means: Floats, sharpness: float) -> Floats:
            guessed = np.where(labelled[:, None], known.labelled, sides(means, sharpness))
            return np.asarray(guessed - 1 / guessed.shape[1])

        def unit(coefficients: Floats) -> Floats:
            return coefficients / spread(ridge.kernel[~labelled] @ coefficients)

        # 1. Spread the labels along the axes.
        near = self.places[labelled]
        along = np.linalg.solve(near.T @ near + np.eye(near.shape[1]), near.T @ answers[labelled])
        first = targets(self.places @ along, 1)
        # 2. Let the guesses settle.
        means = ridge.foretold(first)
        for _ in range(_ROUNDS):
            means = ridge.foretold(targets(means, _SHARPNESS))
        division = unit(ridge.fit(targets(means, _SHARPNESS)))
        # 3. Weigh the division against the labels alone.
        trust = _trust(sides(means, _SHARPNESS - 1), known)
        alone = unit(ridge.fit_some(answers, labelled))
        overlap = np.mean((ridge.kernel @ alone) * (ridge.kernel @ division))
        otherwise = alone + (unit(ridge.fit(first)) - overlap * division) / 2
        trusted = trust * _DIVISION * division
        whole = trusted + trust * _BESIDE_IT * alone + (1 - trust) * otherwise
        return Lesson(ridge.weights(whole), ridge.weights(trusted) if trust > 0.5 else None)


def balanced(known: Known) -> Floats:
    """Targets in which each class weighs the same, however many labels it has."""
    sizes = known.labelled.sum(axis=0)
    targets = known.labelled / np.maximum(sizes, 1)
    balanced: Floats = targets - targets.mean(axis=1, keepdims=True)
    return balanced


def _trust(sides: Floats, known: Known) -> float:
    """The probability that classes follow the sides, rather than ignore them."""
    ratios = (1 - _STRAYS) * sides / (sides.mean(axis=0) + 1e-12) + _STRAYS
    return float(expit(np.vdot(known.labelled, np.log(ratios)) - _DOUBT))


def _places(usage: Usage) -> Floats:
    """Each author's place on the main axes of their TF-IDF rows, at unit length."""
    rows, authors = usage.counts.copy(), len(usage.authors)
    rarity = 1 + np.log((1 + authors) / (1 + np.bincount(rows.indices)))
    rows.data = np.log1p(rows.data) * rarity[rows.indices]
    likeness = products(diags_array((rows * rows).sum(axis=1) ** -0.5) @ rows)
    # Or the first axes would only tell how much an author has written.
    lengths = orth(np.vander(np.log(usage.totals), 3))
    likeness -= lengths @ (lengths.T @ likeness)
    likeness -= (likeness @ lengths) @ lengths.T
    norms = np.sqrt(np.maximum(likeness.diagonal(), 1e-6))
    wanted = max(authors - _AXES, 0), authors - 1
    strengths, axes = eigh(likeness / norms / norms[:, None], subset_by_index=wanted)
    places: Floats = axes * strengths
    places /= np.maximum(np.linalg.norm(places, axis=1, keepdims=True), 1e-12)
    return places
