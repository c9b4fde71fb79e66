"""Updates: what subscribers hear about an author."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np

from byline.arrays import Floats
from byline.state.bands import likeliest
from byline.state.layout import Attribute, Policy

Columns = list[list[Any]]


class Label(msgspec.Struct, gc=False):
    """The likeliest class and its probability. Below a minimum probability, `label` is None."""

    label: str | None
    probability: float


class Estimate(msgspec.Struct, gc=False):
    """The value of a number."""

    value: float


class Standing(msgspec.Struct, gc=False):
    """What an author's state says, which is what a lookup gives."""

    author: str
    labels: dict[str, Label | Estimate]
    evidence: int


class Update(Standing, gc=False):
    model: str
    post: str | None
    time: str | None


class _Heard(msgspec.Struct, gc=False):
    """A standing before its labels are read: msgspec cannot tell two structs apart by fields."""

    author: str
    labels: dict[str, dict[str, Any]]
    evidence: int

    def read_labels(self) -> dict[str, Label | Estimate]:
        labels: dict[str, Label | Estimate] = {}
        for name, fields in self.labels.items():
            form: Any = Estimate if "value" in fields else Label
            labels[name] = msgspec.convert(fields, form)
        return labels


class _HeardUpdate(_Heard, gc=False):
    model: str
    post: str | None
    time: str | None


encode = msgspec.json.Encoder().encode
encode_lines = msgspec.json.Encoder().encode_lines
_decode = msgspec.json.Decoder(_HeardUpdate).decode


def decode(value: bytes) -> Update:
    got = _decode(value)
    return Update(got.author, got.read_labels(), got.evidence, got.model, got.post, got.time)


def decode_standing(value: bytes) -> Standing:
    got = msgspec.json.decode(value, type=_Heard)
    return Standing(got.author, got.read_labels(), got.evidence)


def verdicts(attribute: Attribute, means: Floats, policy: Policy) -> Columns:
    """For rows of one attribute's means, its labels and their probabilities; or its values.

    Probabilities are rounded down to four places, so none seems past a threshold that it has
    not crossed, and none claims certainty. Values are rounded to a hundredth of their unit.

    >>> verdicts(Attribute("party", ("D", "R")), np.array([[-1.0], [0.1], [50]]), Policy(0.6))
    [['D', None, 'R'], [0.731, 0.5249, 0.9999]]
    >>> verdicts(Attribute("born", (), 1960, 10), np.array([[0.1432]]), Policy())
    [[1961.4]]
    """
    if not attribute.classes:
        places = 2 - math.floor(math.log10(attribute.unit))
        return [(attribute.centre + attribute.unit * means[:, 0]).round(places).tolist()]
    best, log_odds = likeliest(means)
    shown = np.where(log_odds >= policy.least_odds, best, -1)
    probabilities = np.minimum(np.floor(1 / (1 + np.exp(-log_odds)) * 1e4), 9999) / 1e4
    return [np.array([*attribute.classes, None], object)[shown].tolist(), probabilities.tolist()]


def by_attribute(attributes: Sequence[Attribute], means: Any) -> Iterator[tuple[Attribute, Any]]:
    """Each attribute with its own columns of `means`."""
    start = 0
    for attribute in attributes:
        yield attribute, means[..., start : start + attribute.scores]
        start += attribute.scores


def labels_of(
    attributes: Sequence[Attribute], means: Floats, policy: Policy
) -> list[dict[str, Label | Estimate]]:
    """Each row's labels, by attribute."""
    rows: list[dict[str, Label | Estimate]] = [{} for _ in range(len(means))]
    for attribute, own in by_attribute(attributes, means):
        form: Any = Label if attribute.classes else Estimate
        for row, label in zip(rows, map(form, *verdicts(attribute, own, policy)), strict=True):
            row[attribute.name] = label
    return rows


def evidence_of(counts: Floats) -> list[int]:
    """Counts for authors with evidence. A Morris counter can round a first n-gram down to 0."""
    whole: list[int] = np.maximum(counts.round(), 1).astype(np.int64).tolist()
    return whole
