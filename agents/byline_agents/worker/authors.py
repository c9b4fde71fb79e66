"""The partitions of authors that this worker owns, and those that it stands by for."""

import asyncio
import logging
import time
from collections.abc import Mapping

from faust.types import TP

from byline.tally import Tally
from byline_agents.kafka.cluster import Cluster
from byline_agents.kafka.topics import Topics
from byline_agents.runtime import expired
from byline_agents.worker import metrics
from byline_agents.worker.journal import Journal
from byline_agents.worker.lull import Lull
from byline_agents.worker.partition import Partition
from byline_agents.worker.replicas import Replicas
from byline_agents.worker.wire import Addressed

log = logging.getLogger("byline")


class Authors:
    def __init__(
        self,
        cluster: Cluster,
        topics: Topics,
        replicas: Replicas,
        tally: Tally,
        journal: Journal | None,
    ) -> None:
        self._cluster, self._topics, self._replicas, self._tally = cluster, topics, replicas, tally
        self._journal = journal
        self._owned: dict[int, Partition] = {}
        self._standbys: set[int] = set()
        self._watches: asyncio.Queue[asyncio.Event] = asyncio.Queue()  # each, set, ends a watch
        self._watch, self._following = asyncio.Event(), asyncio.Lock()
        self._lull, self._closing = Lull(), False

    def __getitem__(self, number: int) -> Partition:
        return self._owned[number]

    def __contains__(self, number: int) -> bool:
        return number in self._owned

    def __len__(self) -> int:
        return len(self._owned)

    async def take_own(self, parcels: Addressed) -> Addressed:
        """Tally the evidence of this worker's own authors, and give back the rest."""

        async def is_taken(number: int) -> bool:
            return number in self and await self[number].take_directly(parcels[number])

        if len(parcels) > 1:  # then every batch has some for each, and they can share transactions
            await self._lull.wait()
        # Even after one has failed, a rebalance must wait for the others' commits.
        taken = await asyncio.gather(*map(is_taken, parcels), return_exceptions=True)
        for outcome in taken:
            if isinstance(outcome, BaseException):
                raise outcome
        return {n: parcels[n] for n, is_done in zip(parcels, taken, strict=True) if not is_done}

    async def fence(self, assigned: set[TP], standbys: set[TP]) -> None:
        """Partitions that were ours before are fenced too: another may have had them since."""
        self._watch.set()
        async with self._following:
            owned, self._standbys = self._numbers(assigned), self._numbers(standbys)
            self._owned.clear()
            if self._journal:
                self._journal.clear()  # it would not hear of what another owner erases
            await asyncio.to_thread(self._replicas.hold, owned | self._standbys)
        await asyncio.gather(*(asyncio.to_thread(self._take, number) for number in owned))

    async def restore(self, unread: Mapping[TP, int]) -> None:
        """The changelog's end stands still, now that earlier owners are fenced."""
        started = time.monotonic()
        await asyncio.to_thread(self._replicas.catch_up, [*self._owned], lambda: self._closing)
        metrics.RECOVERY_TIME.set(time.monotonic() - started)
        self._check_none_expired(unread)
        metrics.PARTITIONS.labels("owner").set(len(self._owned))
        metrics.PARTITIONS.labels("standby").set(len(self._standbys))
        others = f", standing by for {sorted(self._standbys)}" if self._standbys else ""
        log.info("ready, with partitions %s%s", sorted(self._owned), others)
        self._watch = asyncio.Event()
        self._watches.put_nowait(self._watch)

    async def stand_by(self) -> None:
        """Between rebalances, keep copies of others' partitions up to date."""
        while over := await self._watches.get():
            async with self._following:
                for follow in (False, True):
                    await asyncio.to_thread(
                        self._replicas.catch_up, self._standbys, over.is_set, follow
                    )

    def interrupt(self) -> None:
        """Give up any reading of the changelog."""
        self._closing = True
        self._watch.set()

    def _numbers(self, partitions: set[TP]) -> set[int]:
        return {number for topic, number in partitions if topic == self._cluster.evidence}

    def _take(self, number: int) -> None:
        source, replica = self._topics.evidence.source(number), self._replicas[number]
        self._owned[number] = Partition(
            self._cluster, number, source, replica, self._tally, self._journal
        )

    def _check_none_expired(self, unread: Mapping[TP, int]) -> None:
        """Kafka forgets an idle group's offsets after a week, just as it forgets the posts."""
        topics = {topic.name: topic for topic in self._topics}
        for each, earliest in unread.items():
            source = topics[each.topic].source(each.partition)
            last = max((mine.mark(source) for mine in self._owned.values()), default=-1)
            if 0 <= last < earliest - 1:
                raise expired(self._cluster.app, each, last + 1)
