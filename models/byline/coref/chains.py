"""Chains of mentions, and how well they match the key. Each mention has its chain's number."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from byline.arrays import Floats, Ints
from byline.coref.features import pairs_of


class Scores(NamedTuple):
    """Recall, precision and F by MUC (Vilain et al. 1995) and B³ (Bagga and Baldwin 1998), in %."""

    muc_r: float
    muc_p: float
    muc_f: float
    b3_r: float
    b3_p: float
    b3_f: float


def link(mentions: int, odds: Floats) -> Ints:
    """Join each mention to its best earlier one, the nearest on a tie, if their log-odds are > 0.

    >>> link(4, np.array([-1.0, 2.0, 2.0, 3.0, 1.0, 0.0])).tolist()
    [0, 1, 1, 0]
    """
    square, chains = np.zeros((mentions, mentions)), np.arange(mentions)
    square[pairs_of(mentions)] = odds
    best = mentions - 1 - square[:, ::-1].argmax(axis=1)
    for mention in np.flatnonzero(square.max(axis=1) > 0):
        chains[mention] = chains[best[mention]]
    return chains


def score(keys: Sequence[Ints], responses: Sequence[Ints]) -> Scores:
    """Over some documents, with numerators and denominators summed before they are divided."""
    key, response = _joined(keys), _joined(responses)
    shared = _chain_sizes(key * len(key) + response)
    links = len(key) - len(np.unique(key * len(key) + response))  # that both have
    muc = [links / max(len(key) - len(np.unique(each)), 1) for each in (key, response)]
    b3 = [float(np.mean(shared / _chain_sizes(each))) for each in (key, response)]
    return Scores(*_with_f(*muc), *_with_f(*b3))


def numbered(names: Sequence[str] | Ints) -> Ints:
    """Chains from 0 up, of the mentions that have equal names."""
    chains: Ints = np.unique_inverse(names).inverse_indices
    return chains


def _joined(documents: Sequence[Ints]) -> Ints:
    """As one document, in which no chain runs from one into the next."""
    starts = np.cumsum([0, *map(len, documents[:-1])])
    return np.concatenate([numbered(each) + at for each, at in zip(documents, starts, strict=True)])


def _chain_sizes(chains: Ints) -> Ints:
    """For each mention, the size of its chain."""
    found = np.unique_all(chains)
    return found.counts[found.inverse_indices]


def _with_f(recall: float, precision: float) -> tuple[float, float, float]:
    return 100 * recall, 100 * precision, 200 * recall * precision / (recall + precision or 1)
