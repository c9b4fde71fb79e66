"""The partitions of authors that this worker holds."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from pathlib import Path

from faust.types import TP

from byline.tally import Tally
from byline_agents.kafka.cluster import Cluster
from byline_agents.worker.partition import Partition

log = logging.getLogger("byline")


class Authors:
    def __init__(self, cluster: Cluster, folder: Path, tally: Tally) -> None:
        self._cluster, self._folder, self._tally = cluster, folder, tally
        self._partitions: dict[int, Partition] = {}
        self._closing = False

    def __getitem__(self, number: int) -> Partition:
        return self._partitions[number]

    async def take_over(self, assigned: set[TP], confirm: Callable[[], Awaitable[bool]]) -> None:
        """Get ready to tally after a rebalance.

        Partitions that were ours before go through it too, as another may have had them since.
        """
        numbers = {number for topic, number in assigned if topic == self._cluster.evidence}
        for number in self._partitions.keys() - numbers:
            self._partitions.pop(number).close()
        for number in numbers - self._partitions.keys():
            folder = self._folder / str(number)
            self._partitions[number] = Partition(self._cluster, number, folder, self._tally)

        # 1. Shut out earlier owners.
        await self._each(Partition.fence)
        # 2. A worker that was frozen may just have shut out the rightful owner. It must not write.
        if not await confirm():
            return
        # 3. Learn what earlier owners committed.
        await self._each(lambda partition: partition.restore(lambda: self._closing))
        if self._closing:
            raise asyncio.CancelledError
        log.info("ready, with partitions %s", sorted(numbers))

    def interrupt(self) -> None:
        """Give up any recovery in progress."""
        self._closing = True

    def close(self) -> None:
        while self._partitions:
            self._partitions.popitem()[1].close()

    async def _each(self, step: Callable[[Partition], None]) -> None:
        await asyncio.gather(*(asyncio.to_thread(step, each) for each in self._partitions.values()))
