"""Some authors' posts, or a bounded sample of them.

A sample gives each author an allowance of text. One who has written more keeps stretches of
consecutive posts, picked by a hash from their whole history, so runs stay as a stream has them.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from byline.arrays import Flags, Hashes, Ints, offsets_of
from byline.hashing import pair_each
from byline.strings import Strings

MOST_EACH, MOST_IN_ALL, LEAST_EACH = 400_000, 100_000_000, 2_000  # bytes
_STRETCH = 50  # posts
OVERHEAD = 32  # bytes that a post costs beside its text


@dataclass(frozen=True)
class Sample:
    """Posts sorted by author, and then in stream order."""

    names: list[str]
    authors: Ints  # of each post, as a place in `names`
    ranks: Ints  # how many of its author's posts came before it, whether or not they were kept
    texts: Strings
    seeds: Hashes

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        """Of samples that share no author."""
        firsts = offsets_of(np.array([len(part.names) for part in parts]))
        return cls(
            [name for part in parts for name in part.names],
            np.concatenate([part.authors + at for part, at in zip(parts, firsts, strict=False)]),
            np.concatenate([part.ranks for part in parts]),
            Strings.join([part.texts for part in parts]),
            np.concatenate([part.seeds for part in parts]),
        )

    @property
    def sizes(self) -> Ints:
        return self.texts.lengths + OVERHEAD

    def take(self, posts: Ints) -> Self:
        columns = self.authors[posts], self.ranks[posts], self.texts[posts], self.seeds[posts]
        return type(self)(self.names, *columns)

    def of(self, chosen: Flags) -> Self:
        """The posts of the chosen authors, who are numbered afresh."""
        wanted = chosen[self.authors]
        part = self if wanted.all() else self.take(np.flatnonzero(wanted))
        names = [self.names[place] for place in np.flatnonzero(chosen)]
        return replace(part, names=names, authors=(chosen.cumsum() - 1)[part.authors])

    def bounded(self, budget: int = MOST_IN_ALL, written: Ints | None = None) -> Self:
        """Cut to `budget` bytes. `written` is each author's bytes, if some are already gone."""
        totals = np.bincount(self.authors, self.sizes, len(self.names)).astype(np.int64)
        allowance = _allowance(totals if written is None else written, budget)
        if totals.max(initial=0) <= allowance:
            return self
        lots = (self.ranks // _STRETCH).astype(np.uint64)
        pair_each(Strings.of(self.names).hashes()[self.authors], lots)
        order = np.lexsort((lots, self.authors))
        before = offsets_of(self.sizes[order])[:-1] - offsets_of(totals)[self.authors]
        return self.take(np.sort(order[before < allowance]))


def _allowance(written: Ints, budget: int) -> int:
    """The most for each author that keeps the whole within its bound."""
    rising = np.sort(written)
    even_shares = (budget - offsets_of(rising)[:-1]) // np.arange(len(rising), 0, -1)
    return int(
        np.clip(even_shares[even_shares < rising][:1].min(initial=MOST_EACH), LEAST_EACH, None)
    )
