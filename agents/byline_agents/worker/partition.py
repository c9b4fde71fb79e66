"""One partition of the authors, in the hands of its only writer."""

from functools import partial

from confluent_kafka import KafkaError, KafkaException, Message

from byline.errors import BylineError
from byline.tally import Tally
from byline.updates import Standing
from byline_agents.kafka.cluster import PATIENCE, Cluster, reason
from byline_agents.kafka.sending import produce
from byline_agents.runtime import Batch
from byline_agents.runtime.batch import Record
from byline_agents.worker import metrics
from byline_agents.worker.draft import Draft
from byline_agents.worker.journal import Journal
from byline_agents.worker.replica import Replica
from byline_agents.worker.wire import Erasure, Parcel, unpack


class Partition:
    def __init__(
        self,
        cluster: Cluster,
        number: int,
        source: str,
        replica: Replica,
        tally: Tally,
        journal: Journal | None = None,
    ) -> None:
        """End any earlier owner's transaction, and refuse its next. `source` names the evidence."""
        self._cluster, self._number, self._source = cluster, number, source
        self._replica, self._tally, self._journal = replica, tally, journal
        settings = {"transactional.id": f"{cluster.changelog}-{number}", "retry.backoff.ms": 10}
        self._producer = cluster.producer(settings)
        try:
            self._producer.init_transactions(PATIENCE)
        except KafkaException as error:
            raise self._failure("take over", error) from error

    def mark(self, source: str) -> int:
        return Draft(self._replica.table, self._tally).mark(source)

    def standing(self, author: str) -> Standing | None:
        return self._tally.standing(author, self._replica.table.get([author.encode()])[0])

    def tally(self, batch: Batch) -> Draft:
        draft = Draft(self._replica.table, self._tally)
        tallied = draft.mark(self._source)
        if records := [record for record in batch.records if record.offset > tallied]:
            draft.add([self._unpack(record) for record in records])
            draft.advance(self._source, records[-1].offset)
        return draft

    def commit(self, draft: Draft) -> None:
        if not draft.changes:
            return
        producer, cluster, receipts = self._producer, self._cluster, list[Message]()
        *changes, last = (change for change in draft.changes.items() if change[1] is not None)
        with metrics.COMMIT_TIME.time():
            try:
                # 1. Write updates, states and marks in one transaction.
                producer.begin_transaction()
                produce(producer, cluster.labels, draft.labels)
                to_changelog = partial(produce, producer, cluster.changelog, partition=self._number)
                to_changelog([(author, None) for author in draft.erased] + changes)
                to_changelog([last], on_delivery=lambda error, record: receipts.append(record))
                # 2. Commit it. From here on subscribers see the updates, and they will not recur.
                producer.commit_transaction(PATIENCE)
            except KafkaException as error:
                raise self._failure("commit", error) from error
            # 3. Only now write the table. If that fails, it catches up from the changelog.
            self._replica.apply(draft.changes, receipts[0], len(draft.erased))
        if self._journal:
            self._journal.note(draft.news, draft.erased)
        metrics.UPDATES.inc(len(draft.labels) - len(draft.erased))
        metrics.ERASURES.inc(len(draft.erased))

    def _unpack(self, record: Record) -> Parcel | Erasure:
        try:
            return unpack(record.value or b"", self._tally.coder.scores)
        except ValueError as error:
            raise BylineError(
                f"{self._cluster.evidence}[{self._number}], offset {record.offset:,}: not evidence "
                f"({error}); only byline may write to this topic"
            ) from error

    def _failure(self, step: str, error: KafkaException) -> BylineError:
        fenced = error.args[0].code() == KafkaError._FENCED
        cause = "another worker has taken it over" if fenced else reason(error)
        return BylineError(
            f"cannot {step} partition {self._number}: {cause}; restart this worker to go on"
        )
