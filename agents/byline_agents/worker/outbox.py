"""What `weigh` sends: evidence to its authors' partitions, and dead letters."""

import asyncio
import logging
from itertools import chain, zip_longest

import numpy as np

from byline_agents.kafka.cluster import LARGEST_RECORD, Cluster
from byline_agents.kafka.murmur import partitions_of
from byline_agents.kafka.sending import Sender
from byline_agents.kafka.topics import Topics
from byline_agents.runtime import Batch
from byline_agents.runtime.batch import Record
from byline_agents.worker import metrics
from byline_agents.worker.intake import Weighed
from byline_agents.worker.wire import Addressed, Parcel, pack, sheaves_of

log = logging.getLogger("byline")

_KEPT = LARGEST_RECORD * 3 // 8  # bytes of a dead letter's key, and of its value


class Outbox:
    def __init__(self, cluster: Cluster, topics: Topics) -> None:
        self._cluster, self._topics = cluster, topics
        self._sender = Sender(cluster, linger_ms=5)

    def address(self, batch: Batch, weighed: Weighed) -> Addressed:
        """Posts with no known n-gram go no further."""
        evidence, source = weighed.evidence, self._topics.posts.source(batch.partition)
        whole, telling = Parcel(source, weighed.offsets, evidence), evidence.scores.counts > 0
        targets = partitions_of(evidence.authors, self._topics.evidence.partitions)
        return {
            target: list(sheaves_of(whole, np.flatnonzero(telling & (targets == target))))
            for target in np.flatnonzero(np.bincount(targets[telling])).tolist()
        }

    async def deliver(self, batch: Batch, weighed: Weighed, parcels: Addressed) -> None:
        """Return once the broker has it all."""
        if parcels:
            await asyncio.to_thread(self._send_evidence, parcels)
        if weighed.bad:
            await asyncio.to_thread(self._send_dead_letters, batch, weighed.bad)
        metrics.POSTS.inc(len(weighed.evidence))
        metrics.SKIPPED.inc(weighed.skipped)

    def _send_evidence(self, parcels: Addressed) -> None:
        queues = [chain.from_iterable(map(pack, some)) for some in parcels.values()]
        # A partition's next record waits for the one before. Were that lost and this stored,
        # the mark would pass over the lost posts for good.
        for wave in zip_longest(*queues):
            for target, record in zip(parcels, wave, strict=True):
                if record:
                    self._sender.send(self._cluster.evidence, [(None, record)], partition=target)
            self._sender.flush()

    def _send_dead_letters(self, batch: Batch, bad: list[tuple[Record, str]]) -> None:
        for record, cause in bad:
            self._send_dead_letter(batch, record, cause)
        self._sender.flush()
        metrics.DEAD_LETTERS.inc(len(bad))
        log.warning(
            "%d of %s[%d] went to %s; the first, at offset %d: %s",
            *(len(bad), batch.topic, batch.partition, self._cluster.dead_letters),
            *(bad[0][0].offset, bad[0][1]),
        )

    def _send_dead_letter(self, batch: Batch, record: Record, cause: str) -> None:
        key, value = (part and part[:_KEPT] for part in (record.key, record.value))
        if (key, value) != (record.key, record.value):
            cause += f"; this copy is cut to {_KEPT:,} bytes"
        context = {
            "topic": batch.topic,
            "partition": batch.partition,
            "offset": record.offset,
            "connector.name": self._cluster.app,
            "stage": "VALUE_CONVERTER",
            "exception.message": cause,
        }
        headers = [(f"__connect.errors.{name}", str(fact)) for name, fact in context.items()]
        self._sender.send(self._cluster.dead_letters, [(key, value)], headers=headers)
