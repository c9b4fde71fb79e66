"""What `weigh` sends: evidence to its authors' partitions, and dead letters."""

import logging
from itertools import groupby, zip_longest
from operator import attrgetter

import numpy as np

from byline.evidence import Evidence
from byline_agents.kafka.cluster import LARGEST_RECORD, Cluster
from byline_agents.kafka.murmur import partitions_of
from byline_agents.kafka.sending import Sender
from byline_agents.kafka.topics import Topics
from byline_agents.runtime import Batch
from byline_agents.worker import metrics
from byline_agents.worker.intake import Account
from byline_agents.worker.wire import Parcel, pack

log = logging.getLogger("byline")

_KEPT = LARGEST_RECORD * 3 // 8  # bytes of a dead letter's key, and of its value


class Outbox:
    def __init__(self, cluster: Cluster, topics: Topics) -> None:
        self._cluster, self._topics = cluster, topics
        self._sender = Sender(cluster, linger_ms=5)

    def deliver(self, batch: Batch, evidence: Evidence, account: Account) -> None:
        """Return once the broker has it all. Posts with no known n-gram go no further."""
        parcel = Parcel(self._topics.posts.source(batch.partition), account.offsets, evidence)
        targets = partitions_of(evidence.authors, self._topics.evidence.partitions)
        telling = evidence.scores.counts > 0
        queues = {
            target: pack(parcel, np.flatnonzero(telling & (targets == target)))
            for target in np.flatnonzero(np.bincount(targets[telling])).tolist()
        }
        # A partition's next record waits for the one before. Were that lost and this stored,
        # the mark would pass over the lost posts for good.
        for wave in zip_longest(*queues.values()):
            for target, record in zip(queues, wave, strict=True):
                if record:
                    self._sender.send(self._cluster.evidence, [(None, record)], partition=target)
            self._sender.flush()
        metrics.POSTS.inc(len(evidence))
        metrics.SKIPPED.inc(account.skipped)
        bad = [next(items) for _, items in groupby(account.bad, attrgetter("row"))]
        for row, cause in bad:
            self._send_dead_letter(batch, row, cause)
        if bad:
            self._sender.flush()
            metrics.DEAD_LETTERS.inc(len(bad))
            log.warning(
                "%d of %s[%d] went to %s; the first, at offset %d: %s",
                *(len(bad), batch.topic, batch.partition, self._cluster.dead_letters),
                *(batch.records[bad[0].row].offset, bad[0].cause),
            )

    def _send_dead_letter(self, batch: Batch, row: int, cause: str) -> None:
        record = batch.records[row]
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
