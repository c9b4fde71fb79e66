"""Evidence: what is left of posts once they are weighed. It holds numbers, never their text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from byline.arrays import Ints
from byline.state.fold import Scores
from byline.state.layout import Prior
from byline.strings import Strings


@dataclass(frozen=True)
class Evidence:
    """A row for each post, with the name and prior of the model that weighed them."""

    model: str
    prior: Prior
    authors: Strings
    ids: Strings
    times: Strings
    scores: Scores

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Put evidence from one model end to end."""
        if len(parts) == 1:
            return parts[0]
        return replace(
            parts[0],
            authors=Strings.join([part.authors for part in parts]),
            ids=Strings.join([part.ids for part in parts]),
            times=Strings.join([part.times for part in parts]),
            scores=Scores.join([part.scores for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.authors)

    def __getitem__(self, rows: Ints) -> Self:
        return replace(
            self,
            authors=self.authors[rows],
            ids=self.ids[rows],
            times=self.times[rows],
            scores=self.scores.take(rows),
        )
