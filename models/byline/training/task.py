"""One attribute to learn: what is true of each author, and who is held out when."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from byline.arrays import Flags, Floats, Ints
from byline.choices import Kind, Weak
from byline.errors import BylineError
from byline.evaluation.losses import targets_of
from byline.state.layout import Attribute
from byline.training.kinds import numbers_of
from byline.truth import essence

FOLDS = 4
FEW = 50  # labelled authors; below so many, probabilities have a ceiling
UNLABELLED = -1
LEAST_FOR_A_NUMBER = 4  # authors


@dataclass(frozen=True)
class Task:
    attribute: Attribute
    truth: Floats  # of each author: their class's place, or their number; NaN if unlabelled
    groups: Ints  # of each author: those of one group are held out together
    left_out: list[str]  # classes with too few authors, or that a fixed layout lacks
    weak: Weak = Weak.NONE
    shares: Floats | None = None  # of each class among all authors, if that is known

    @classmethod
    def of(
        cls,
        name: str,
        kind: Kind,
        authors: Sequence[str],
        labels: Mapping[str, str],
        groups: Mapping[str, str],
        weak: Weak = Weak.NONE,
        fixed: Attribute | None = None,
    ) -> Self:
        """An author with no group is their own. `fixed` is the attribute, if it is settled."""
        numbered: dict[Hashable, int] = {}
        keys = (groups.get(author) or (author,) for author in authors)
        group = np.array([numbered.setdefault(key, len(numbered)) for key in keys])
        found = {
            (labels[a], g) for a, g in zip(authors, group.tolist(), strict=True) if a in labels
        }
        holder = "groups of authors" if groups else "authors"
        if kind is Kind.NUMBER:
            numbers = numbers_of(name, labels)
            truth = np.array([numbers.get(author, math.nan) for author in authors])
            number = _number(name, truth, len({g for _, g in found}), holder)
            return cls(fixed or number, truth, group, [])
        holders = Counter(label for label, _ in found)
        attribute = _classes(name, holders, holder, weak, fixed)
        places = {essence(label): place for place, label in enumerate(attribute.classes)}
        place_of = {label: places[key] for label in holders if (key := essence(label)) in places}
        truth = np.array([place_of.get(labels.get(author, ""), math.nan) for author in authors])
        return cls(attribute, truth, group, sorted(holders.keys() - place_of), weak)

    @cached_property
    def labelled(self) -> Flags:
        flags: Flags = ~np.isnan(self.truth)
        return flags

    @property
    def _taught(self) -> Floats:
        return self.truth if self.attribute.classes else self.truth.clip(*fences(self.truth))

    @cached_property
    def targets(self) -> Floats:
        """A row for each author, of zeros for one who is unlabelled."""
        return np.nan_to_num(targets_of(self.attribute, self._taught))

    @property
    def sizes(self) -> Ints:
        """The authors of each class; for a number, all of them."""
        truth, classes = self.truth[self.labelled], len(self.attribute.classes)
        return np.bincount(truth.astype(int), None, classes) if classes else np.array([len(truth)])

    @property
    def baseline(self) -> float:
        if not self.attribute.classes:
            return float(np.nanmean(self._taught))
        return float((self.sizes if self.shares is None else self.shares).argmax())

    @property
    def ceiling(self) -> float | None:
        """By Laplace's rule, the most that a few labels could show, were all of them foretold."""
        labels = len(np.unique(self.groups[self.labelled]))
        return (labels + 1) / (labels + 2) if self.attribute.classes and labels < FEW else None

    @cached_property
    def folds(self) -> Ints:
        return self.deal(FOLDS)

    def deal(self, count: int) -> Ints:
        """Give each author a fold: groups go round in turn, rarest class or lowest number first."""
        authors = np.random.default_rng(0).permutation(np.flatnonzero(self.labelled))
        truth = self.truth[authors]
        rarity = self.sizes[truth.astype(int)] if self.attribute.classes else truth
        authors, folds = authors[np.lexsort((truth, rarity))], np.full(len(self.truth), UNLABELLED)
        dealt: dict[int, int] = {}
        groups = self.groups[authors].tolist()
        folds[authors] = [dealt.setdefault(group, len(dealt) % count) for group in groups]
        return folds


def _classes(
    name: str, holders: Counter[str], holder: str, weak: Weak, fixed: Attribute | None
) -> Attribute:
    """A class with one holder cannot be checked, so it counts only where every label is needed."""
    is_scarce = weak is not Weak.NONE and holders.total() < FEW
    least, needed = (1, "an author") if is_scarce else (2, f"two {holder}")
    classes = tuple(sorted(label for label, count in holders.items() if count >= least))
    attribute = fixed or Attribute(name, classes)
    if len({*map(essence, classes)} & {*map(essence, attribute.classes)}) < 2:
        commonest = sorted(holders.items(), key=lambda each: (-each[1], each[0]))[:5]
        found = ", ".join(f"{label} has {count:,}" for label, count in commonest)
        more = f", as have {len(holders) - 5:,} more" if len(holders) > 5 else ""
        raise BylineError(
            f"{fixed or name}: at least two classes need {needed} each among the posts, "
            f"but {found or 'none has any'}{more}; label more"
        )
    return attribute


def fences(numbers: Floats) -> tuple[float, float]:
    """The least and the most that a number is learnt as, so that a slip cannot swamp the rest.

    They are as far out as five standard deviations of a normal curve.

    >>> fences(np.array([61.0, 1950, 1960, 1970, np.nan, 19610]))
    (1920.0, 2000.0)
    """
    low = float(np.nanquantile(numbers, 0.1, method="higher"))
    high = float(np.nanquantile(numbers, 0.9, method="lower"))
    reach = 1.5 * (high - low) or math.inf
    return low - reach, high + reach


def _number(name: str, truth: Floats, holders: int, holder: str) -> Attribute:
    """Centre and unit are round, so that more labels seldom change the layout."""
    if holders < LEAST_FOR_A_NUMBER:
        raise BylineError(
            f"{name}: a number needs {LEAST_FOR_A_NUMBER} {holder} among the posts, "
            f"but has {holders}; label more"
        )
    truth = truth.clip(*fences(truth))
    if not (spread := float(np.nanstd(truth))) > 1e-12 * max(np.nanmax(np.abs(truth)), 1e-18):
        raise BylineError(f"{name}: the authors among the posts all have one value; label more")
    power = math.floor(math.log10(spread))
    units = (float(f"{digits}e{power}") for digits in (1, 2, 5, 10))
    unit = min(units, key=lambda each: abs(math.log(each / spread)))
    return Attribute(name, (), round(unit * round(float(np.nanmean(truth)) / unit), -power), unit)
