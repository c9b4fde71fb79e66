"""What a batch of evidence would change, worked out before anything is written.

Evidence can arrive twice. Beside the states, the table keeps a *mark* for each partition of
posts, and for its own partition of evidence: the highest offset tallied from there. Marks are
committed with the states, so what is at or below a mark has been counted, and the rest has not.
"""

from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter

import numpy as np

from byline import updates
from byline.evidence import Evidence
from byline.store.table import RESERVED, Table
from byline.tally import News, Tally
from byline_agents.worker.replica import ERASED
from byline_agents.worker.wire import Erasure, Parcel

_MARK = RESERVED + b"mark "
_author = attrgetter("author")


class Draft:
    def __init__(self, table: Table, tally: Tally) -> None:
        self._table, self._tally = table, tally
        self.changes: dict[bytes, bytes | None] = {}
        self.labels: list[tuple[str, bytes | None]] = []  # records for subscribers, in order
        self.news: list[News] = []  # the same updates, before they were encoded
        self.erased: list[bytes] = []  # some of whom may have a new state among the changes

    def mark(self, source: str) -> int:
        """The highest offset tallied from a partition, or -1."""
        return int(self._lookup([_MARK + source.encode()])[0] or -1)

    def advance(self, source: str, offset: int) -> None:
        self.changes[_MARK + source.encode()] = b"%d" % offset

    def add(self, contents: Iterable[Parcel | Erasure]) -> None:
        for model, run in groupby(contents, _model_of):
            if model is None:
                self._erase([each.author for each in run if isinstance(each, Erasure)])
            else:
                self._fold([each for each in run if isinstance(each, Parcel)])
        if self.erased:
            self.changes[ERASED] = b"%d" % (self._table.number(ERASED) + len(self.erased))

    def _fold(self, parcels: list[Parcel]) -> None:
        fresh = []
        for parcel in parcels:
            if len(rows := np.flatnonzero(parcel.offsets > self.mark(parcel.source))):
                fresh.append(parcel.take(rows).evidence)
                self.advance(parcel.source, parcel.offsets[-1])
        if fresh:
            states, trace = self._tally.fold(evidence := Evidence.join(fresh), self._lookup)
            self.news.append(news := self._tally.news(evidence, trace))
            self.changes |= states
            self.labels += zip(
                map(_author, news.updates), map(updates.encode, news.updates), strict=True
            )

    def _erase(self, authors: list[str]) -> None:
        """An author who is unknown leaves no tombstone, which would only spread their name."""
        for author in authors:
            if self._lookup([author.encode()]) != [None]:
                self.changes[author.encode()] = None
                self.labels.append((author, None))
                self.erased.append(author.encode())

    def _lookup(self, keys: list[bytes]) -> list[bytes | None]:
        return list(map(self.changes.get, keys, self._table.get(keys)))


def _model_of(content: Parcel | Erasure) -> str | None:
    return content.evidence.model if isinstance(content, Parcel) else None
