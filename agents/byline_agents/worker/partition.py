"""One partition of the authors, in the hands of its only writer."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from functools import partial
from operator import itemgetter
from typing import NamedTuple

from confluent_kafka import KafkaException, Message

from byline.errors import BylineError
from byline.tally import Tally
from byline.updates import Standing
from byline_agents.kafka.cluster import Cluster, reason
from byline_agents.kafka.reading import OffsetError, read
from byline_agents.kafka.sending import produce
from byline_agents.kafka.transactions import SoleWriter, is_fenced
from byline_agents.runtime.batch import Record
from byline_agents.worker import metrics
from byline_agents.worker.draft import Draft
from byline_agents.worker.journal import Journal
from byline_agents.worker.replica import Replica
from byline_agents.worker.wire import Erasure, Parcel, unpack

_BACKLOG = 2 << 20  # bytes of evidence; a draft of it takes some fifteen times as many


class _Read(NamedTuple):
    offset: int
    value: bytes | None


Numbered = Record | _Read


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
        self._turn, self._catching_up = asyncio.Lock(), asyncio.Lock()
        self._fault: Exception | None = None
        self._has_caught_up: bool | None = None  # until it has been tried
        self._waiting: list[Parcel] = []
        self._writer = SoleWriter(cluster, f"{cluster.changelog}-{number}")
        try:
            self._writer.claim()
        except KafkaException as error:
            raise self._failure("take over", error) from error

    def mark(self, source: str) -> int:
        return self._draft().mark(source)

    def standing(self, author: str) -> Standing | None:
        return self._tally.standing(author, self._replica.table.get([author.encode()])[0])

    async def take(self, records: Iterable[Numbered]) -> None:
        """Tally records of the evidence topic."""
        await self._in_turn(partial(self.tally, records))

    async def take_directly(self, parcels: list[Parcel]) -> bool:
        """Tally what this worker has weighed itself, or return False if it must go by the topic.

        What comes from several partitions of posts at once shares a transaction.
        """
        if may_skip := await self._catch_up():
            self._waiting += parcels
            await asyncio.sleep(0)  # for the others to add theirs
            await self._in_turn(self._draft_waiting)
        return may_skip

    async def _in_turn(self, draft: Callable[[], Draft]) -> None:
        """After a commit that did not finish, the table may be behind, and must not be built on.

        Whoever comes next gets the same error, since theirs may be the one that is reported.
        """
        async with self._turn:
            if self._fault:
                raise self._fault
            self._fault = BylineError(f"partition {self._number} has failed; restart this worker")
            try:
                if (drafted := draft()).changes:
                    await asyncio.to_thread(self.commit, drafted)
            except Exception as error:
                self._fault = error
                raise
            self._fault = None

    async def _catch_up(self) -> bool:
        """Tally, once, all that is on the topic. Marks would else pass over what was sent there."""
        async with self._catching_up:
            if self._has_caught_up is None:
                unread = await asyncio.to_thread(self._read_from, self.mark(self._source) + 1)
                await self.take(unread or ())
                self._has_caught_up = unread is not None
        return self._has_caught_up

    def _read_from(self, start: int) -> list[_Read] | None:
        """A backlog is left to the topic's agent, as is telling whether lost records matter."""
        batches = read(self._cluster, self._cluster.evidence, {self._number: start})
        found, size = list[_Read](), 0
        with suppress(OffsetError), closing(batches):
            for records in batches:
                if (size := size + sum(map(len, records))) > _BACKLOG:
                    return None
                found += [_Read(each.offset() or 0, each.value()) for each in records]
            return found
        return None

    def tally(self, records: Iterable[Numbered]) -> Draft:
        draft = self._draft()
        tallied = draft.mark(self._source)
        if fresh := [record for record in records if record.offset > tallied]:
            draft.add([self._unpack(record) for record in fresh])
            draft.advance(self._source, fresh[-1].offset)
        return draft

    def commit(self, draft: Draft) -> None:
        cluster, receipts = self._cluster, list[Message]()
        *changes, last = filter(itemgetter(1), draft.changes.items())  # tombstones go first
        with metrics.COMMIT_TIME.time():
            try:
                # 1. Write updates, states and marks in one transaction.
                with self._writer.transaction() as producer:
                    produce(producer, cluster.labels, draft.labels)
                    keep = partial(produce, producer, cluster.changelog, partition=self._number)
                    keep([(author, None) for author in draft.erased] + changes)
                    keep([last], on_delivery=lambda error, record: receipts.append(record))
                # 2. It has been committed. Subscribers see the updates, and they will not recur.
            except KafkaException as error:
                raise self._failure("commit", error) from error
            # 3. Only now write the table. If that fails, it catches up from the changelog.
            self._replica.apply(draft.changes, receipts[0], len(draft.erased))
        if self._journal:
            self._journal.note(draft.news, draft.erased)
        metrics.UPDATES.inc(len(draft.labels) - len(draft.erased))
        metrics.ERASURES.inc(len(draft.erased))

    def _draft(self) -> Draft:
        return Draft(self._replica.table, self._tally)

    def _draft_waiting(self) -> Draft:
        draft, parcels, self._waiting = self._draft(), self._waiting, []
        draft.add(parcels)
        return draft

    def _unpack(self, record: Numbered) -> Parcel | Erasure:
        try:
            return unpack(record.value or b"", self._tally.coder.scores)
        except ValueError as error:
            raise BylineError(
                f"{self._cluster.evidence}[{self._number}], offset {record.offset:,}: not evidence "
                f"({error}); only byline may write to this topic"
            ) from error

    def _failure(self, step: str, error: KafkaException) -> BylineError:
        cause = "another worker has taken it over" if is_fenced(error) else reason(error)
        return BylineError(
            f"cannot {step} partition {self._number}: {cause}; restart this worker to go on"
        )
