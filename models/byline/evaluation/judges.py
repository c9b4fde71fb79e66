"""Whom to keep out of a fit, so that they can judge it against the model in use."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from byline.choices import Kind
from byline.model import Model, met_among
from byline.strings import Strings
from byline.training.plan import Plan
from byline.training.task import LEAST_FOR_A_NUMBER
from byline.truth import Truth

LEAST_LABELLED = 50  # authors, before any can be spared
LEAST_JUDGES, _MOST_JUDGES, _ONE_IN = 10, 200, 5
_LEAST_LEFT = {Kind.CLASSES: 2, Kind.NUMBER: LEAST_FOR_A_NUMBER}  # groups, for it to be learnt


class Panel(NamedTuple):
    held_out: set[str]
    judges: set[str]  # those of them whom the holder has not met, nor any of their groups


def by_lot(names: list[str]) -> list[str]:
    """In an order that is as good as random, and that any two names always keep."""
    return [names[place] for place in np.argsort(Strings.of(names).hashes()).tolist()]


def panel_among(authors: list[str], truth: Truth, plan: Plan, holder: Model | None) -> Panel:
    """A fifth of an attribute's labelled authors, by lot, so last time's can serve again.

    Where too few are new to the holder, others are held out to judge the next model.
    """
    members = defaultdict[str, set[str]](set)
    for author in authors:
        members[plan.groups.get(author, author)].add(author)
    met = met_among(authors, np.append(holder.trained_on, holder.also_read)) if holder else set()
    tainted = {group for group in members if members[group] & met}
    lots = by_lot(sorted(members))
    untainted = [group for group in lots if group not in tainted]
    spare, chosen = _Spare(members, truth, plan.kinds_of(truth)), set[str]()

    def fill(labelled: set[str], candidates: list[str]) -> int:
        """A group may overfill the panel only while that is too small to judge."""
        room = min(len(labelled) // _ONE_IN, _MOST_JUDGES)
        seated = sum(len(members[group] & labelled) for group in chosen)
        for group in candidates:
            size = 0 if group in chosen else len(members[group] & labelled)
            if size and (seated + size <= room or seated < LEAST_JUDGES) and spare.take(group):
                chosen.add(group)
                seated += size
        return seated

    def members_of(groups: set[str]) -> set[str]:
        return {author for group in groups for author in members[group]}

    for labels in truth.values():
        labelled = labels.keys() & authors
        if len(labelled) >= LEAST_LABELLED and fill(labelled, untainted) < LEAST_JUDGES:
            fill(labelled, lots)
    return Panel(members_of(chosen), members_of(chosen - tainted))


class _Spare:
    """How many groups each class of each attribute can give up: half, if enough are left."""

    def __init__(
        self, members: Mapping[str, set[str]], truth: Truth, kinds: Mapping[str, Kind]
    ) -> None:
        self._classes = {
            group: {
                (name, labels[author] if kinds[name] is Kind.CLASSES else "")
                for name, labels in truth.items()
                for author in filter(labels.__contains__, authors)
            }
            for group, authors in members.items()
        }
        sizes = Counter(each for classes in self._classes.values() for each in classes)
        self._spare = {key: min(n // 2, n - _LEAST_LEFT[kinds[key[0]]]) for key, n in sizes.items()}

    def take(self, group: str) -> bool:
        if is_spare := all(self._spare[each] > 0 for each in self._classes[group]):
            for each in self._classes[group]:
                self._spare[each] -= 1
        return is_spare
