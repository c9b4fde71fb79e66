"""The tables in a worker's folder, whether it owns their partitions or stands by for them."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import closing
from itertools import groupby
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Message

from byline.errors import BylineError
from byline_agents.kafka.cluster import Cluster
from byline_agents.kafka.reading import OffsetError, read
from byline_agents.worker import metrics
from byline_agents.worker.replica import Replica, discard

log = logging.getLogger("byline")


class Replicas:
    def __init__(self, cluster: Cluster, folder: Path) -> None:
        self._cluster, self._folder = cluster, folder
        self._held: dict[int, Replica] = {}
        self._files = threading.Lock()  # tables are not closed while they are being swept

    def __getitem__(self, number: int) -> Replica:
        return self._held[number]

    def hold(self, numbers: set[int]) -> None:
        """Have just these open. Any other would not hear of erasures, so it is deleted."""
        with self._files:
            for number in self._held.keys() - numbers:
                self._held.pop(number).table.close()
            for path in list(self._folder.iterdir()):
                if path.name.isdigit() and int(path.name) not in numbers:
                    discard(path)
            for number in numbers - self._held.keys():
                self._held[number] = Replica(self._folder / str(number))

    def catch_up(
        self, numbers: Collection[int], stopping: Callable[[], bool], follow: bool = False
    ) -> None:
        """Read the changelog to its end, or with `follow`, until `stopping`."""
        while numbers and not stopping():
            if (stale := self._read(numbers, stopping, follow)) is None:
                return
            log.warning(
                "rebuilding partition %d: its folder is too old to know who is erased", stale
            )
            with self._files:
                self[stale].clear()
            self._read([stale], stopping, follow=False)

    def sweep(self) -> None:
        """Clear the disk of erased authors."""
        with self._files:
            for replica in self._held.values():
                replica.table.sweep()

    def close(self) -> None:
        with self._files:
            while self._held:
                self._held.popitem()[1].table.close()

    def _read(
        self, numbers: Collection[int], stopping: Callable[[], bool], follow: bool
    ) -> int | None:
        """Stop early, and give its number, at a table that has missed an erasure."""
        starts = {number: self[number].offset or OFFSET_BEGINNING for number in numbers}
        stale = next((number for number in numbers if self[number].missed_an_erasure), None)
        if stale is not None:
            return stale
        try:
            with closing(read(self._cluster, self._cluster.changelog, starts, follow)) as batches:
                for records in batches:
                    for number, part in _by_partition(records).items():
                        self[number].absorb(part, starts[number] == OFFSET_BEGINNING and not follow)
                        if self[number].missed_an_erasure:
                            return number
                    metrics.RESTORED.inc(len(records))
                    if stopping():
                        break
        except OffsetError as error:
            raise BylineError(
                f"{self._folder / str(error.partition)} has states that {self._cluster.changelog} "
                "does not: Kafka has lost records. To go on without them, delete this folder"
            ) from error
        return None


def _by_partition(records: list[Message]) -> dict[int, list[Message]]:
    parts: dict[int, list[Message]] = defaultdict(list)
    for number, run in groupby(records, Message.partition):
        parts[number or 0] += run
    return parts
