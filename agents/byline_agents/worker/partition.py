"""One partition of the authors: tallying its evidence exactly once.

Evidence can arrive twice. Beside the states, the table keeps a *mark* for each partition of
posts: the highest offset tallied from it. States, marks and updates are committed together, so
evidence at or below a mark has been counted, and evidence above it has not.
"""

from collections.abc import Callable
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
from confluent_kafka import OFFSET_BEGINNING, KafkaError, KafkaException, Message, Producer

from byline import updates as update_format
from byline.errors import BylineError
from byline.evidence import Evidence
from byline.tally import Changes, Tally
from byline.updates import Update
from byline_agents.kafka.cluster import PATIENCE, Cluster, reason
from byline_agents.kafka.reading import read
from byline_agents.kafka.sending import produce
from byline_agents.runtime import Batch
from byline_agents.worker.table import RESERVED, Table
from byline_agents.worker.wire import Parcel, unpack

_MARK = RESERVED + b"mark "


class Partition:
    _producer: Producer

    def __init__(self, cluster: Cluster, number: int, folder: Path, tally: Tally) -> None:
        self._cluster, self._number, self._tally = cluster, number, tally
        self._table = Table(folder)

    def fence(self) -> None:
        """Become the only writer: end any earlier owner's transaction, and refuse its next."""
        settings = {"transactional.id": f"{self._cluster.changelog}-{self._number}"}
        self._producer = self._cluster.producer(settings | {"retry.backoff.ms": 10})
        self._producer.init_transactions(PATIENCE)

    def restore(self, stopping: Callable[[], bool]) -> None:
        """Bring the table up to the changelog's end, which stands still after `fence`."""
        start = {self._number: self._table.offset or OFFSET_BEGINNING}
        for records in read(self._cluster, self._cluster.changelog, start):
            if stopping():
                return
            if records:
                changes = {record.key() or b"": record.value() for record in records}
                self._table.write(changes, _after(records[-1]))

    def mark(self, source: str) -> int:
        """The highest offset tallied from a partition of posts, or -1."""
        return int(self._table.get([_MARK + source.encode()])[0] or -1)

    def tally(self, batch: Batch) -> tuple[Changes, list[Update]]:
        """What a batch of evidence would change, marks included. Nothing is written yet."""
        changes: Changes = {}
        updates: list[Update] = []

        def lookup(keys: list[bytes]) -> list[bytes | None]:
            return list(map(changes.get, keys, self._table.get(keys)))

        fresh = []
        for parcel in self._parcels(batch):
            key = _MARK + parcel.source.encode()
            rows = np.flatnonzero(
                parcel.offsets > int(changes.get(key) or self.mark(parcel.source))
            )
            if len(rows):
                fresh.append(parcel.take(rows).evidence)
                changes[key] = b"%d" % parcel.offsets[-1]
        for _, parts in groupby(fresh, lambda evidence: evidence.model):
            states, due = self._tally.apply(Evidence.join(list(parts)), lookup)
            changes |= states
            updates += due
        return changes, updates

    def commit(self, changes: Changes, updates: list[Update]) -> None:
        if not changes:
            return
        producer, cluster, receipts = self._producer, self._cluster, list[Message]()
        labels = [(update.author, update_format.encode(update)) for update in updates]
        *states, last = changes.items()
        try:
            # 1. Write updates, states and marks in one transaction.
            producer.begin_transaction()
            produce(producer, cluster.labels, labels)
            to_changelog = partial(produce, producer, cluster.changelog, partition=self._number)
            to_changelog(states)
            to_changelog([last], on_delivery=lambda error, record: receipts.append(record))
            # 2. Commit it. From here on subscribers see the updates, and they will not recur.
            producer.commit_transaction(PATIENCE)
        except KafkaException as error:
            raise BylineError(self._explain(error)) from error
        # 3. Only now write the table. If that fails, `restore` catches it up.
        self._table.write(changes, _after(receipts[0]))

    def close(self) -> None:
        self._table.close()

    def _parcels(self, batch: Batch) -> list[Parcel]:
        parcels = []
        for record in batch.records:
            try:
                parcels.append(unpack(record.value or b"", self._tally.coder.scores))
            except ValueError as error:
                raise BylineError(
                    f"{batch.topic}[{batch.partition}], offset {record.offset:,}: not evidence "
                    f"({error}); only byline's workers may write to this topic"
                ) from error
        return parcels

    def _explain(self, error: KafkaException) -> str:
        fenced = error.args[0].code() == KafkaError._FENCED
        cause = "another worker has taken it over" if fenced else reason(error)
        return f"cannot commit partition {self._number}: {cause}; restart this worker to go on"


def _after(record: Message) -> int:
    return (record.offset() or 0) + 1
