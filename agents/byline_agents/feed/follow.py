"""`byline publish wss://…`: connect, commit what comes, and connect again."""

import asyncio
import logging
import random
import time
from contextlib import suppress

from byline.errors import BylineError
from byline.posts.batch import Post
from byline_agents.feed.address import Address
from byline_agents.feed.connection import (
    Connection,
    DroppedError,
    OversizeError,
    UnreachableError,
    UntrustedError,
    connect,
)
from byline_agents.feed.events import SECOND, now, read_events, spelt
from byline_agents.feed.logbook import Logbook
from byline_agents.feed.seam import Seam
from byline_agents.feed.tracker import FAR_REWIND, Counts, OtherClockError, Tracker
from byline_agents.kafka.cluster import Cluster
from byline_agents.kafka.topics import Topic
from byline_agents.signals import run_until_signal
from byline_agents.terminal.progress import say
from byline_agents.terminal.reports import printable

log = logging.getLogger("byline")

# All in seconds.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 30.0
_FIRST_CONTACT = 2.0  # for a server that has never answered to do so
_FIRST_EVENT = 5.0  # for an event to come, once something else has
_SILENCE = 60.0  # after which a feed of all authors has stalled, though it answers pings
_IDLE_COMMIT = 5.0  # so that a quiet publisher learns of a successor, and its id does not expire
_REPORT = 60.0


def follow(cluster: Cluster, topic: Topic, url: str) -> None:
    """Publish a feed's posts until a signal comes."""
    address = Address(url)
    follower = Follower(address, Logbook(cluster, topic, address.selection))
    failed = True
    try:
        run_until_signal(follower.run)
        failed = False
    finally:
        if follower.has_connected or not failed:
            say(f"Sent to {topic.name}: {follower.summary}")


class Follower:
    def __init__(self, address: Address, logbook: Logbook) -> None:
        self._address, self._logbook, self._counts = address, logbook, Counts()
        self._tracker = Tracker(address, logbook.read(), self._counts)
        self.summary = str(self._counts)  # as of the last commit
        self.has_connected = self._has_claimed = self._has_events = self._capped = False
        self._started = self._committed = self._reported = time.monotonic()
        self._first_heard: float | None = None
        self._pause, self._is_reading = _FIRST_PAUSE, False

    async def run(self, stop: asyncio.Event) -> None:
        """Only the waits for a server are cut short by `stop`; what is held is committed."""
        self._stop = stop
        following = asyncio.create_task(self._follow())
        stopping = asyncio.create_task(stop.wait())
        await asyncio.wait([following, stopping], return_when=asyncio.FIRST_COMPLETED)
        stopping.cancel()
        if not self._is_reading:
            following.cancel()
        with suppress(asyncio.CancelledError):
            await following

    async def _follow(self) -> None:
        # A running publisher is not displaced until this one's URL has proved good.
        if not self._tracker.position.mark.server:
            await asyncio.to_thread(self._claim)
        self._started = time.monotonic()
        while not self._stop.is_set():
            try:
                await self._connect()
            except OtherClockError:
                log.info(
                    "%s did not replay the last event; going back %d s, as its clock may differ",
                    *(self._address.server, FAR_REWIND // SECOND),
                )
            except DroppedError as drop:
                self._check_retry(drop)
                if not self._stop.is_set():
                    await self._back_off(drop)

    def _claim(self) -> bool:
        """Whether the position that was read before still stands."""
        self._logbook.claim()
        self._has_claimed, position = True, self._logbook.read()
        if not (stands := position == self._tracker.position):
            self._tracker = Tracker(self._address, position, self._counts)
        return stands

    async def _connect(self) -> None:
        cursor, asked_at = self._tracker.cursor, now()
        async with connect(self._address, cursor, self._capped) as connection:
            self._is_reading = True
            try:
                if self._has_claimed or await asyncio.to_thread(self._claim):
                    self._tracker.begin(asked_at)
                    if not self.has_connected:  # from here on, a crash loses nothing
                        await asyncio.to_thread(self._commit, [])
                    self._announce(cursor)
                    await self._read_and_mend(connection)
            finally:
                self._is_reading = False

    async def _read_and_mend(self, connection: Connection) -> None:
        seam = Seam(self._address, self._tracker.position.mark)
        watching = asyncio.create_task(seam.watch())
        try:
            await self._read(connection, seam)
        finally:
            watching.cancel()
            await asyncio.wait([watching])

    async def _read(self, connection: Connection, seam: Seam) -> None:
        heard = opened = time.monotonic()
        is_last = False
        while not is_last:
            is_last = self._stop.is_set()
            if messages := await connection.batch():
                await asyncio.to_thread(self._publish, messages)
                heard = time.monotonic()
            elif _since(heard) > _SILENCE and not self._address.authors:
                raise DroppedError(f"no event in {_SILENCE:.0f} s")
            elif _since(self._committed) > _IDLE_COMMIT:
                await asyncio.to_thread(self._commit, [])
            await seam.mend(self._publish_missed)
            if _since(opened) > _LONGEST_PAUSE:
                self._pause = _FIRST_PAUSE
            self._check_is_jetstream()
            self._report()

    def _publish(self, messages: list[bytes]) -> None:
        events, cursor = read_events(messages), self._tracker.cursor
        for notice in events.notices:
            words = printable(self._address.censor(notice)[:100])
            log.warning("%s says %s", self._address.server, words)
        if not len(events.times):
            return
        self._has_events |= bool(events.times.any())
        self._first_heard = self._first_heard or time.monotonic()
        self._commit(self._tracker.take(events))
        if (self._tracker.cursor or 0) > (cursor or 0):
            self._pause = _FIRST_PAUSE

    def _publish_missed(self, messages: list[bytes], end: int) -> None:
        self._commit(posts := self._tracker.take_missed(read_events(messages), end))
        if posts:
            log.info("recovered %d posts that the server left out of a replay", len(posts))

    def _commit(self, posts: list[Post]) -> None:
        self._logbook.commit(posts, self._tracker.position)
        self._committed, self.summary = time.monotonic(), str(self._counts)
        if latest := self._tracker.position.mark.latest:
            self.summary += f"; up to {spelt(latest)} (cursor {latest})"

    def _check_is_jetstream(self) -> None:
        if not self._has_events and self._first_heard and _since(self._first_heard) > _FIRST_EVENT:
            raise BylineError(
                f"{self._address.server} is not a Jetstream server: none of its messages is a "
                "Jetstream event. A relay's subscribeRepos is another protocol; check the URL"
            )

    def _check_retry(self, drop: DroppedError) -> None:
        """Raise if another connection would fare no better."""
        server = self._address.server
        self._check_is_jetstream()
        if isinstance(drop, OversizeError):
            if self._capped:
                raise BylineError(
                    f"{server} ignores maxMessageSizeBytes, and {drop}; use another Jetstream"
                )
            self._capped = True
            self._counts.add_bad([str(drop)])
        elif isinstance(drop, UntrustedError) and not self.has_connected:
            raise BylineError(
                f"{server}: {drop}; check the URL, or name a private authority in SSL_CERT_FILE"
            )
        elif isinstance(drop, UnreachableError):
            is_known = server == self._tracker.position.mark.server
            if not is_known and _since(self._started) > _FIRST_CONTACT:
                raise BylineError(f"no Jetstream at {server} ({drop}); check the URL")

    async def _back_off(self, drop: DroppedError) -> None:
        pause = max(self._pause * random.uniform(0.5, 1), drop.retry_after)
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        log.warning("%s: %s; connecting again in %.1f s", self._address.server, drop, pause)
        await asyncio.sleep(pause)

    def _announce(self, cursor: int | None) -> None:
        latest, server = self._tracker.position.mark.latest, self._address.server
        if latest and not self.has_connected and self._address.cursor is not None:
            log.info("the URL's cursor is not used, since %s has a position", self._logbook.name)
        asked = "now" if cursor is None else f"cursor {cursor}"
        log.info("following %s from %s", server, spelt(latest) if latest else asked)
        self.has_connected = True

    def _report(self) -> None:
        if _since(self._reported) > _REPORT:
            self._reported = time.monotonic()
            log.info("so far: %s", self.summary)


def _since(moment: float) -> float:
    return time.monotonic() - moment
