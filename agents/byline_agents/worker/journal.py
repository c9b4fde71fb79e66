"""The latest that a worker has committed, for its live page. It is in memory alone, and bounded."""

import threading
import time
from bisect import bisect
from collections import deque
from collections.abc import Collection, Iterable
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from byline.state.bands import NEW, NO_LABEL
from byline.tally import News
from byline.updates import Update

UPDATES = 1000
TURNS = 12  # changes of label, and as many first labels, which would else crowd those out


class Turn(NamedTuple):
    """An update that gave one attribute another label, or its first."""

    order: int
    at: float  # by the monotonic clock
    update: Update
    attribute: int
    former: int  # a class, NO_LABEL or NEW


class Journal:
    """Partitions write to it from their own threads.

    A slow feed makes many small commits, so they are set aside, and sifted together later.
    """

    def __init__(self) -> None:
        self._unsifted: list[tuple[float, News]] = []
        self._updates = deque[Update](maxlen=UPDATES)
        self._changes, self._firsts = deque[Turn](maxlen=TURNS), deque[Turn](maxlen=TURNS)
        self._waiting = 0  # updates among the unsifted
        self._order = 0
        self._lock = threading.Lock()
        self.purges = 0  # tells a reader to let go of what it read before

    def note(self, news: Iterable[News], erased: Collection[bytes]) -> None:
        """Take in one commit."""
        with self._lock:
            for each in news:
                if each.updates:
                    self._unsifted.append((time.monotonic(), each))
                    self._waiting += len(each.updates)
            if erased or self._waiting >= UPDATES:
                self._sift()
            if erased:
                self._erase(set(map(bytes.decode, erased)))

    def read(self) -> tuple[list[Update], list[Turn]]:
        """Updates, oldest first, and turns, latest first."""
        with self._lock:
            self._sift()
            return list(self._updates), sorted([*self._changes, *self._firsts], reverse=True)

    def clear(self) -> None:
        with self._lock:
            self._sift()
            for kept in (self._updates, self._changes, self._firsts):
                kept.clear()
            self.purges += 1

    def _sift(self) -> None:
        """No Python runs for each update, only for the few turns that are kept."""
        if not self._unsifted:
            return
        times, news = zip(*self._unsifted, strict=True)
        starts = [0, *accumulate(len(each.updates) for each in news)]
        former = np.concatenate([each.former for each in news])
        cells, width = former.ravel(), former.shape[1]
        for kept, turned in (self._changes, cells >= NO_LABEL), (self._firsts, cells == NEW):
            for cell in turned.nonzero()[0][-TURNS:].tolist():
                row, attribute = divmod(cell, width)
                commit = bisect(starts, row) - 1
                update, order = news[commit].updates[row - starts[commit]], self._order + cell
                kept.append(Turn(order, times[commit], update, attribute, cells.item(cell)))
        for each in news:
            self._updates.extend(each.updates[-UPDATES:])
        self._unsifted, self._waiting, self._order = [], 0, self._order + len(cells)

    def _erase(self, authors: set[str]) -> None:
        self._updates = deque((u for u in self._updates if u.author not in authors), UPDATES)
        self._changes, self._firsts = (
            deque((turn for turn in kept if turn.update.author not in authors), TURNS)
            for kept in (self._changes, self._firsts)
        )
        self.purges += 1
