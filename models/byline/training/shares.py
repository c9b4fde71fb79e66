"""Each class's share of all authors, which a few labels cannot show but a user may know."""

from collections.abc import Mapping

import numpy as np

from byline.arrays import Floats, Ints
from byline.errors import BylineError
from byline.state.layout import Attribute
from byline.truth import essence

_ROUNDING = 0.02  # by which shares that are all given may miss a total of 1
_SWEEPS = 8
_ABSENT = 0.001  # the share of a class that a layout has, and no labelled author


def check_shares(name: str, given: Mapping[str, float]) -> None:
    for label, share in given.items():
        if not 0 < share < 1:
            raise BylineError(f"{name}: the share of {label} must be between 0 and 1, not {share}")
    if sum(given.values()) > 1 + _ROUNDING:
        raise BylineError(f"{name}: the shares add up to {sum(given.values()):g}, which is over 1")


def shares_of(attribute: Attribute, given: Mapping[str, float]) -> Floats:
    """Classes that are not given divide the rest evenly.

    >>> shares_of(Attribute("pet", ("cat", "dog", "rat")), {"Dog": 0.5}).tolist()
    [0.25, 0.5, 0.25]
    """
    places = {essence(label): place for place, label in enumerate(attribute.classes)}
    shares = np.zeros(len(places))
    for label, share in given.items():
        if essence(label) not in places:
            raise BylineError(f"a share is given for {label}, which is no class of {attribute}")
        shares[places[essence(label)]] = share
    rest, others = 1 - shares.sum(), shares == 0
    if rest < 1e-9 if others.any() else abs(rest) > _ROUNDING:
        raise BylineError(f"{attribute}: the shares must add up to 1, with some for every class")
    shares[others] = rest / max(others.sum(), 1)
    return shares / float(shares.sum())


def shares_shown(sizes: Ints) -> Floats:
    """The most even shares that would give labels this lopsided, within two standard errors.

    >>> [shares_shown(np.array(each)).round(2).tolist() for each in ([8, 2], [80, 20])]
    [[0.5, 0.5], [0.7, 0.3]]
    """
    even, total = 1 / np.count_nonzero(sizes), int(sizes.sum())
    excess, chance = sizes[sizes > 0] / total - even, 2 * np.sqrt(even * (1 - even) / total)
    shares = np.full(len(sizes), _ABSENT)
    shares[sizes > 0] = even + excess * (1 - chance / max(np.abs(excess).max(), chance))
    return shares


def offsets_for(means: Floats, shares: Floats) -> Floats:
    """What to add to each class's column, for it to be the highest in its share of the rows.

    >>> offsets_for(np.array([[0, 1.0], [0, 2], [0, 3], [0, 4]]), np.array([0.5, 0.5])).tolist()
    [2.5, 0.0]
    """
    offsets = np.zeros(len(shares))
    for place in [0] if len(shares) == 2 else [*range(len(shares))] * _SWEEPS:
        lead = means[:, place] - np.delete(means + offsets, place, 1).max(axis=1)
        offsets[place] = -np.quantile(lead, 1 - shares[place])
    return offsets


def as_scores(classes: Floats) -> Floats:
    """From a column for each class to an attribute's scores."""
    return np.diff(classes) if classes.shape[-1] == 2 else classes - classes.mean(-1, keepdims=True)


def as_classes(scores: Floats) -> Floats:
    return scores * [-0.5, 0.5] if scores.shape[-1] == 1 else scores
