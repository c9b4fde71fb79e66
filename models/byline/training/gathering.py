"""Gathering a sample from a stream of posts, in bounded memory."""

from collections.abc import Callable, Collection, Iterable

import numpy as np

from byline.arrays import Flags, Hashes, Ints
from byline.errors import BylineError
from byline.evaluation.runs import ranks
from byline.posts.batch import Batch
from byline.strings import Strings
from byline.training.sample import MOST_IN_ALL, OVERHEAD, Sample

MOST_UNLABELLED, UNLABELLED_TEXT = 10_000, 40_000_000  # authors, and bytes
_TRIM_EVERY = 48_000_000  # bytes


class NoneMetError(BylineError):
    """No labelled author is among the posts."""


def gather(
    batches: Iterable[Batch],
    labelled: Collection[str],
    bounded: bool = True,
    wants_others: Callable[[Collection[str]], bool] = lambda met: False,
) -> Sample:
    """The posts of labelled authors, and of the others who write most.

    The others are dropped as soon as `wants_others` says so, given the labelled met so far.
    """
    ours, met = _Gatherer(MOST_IN_ALL if bounded else None), set[str]()
    others = _Gatherer(UNLABELLED_TEXT, MOST_UNLABELLED) if wants_others(met) else None
    for posts in batches:
        distinct, which = posts.authors.distinct()
        names = distinct.decoded()
        is_labelled = np.array([name in labelled for name in names], bool)
        ours.add(posts, names, which, is_labelled)
        if others:
            others.add(posts, names, which, ~is_labelled)
            met.update(filter(labelled.__contains__, names))
            others = others if wants_others(met) else None
    sample = ours.settle()
    if labelled and not sample.names:
        raise NoneMetError(
            f"none of the {len(labelled):,} labelled authors wrote any of the posts; "
            "check that both name authors in the same way, and that no spreadsheet changed an id"
        )
    return Sample.join([sample, others.settle()]) if others else sample


class _Gatherer:
    """Trims after every so many bytes, wherever batches end, so one stream gives one sample."""

    def __init__(self, budget: int | None, most_authors: int | None = None) -> None:
        self._budget, self._most_authors = budget, most_authors
        self._posted = self._written = nothing = np.empty(0, np.int64)
        self._held = Sample([], nothing, nothing, Strings.of([]), nothing.astype(np.uint64))
        self._fresh: list[tuple[Ints, Strings, Hashes]] = []
        self._places: dict[str, int] = {}
        self._unsettled = 0

    def add(self, posts: Batch, names: list[str], which: Ints, wanted: Flags) -> None:
        """Take the posts whose authors are wanted. `which` has their places among `names`."""
        rows = np.flatnonzero(wanted[which])
        while len(rows):
            filled = self._unsettled + (posts.texts.lengths[rows] + OVERHEAD).cumsum()
            count = int(np.searchsorted(filled, _TRIM_EVERY)) + 1 if self._budget else len(rows)
            now, rows = rows[:count], rows[count:]
            present, local = np.unique(which[now], return_inverse=True)
            known = self._places
            places = [known.setdefault(names[at], len(known)) for at in present.tolist()]
            self._fresh.append((np.array(places)[local], posts.texts[now], posts.seeds[now]))
            self._unsettled = int(filled[len(now) - 1])
            if self._budget and self._unsettled >= _TRIM_EVERY:
                self.settle()

    def settle(self) -> Sample:
        """Merge the fresh posts with those that are held, and trim them."""
        if self._fresh:
            self._merge()
            self._keep_busiest()
            if self._budget:
                self._held = self._held.bounded(self._budget, self._written)
        return self._held

    def _merge(self) -> None:
        held, (places, texts, seeds) = self._held, zip(*self._fresh, strict=True)
        self._fresh, self._unsettled = [], 0
        fresh, newcomers = np.concatenate(places), (0, len(self._places) - len(held.names))
        self._posted = np.pad(self._posted, newcomers)
        self._written = np.pad(self._written, newcomers)
        rank, order = self._posted[fresh], np.argsort(fresh, kind="stable")
        rank[order] += ranks(fresh[order])
        self._held = Sample(
            list(self._places),
            np.concatenate([held.authors, fresh]),
            np.concatenate([held.ranks, rank]),
            Strings.join([held.texts, *texts]),
            np.concatenate([held.seeds, *seeds]),
        )
        np.add.at(self._posted, fresh, 1)
        np.add.at(self._written, fresh, self._held.sizes[len(held.authors) :])

    def _keep_busiest(self) -> None:
        """Number those who stay by name, and sort their posts. One who returns starts afresh."""
        held = self._held
        busiest = np.lexsort((Strings.of(held.names).hashes(), -self._written))
        kept = sorted(busiest[: self._most_authors].tolist(), key=held.names.__getitem__)
        self._places = {held.names[old]: new for new, old in enumerate(kept)}
        self._posted, self._written = self._posted[kept], self._written[kept]
        places = np.full(len(held.names), -1)
        places[kept] = range(len(kept))
        authors = places[held.authors]
        renamed = Sample(list(self._places), authors, held.ranks, held.texts, held.seeds)
        self._held = renamed.take(np.argsort(authors, kind="stable")[np.sum(authors < 0) :])
