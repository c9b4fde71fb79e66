"""Which cursor to ask for, and which of the posts that then come are new.

Cursors are times, which every Jetstream takes; a sequence number means something to one server
only. Each connection begins a little before the latest event, and posts that it repeats are known
by their hashes. If the replay has an event of that very microsecond, the server keeps the same
clock, and nothing was missed. If not, it is another instance or has dropped that part of its
history, and the tracker goes back further.
"""

import logging
from dataclasses import dataclass

import numpy as np

from byline.arrays import Flags, Ints
from byline.posts.batch import BadRecord, Post, Posts
from byline.posts.repeats import Repeats
from byline_agents.feed import seam
from byline_agents.feed.address import Address
from byline_agents.feed.events import SECOND, Events, spelt
from byline_agents.feed.position import REMEMBERED, Position

log = logging.getLogger("byline")

REWIND = 5 * SECOND
FAR_REWIND = 300 * SECOND  # the most by which two instances may differ on an event's time
_FIRST_TIME = 10**15  # a cursor below this is a sequence number


class OtherClockError(Exception):
    """The connection must be given up for one from the tracker's new cursor."""


@dataclass
class Counts:
    posts: int = 0
    skipped: int = 0
    bad: int = 0
    gaps: int = 0

    def __str__(self) -> str:
        gaps = f"; gaps in the feed: {self.gaps:,}" if self.gaps else ""
        return f"{self.posts:,} posts; {self.skipped:,} skipped, {self.bad:,} bad{gaps}"

    def add_bad(self, causes: list[str]) -> None:
        self.bad += len(causes)
        if causes:
            log.warning("a bad record in the feed: %s", causes[0])


@dataclass
class _Stretch:
    """What one connection has delivered."""

    seam: int = 0  # if it began with a replay, a time before that can have ended
    first: int = 0
    reached: int = 0
    ties: int = 0  # records since the time `reached` was first seen
    is_recent: bool = False  # it has come to the posts that are remembered


class Tracker:
    def __init__(self, address: Address, position: Position, counts: Counts) -> None:
        self.position, self._address, self._counts = position, address, counts
        self._repeats = Repeats(REMEMBERED)
        self._repeats.recall(position.seen())
        self._stretch, self._ties = _Stretch(), 1
        self._doubts_history = False
        mark = position.mark
        # No post is missing up to the event of this time, which the next connection must replay.
        self._anchor = mark.latest
        self.cursor: int | None
        if mark.latest:
            self.cursor = max(mark.latest - REWIND, 0)
        else:
            self.cursor = mark.start if address.cursor is None else address.cursor

    def begin(self, asked_at: int) -> None:
        """A connection from `cursor` is open."""
        self._stretch, mark = _Stretch(), self.position.mark
        if self.cursor is not None:
            self._stretch.seam = asked_at - seam.SKEW
        mark.server = self._address.server
        if not mark.latest:
            live = asked_at - REWIND
            mark.start = self.cursor = live if self.cursor is None else min(self.cursor, live)

    def take(self, events: Events) -> list[Post]:
        """The new posts among a connection's next events. The position moves past them."""
        mark, stretch, times = self.position.mark, self._stretch, events.times
        clock = np.maximum.accumulate(np.maximum(times, stretch.reached))
        self._check_clock(clock)
        if not stretch.first and clock[-1]:
            stretch.first = int(times[times > 0][0])
            self._check_history(events.posts)
            if events.is_original:
                mark.seam = mark.seam or stretch.seam
        posts = self._repeats.without(self._recent(events.posts, clock))
        self._count(self._unheard(clock), posts, events.bad)

        stretch.reached = int(clock[-1])
        self._anchor = max(self._anchor, stretch.reached)
        if stretch.reached > mark.latest:
            mark.first, mark.latest = mark.first or stretch.first, stretch.reached
        if stretch.reached:
            # Where connections are brief, a whole rewind would leave no time for anything new.
            rewind = min(REWIND, (stretch.reached - stretch.first) // 2)
            self.cursor = stretch.reached - rewind
        self.position.remember(posts.seeds)
        return posts.records

    def take_missed(self, events: Events, end: int) -> list[Post]:
        """The new posts in a second replay from the seam, which is mended once it passes `end`."""
        mark, times = self.position.mark, events.times[events.posts.positions]
        wanted = (times >= self.position.horizon) & (times <= end)
        posts = self._repeats.without(events.posts[np.flatnonzero(wanted)])
        reached = int(events.times.max(initial=mark.seam))
        mark.seam = reached if reached <= end else 0
        self._counts.posts += len(posts)
        self.position.remember(posts.seeds)
        return posts.records

    def _check_clock(self, clock: Ints) -> None:
        if self._stretch.reached < self._anchor < clock[-1] and self._anchor not in clock:
            self.cursor = max(self.position.mark.latest - FAR_REWIND, 0)
            self._anchor, self._doubts_history = 0, True
            raise OtherClockError

    def _check_history(self, posts: Posts) -> None:
        """A server that cannot replay from a cursor begins later, and need not say so."""
        mark, first = self.position.mark, self._stretch.first
        if mark.latest:
            since = mark.latest
            is_gap = self._doubts_history and first > since and not self._known(posts).any()
        else:
            # Chosen authors may well have been silent since the start.
            since = mark.start or 0
            is_gap = _FIRST_TIME <= since < first - FAR_REWIND and not self._address.authors
        self._doubts_history = False
        if is_gap:
            self._counts.gaps += 1
            log.warning(
                "a gap in the feed: %s can no longer replay from %s, and goes on from %s; "
                "any posts in between are lost",
                *(self._address.server, spelt(since), spelt(first)),
            )

    def _recent(self, posts: Posts, clock: Ints) -> Posts:
        """Leave out what a replay begins with from before the start, or before all memory."""
        if self._stretch.is_recent:
            return posts
        horizon = self.position.horizon
        is_recent = (clock[posts.positions] >= horizon) | self._known(posts)
        self._stretch.is_recent = bool(clock[-1] >= horizon or is_recent.any())
        return posts[np.flatnonzero(np.logical_or.accumulate(is_recent))]

    def _known(self, posts: Posts) -> Flags:
        return np.isin(posts.seeds, self.position.seen())

    def _unheard(self, clock: Ints) -> Flags:
        """The records that no earlier connection delivered, and so have yet to be counted."""
        stretch, latest = self._stretch, self.position.mark.latest
        tied = clock == latest
        before = stretch.ties if stretch.reached == latest else 0
        heard = self._ties if latest else 0
        unheard: Flags = (clock > latest) | (tied & (before + np.cumsum(tied) > heard))
        kept = stretch.ties if clock[-1] == stretch.reached else 0
        stretch.ties = kept + int(np.count_nonzero(clock == clock[-1]))
        if clock[-1] >= latest:
            self._ties = max(stretch.ties, self._ties if clock[-1] == latest else 0)
        return unheard

    def _count(self, unheard: Flags, posts: Posts, bad: list[BadRecord]) -> None:
        causes = [cause for row, cause in bad if unheard[row]]
        self._counts.add_bad(causes)
        self._counts.posts += len(posts)
        self._counts.skipped += int(unheard.sum() - unheard[posts.positions].sum()) - len(causes)
