"""How far an attribute's means are from the truth: by log loss, or for a number, squared error."""

import numpy as np
from scipy.special import expit, log_softmax

from byline.arrays import Floats
from byline.state.layout import Attribute


def targets_of(attribute: Attribute, truth: Floats) -> Floats:
    """What each score should say, given each class's place or each number."""
    if not attribute.classes:
        return (truth[:, None] - attribute.centre) / attribute.unit
    places = np.arange(len(attribute.classes))[-attribute.scores :]
    targets: Floats = (truth[:, None] == places).astype(float)
    return targets


def losses_of(attribute: Attribute, means: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Each row's loss, and its slope in each of the means."""
    if not attribute.classes:
        return (means - targets)[:, 0] ** 2 / 2, means - targets
    if attribute.scores == 1:
        return (np.logaddexp(0, means) - targets * means)[:, 0], expit(means) - targets
    logs = log_softmax(means, axis=1)
    return -np.einsum("ij,ij->i", targets, logs), np.exp(logs) - targets


def forecasts_of(attribute: Attribute, means: Floats) -> Floats:
    """For each row, the log of each class's probability; or the number, in one column."""
    if not attribute.classes:
        return attribute.centre + attribute.unit * means
    if attribute.scores == 1:
        return -np.logaddexp(0, means * [1, -1])
    logs: Floats = log_softmax(means, axis=1)
    return logs
