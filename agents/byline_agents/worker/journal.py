"""The latest that a worker has committed, for its live page. It is in memory alone, and bounded."""

import threading
import time
from collections import deque
from collections.abc import Collection, Iterable
from typing import NamedTuple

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
    """Partitions write to it from their own threads."""

    def __init__(self) -> None:
        self._updates = deque[Update](maxlen=UPDATES)
        self._changes, self._firsts = deque[Turn](maxlen=TURNS), deque[Turn](maxlen=TURNS)
        self._order, self._lock = 0, threading.Lock()
        self.purges = 0  # tells a reader to let go of what it read before

    def note(self, news: Iterable[News], erased: Collection[bytes]) -> None:
        """Take in one commit. No Python runs for each update, only for the few turns kept."""
        now = time.monotonic()
        with self._lock:
            for updates, former in news:
                self._updates.extend(updates[-UPDATES:])
                cells, width = former.ravel(), former.shape[1]
                for kept, turned in (
                    (self._changes, cells >= NO_LABEL),
                    (self._firsts, cells == NEW),
                ):
                    for cell in turned.nonzero()[0][-TURNS:].tolist():
                        update, order = updates[cell // width], self._order + cell
                        kept.append(Turn(order, now, update, cell % width, cells.item(cell)))
                self._order += len(cells)
            if erased:
                self._erase(set(map(bytes.decode, erased)))

    def read(self) -> tuple[list[Update], list[Turn]]:
        """Updates, oldest first, and turns, latest first."""
        with self._lock:
            return list(self._updates), sorted([*self._changes, *self._firsts], reverse=True)

    def clear(self) -> None:
        with self._lock:
            for kept in (self._updates, self._changes, self._firsts):
                kept.clear()
            self.purges += 1

    def _erase(self, authors: set[str]) -> None:
        self._updates = deque((u for u in self._updates if u.author not in authors), UPDATES)
        self._changes, self._firsts = (
            deque((turn for turn in kept if turn.update.author not in authors), TURNS)
            for kept in (self._changes, self._firsts)
        )
        self.purges += 1
