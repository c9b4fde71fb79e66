"""One attribute to learn: who has which class, and who is held out when."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from byline.arrays import Flags, Ints
from byline.errors import BylineError
from byline.state.layout import Attribute

FOLDS = 4
UNLABELLED = -1


def attribute_of(name: str, labels: Mapping[str, str]) -> Attribute:
    classes = sorted(set(labels.values()))
    if len(classes) != 2:
        counts = Counter(labels.values()).most_common(6)
        found = ", ".join(f"{label} ({authors:,})" for label, authors in counts) or "none"
        more = f" and {len(classes) - len(counts):,} more" if len(classes) > len(counts) else ""
        raise BylineError(
            f"{name}: an attribute needs exactly two classes, but the labels have {found}{more}; "
            "leave a cell empty where neither class applies"
        )
    return Attribute(name, (classes[0], classes[1]))


@dataclass(frozen=True)
class Task:
    attribute: Attribute
    truth: Flags  # of each author: whether theirs is the second class
    folds: Ints  # of each author; UNLABELLED for one with no label for this attribute

    @classmethod
    def of(
        cls,
        attribute: Attribute,
        authors: Sequence[str],
        labels: Mapping[str, str],
        groups: Mapping[str, str],
    ) -> Self:
        """Deal each class's groups to the folds in turn. An author with no group is their own."""
        folds = np.full(len(authors), UNLABELLED)
        dealt: dict[tuple[str | None, str], int] = {}
        order = np.random.default_rng(0).permutation(len(authors)).tolist()
        for label in attribute.classes:
            members = [place for place in order if labels.get(authors[place]) == label]
            for place in members:
                author = authors[place]
                group = (groups[author], "") if author in groups else (None, author)
                folds[place] = dealt.setdefault(group, len(dealt) % FOLDS)
            if len(set(folds[members])) < 2:
                raise BylineError(
                    f"{attribute.name}: class {label} has {len(members)} of its authors among the "
                    f"posts, and needs at least two{' in different groups' if groups else ''}; "
                    "label more"
                )
        truth = np.array([labels.get(author) == attribute.classes[1] for author in authors])
        return cls(attribute, truth, folds)

    @property
    def labelled(self) -> Flags:
        flags: Flags = self.folds != UNLABELLED
        return flags
