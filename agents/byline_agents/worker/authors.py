"""The partitions of authors that this worker holds."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from pathlib import Path

from faust.types import TP

from byline.tally import Tally
from byline_agents.kafka.cluster import Cluster
from byline_agents.kafka.topics import Topics
from byline_agents.runtime import expired
from byline_agents.worker.partition import Partition

log = logging.getLogger("byline")


class Authors:
    def __init__(self, cluster: Cluster, topics: Topics, folder: Path, tally: Tally) -> None:
        self._cluster, self._topics, self._folder, self._tally = cluster, topics, folder, tally
        self._partitions: dict[int, Partition] = {}
        self._closing = False

    def __getitem__(self, number: int) -> Partition:
        return self._partitions[number]

    async def fence(self, assigned: set[TP]) -> None:
        """Partitions that were ours before are fenced too: another may have had them since."""
        numbers = {number for topic, number in assigned if topic == self._cluster.evidence}
        for number in self._partitions.keys() - numbers:
            self._partitions.pop(number).close()
        for number in numbers - self._partitions.keys():
            folder = self._folder / str(number)
            self._partitions[number] = Partition(self._cluster, number, folder, self._tally)
        await self._each(Partition.fence)

    async def restore(self, unread: Mapping[TP, int]) -> None:
        await self._each(lambda partition: partition.restore(lambda: self._closing))
        # Kafka forgets an idle group's offsets after a week, just as it forgets the posts.
        for each, earliest in unread.items():
            if each.topic != self._topics.posts.name:
                continue
            source = self._topics.posts.source(each.partition)
            last = max((mine.mark(source) for mine in self._partitions.values()), default=-1)
            if 0 <= last < earliest - 1:
                raise expired(self._cluster.app, each, last + 1)
        log.info("ready, with partitions %s", sorted(self._partitions))

    def interrupt(self) -> None:
        """Give up any recovery in progress."""
        self._closing = True

    def close(self) -> None:
        while self._partitions:
            self._partitions.popitem()[1].close()

    async def _each(self, step: Callable[[Partition], None]) -> None:
        await asyncio.gather(*(asyncio.to_thread(step, each) for each in self._partitions.values()))
