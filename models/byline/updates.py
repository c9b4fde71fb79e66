"""Updates: what subscribers hear about an author."""

from collections.abc import Sequence

import msgspec
import numpy as np

from byline.arrays import Floats
from byline.state.layout import Attribute


class Label(msgspec.Struct, gc=False):
    label: str
    probability: float


class Standing(msgspec.Struct, gc=False):
    """What an author's state says, which is what a lookup gives."""

    author: str
    labels: dict[str, Label]
    evidence: int


class Update(Standing, gc=False):
    model: str
    post: str | None
    time: str | None


encode = msgspec.json.Encoder().encode
encode_lines = msgspec.json.Encoder().encode_lines
decode = msgspec.json.Decoder(Update).decode


def probability_of(log_odds: Floats) -> Floats:
    """The probability of the likelier class."""
    odds_against: Floats = np.exp(-np.abs(log_odds))
    return 1 / (1 + odds_against)


def verdicts(attribute: Attribute, log_odds: Floats) -> tuple[list[str], list[float]]:
    """Each row's label and its probability.

    Probabilities are rounded down to four places, so none seems past a threshold that it has
    not crossed, and none claims certainty.

    >>> verdicts(Attribute("party", ("D", "R")), np.array([-1.0, 50.0]))
    (['D', 'R'], [0.731, 0.9999])
    """
    labels = np.array(attribute.classes, object)[(log_odds > 0).astype(int)]
    probabilities = np.minimum(np.floor(probability_of(log_odds) * 1e4), 9999) / 1e4
    return labels.tolist(), probabilities.tolist()


def labels_of(attributes: Sequence[Attribute], means: Floats) -> list[dict[str, Label]]:
    """Each row's labels, by attribute."""
    rows: list[dict[str, Label]] = [{} for _ in range(len(means))]
    for attribute, log_odds in zip(attributes, means.T, strict=True):
        for row, label in zip(rows, map(Label, *verdicts(attribute, log_odds)), strict=True):
            row[attribute.name] = label
    return rows


def evidence_of(counts: Floats) -> list[int]:
    """Counts for authors with evidence. A Morris counter can round a first n-gram down to 0."""
    whole: list[int] = np.maximum(counts.round(), 1).astype(np.int64).tolist()
    return whole
