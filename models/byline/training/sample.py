"""The posts of labelled authors, or a bounded sample of them.

A sample gives each author an allowance of text. One who has written more keeps stretches of
consecutive posts, picked by a hash from their whole history, so runs stay as a stream has them.
The allowance only falls as posts arrive, so the sample does not depend on when it is trimmed.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from byline.arrays import Flags, Hashes, Ints, offsets_of
from byline.errors import BylineError
from byline.evaluation.runs import ranks
from byline.hashing import pair_each
from byline.posts.batch import Batch
from byline.strings import Strings

MOST_EACH, MOST_IN_ALL, LEAST_EACH = 400_000, 100_000_000, 2_000  # bytes
_STRETCH = 50  # posts
_OVERHEAD = 32  # bytes that a post costs beside its text
_TRIM_EVERY = 32_000_000  # bytes


@dataclass(frozen=True)
class Sample:
    """Posts sorted by author, and then in stream order."""

    names: list[str]
    authors: Ints  # of each post, as a place in `names`
    ranks: Ints  # how many of its author's posts came before it, whether or not they were kept
    texts: Strings
    seeds: Hashes

    @staticmethod
    def gather(batches: Iterable[Batch], labelled: Collection[str], bounded: bool) -> "Sample":
        gatherer = _Gatherer(sorted(labelled), bounded)
        for posts in batches:
            gatherer.add(posts)
        sample = gatherer.settle()
        if not len(sample.authors):
            raise BylineError(
                f"none of the {len(labelled):,} labelled authors wrote any of the posts; "
                "check that both name authors in the same way"
            )
        return sample.of(np.bincount(sample.authors, minlength=len(labelled)) > 0)

    @property
    def sizes(self) -> Ints:
        return self.texts.lengths + _OVERHEAD

    def take(self, posts: Ints) -> Self:
        columns = self.authors[posts], self.ranks[posts], self.texts[posts], self.seeds[posts]
        return type(self)(self.names, *columns)

    def of(self, chosen: Flags) -> Self:
        """The posts of the chosen authors, who are numbered afresh."""
        wanted = chosen[self.authors]
        part = self if wanted.all() else self.take(np.flatnonzero(wanted))
        names = [self.names[place] for place in np.flatnonzero(chosen)]
        return replace(part, names=names, authors=(chosen.cumsum() - 1)[part.authors])

    def bounded(self, written: Ints | None = None) -> Self:
        """Cut to the allowance. `written` is each author's bytes, if some are already gone."""
        totals = np.bincount(self.authors, self.sizes, len(self.names)).astype(np.int64)
        allowance = _allowance(totals if written is None else written)
        if totals.max() <= allowance:
            return self
        lots = (self.ranks // _STRETCH).astype(np.uint64)
        pair_each(Strings.of(self.names).hashes()[self.authors], lots)
        order = np.lexsort((lots, self.authors))
        before = offsets_of(self.sizes[order])[:-1] - offsets_of(totals)[self.authors]
        return self.take(np.sort(order[before < allowance]))


def _allowance(written: Ints) -> int:
    """The most for each author that keeps the whole within its bound."""
    rising = np.sort(written)
    even_shares = (MOST_IN_ALL - offsets_of(rising)[:-1]) // np.arange(len(rising), 0, -1)
    return int(
        np.clip(even_shares[even_shares < rising][:1].min(initial=MOST_EACH), LEAST_EACH, None)
    )


class _Gatherer:
    def __init__(self, names: list[str], bounded: bool) -> None:
        self._bounded, self._places = bounded, {name: at for at, name in enumerate(names)}
        self._posted, self._written = np.zeros((2, len(names)), np.int64)
        nothing = np.empty(0, np.int64)
        self._held = Sample(names, nothing, nothing, Strings.of([]), nothing.astype(np.uint64))
        self._fresh: list[tuple[Ints, Strings, Hashes]] = []
        self._unsettled = 0

    def add(self, posts: Batch) -> None:
        names, which = posts.authors.distinct()
        places = np.array([self._places.get(name, -1) for name in names.decoded()], np.int64)[which]
        if len(rows := np.flatnonzero(places >= 0)):
            self._fresh.append((places[rows], texts := posts.texts[rows], posts.seeds[rows]))
            self._unsettled += len(texts.data) + _OVERHEAD * len(rows)
        if self._bounded and self._unsettled > _TRIM_EVERY:
            self.settle()

    def settle(self) -> Sample:
        """Merge the fresh posts with those that are held, and trim them."""
        if not self._fresh:
            return self._held
        held, (places, texts, seeds) = self._held, zip(*self._fresh, strict=True)
        self._fresh, self._unsettled = [], 0
        fresh = np.concatenate(places)
        rank, order = self._posted[fresh], np.argsort(fresh, kind="stable")
        rank[order] += ranks(fresh[order])
        merged = Sample(
            held.names,
            np.concatenate([held.authors, fresh]),
            np.concatenate([held.ranks, rank]),
            Strings.join([held.texts, *texts]),
            np.concatenate([held.seeds, *seeds]),
        )
        np.add.at(self._posted, fresh, 1)
        np.add.at(self._written, fresh, merged.sizes[len(held.authors) :])
        del held, texts
        self._held = merged = merged.take(np.argsort(merged.authors, kind="stable"))
        if self._bounded:
            self._held = merged.bounded(self._written)
        return self._held
