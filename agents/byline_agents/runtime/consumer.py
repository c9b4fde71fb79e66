"""A Faust consumer that works in rounds: fetch, an event for each partition, wait for them all.

A partition thus has at most one batch in hand, so agents may run concurrently and still see it
in order. Every fetch starts from the last finished batch, so one that Faust drops during a
rebalance is simply read again.
"""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterator
from functools import partial
from itertools import chain
from typing import Any

from aiokafka.errors import KafkaError
from faust.transport.drivers import aiokafka
from faust.types import TP, Message

from byline.errors import BylineError
from byline_agents.runtime.batch import Batch, Record
from byline_agents.runtime.fetching import Fetched, FetchingThread
from byline_agents.runtime.ports import Owner, Sources
from byline_agents.runtime.runs import Run

_NO_GENERATION = -2


class BatchConsumer(aiokafka.Consumer):
    _thread: FetchingThread
    sources: Sources

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.committed: dict[TP, int] = {}
        self._generation = _NO_GENERATION
        self._finished: dict[TP, int] = {}
        self._pending: tuple[int, dict[TP, int]] = _NO_GENERATION, {}
        self._in_hand: set[TP] = set()
        self._round_over = asyncio.Event()
        self._working = 0  # batches that agents have begun
        self._assigned_in = _NO_GENERATION  # none, from a revocation to the next assignment
        self._fencing = asyncio.Lock()

    @property
    def is_reading(self) -> bool:
        return self.flow_active and self._generation == self.app.consumer_generation_id

    @property
    def lag(self) -> dict[TP, int]:
        """Records behind the end that each partition's last fetch saw."""
        ends = {each: self._thread.end(self._generation, each) for each in self._finished}
        return {each: max(end - self._finished[each], 0) for each, end in ends.items() if end >= 0}

    async def check_membership(self) -> None:
        """aiokafka tells only a fetch that the group has refused it, and no fetch would come."""
        if self._thread._consumer and self._thread._consumer._coordinator:
            await self._thread.call_thread(self._thread.check_errors)

    async def current(self, batches: AsyncIterable[Batch]) -> AsyncGenerator[Batch, None]:
        """Pass on the batches that no rebalance has overtaken, and count those being worked on."""
        async for batch in batches:
            if self.is_reading and batch.generation == self._generation:
                self._working += 1
                try:
                    yield batch
                finally:
                    self._working -= 1

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        self._assigned_in = generation_id
        await super().on_partitions_assigned(assigned, generation_id)

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        await self._stop_fencing()
        await super().on_partitions_revoked(revoked)

    async def _stop_fencing(self) -> None:
        """Hold up the next generation, or a late fence would shut out that one's owner."""
        self._assigned_in = _NO_GENERATION
        async with self._fencing:
            pass

    async def wait_empty(self) -> None:
        await self._stop_fencing()
        await self._wait_for_agents()
        await self.commit_and_end_transactions()

    async def _wait_for_agents(self) -> None:
        """Faust can start a new generation while a commit of the last is still under way."""
        while self._working:
            await asyncio.sleep(0.01)

    async def take_over(self, owner: Owner) -> None:
        """Get ready after a rebalance. Reading begins once Faust resumes the flow."""
        thread, generation = self._thread, self.app.consumer_generation_id
        self._generation, self._finished = self._pending = _NO_GENERATION, {}
        await self._wait_for_agents()
        # 1. Shut out earlier owners, unless the partitions have already moved on.
        await self.sources.verify()
        stands = await thread.call_thread(thread.stands, generation)
        async with self._fencing:
            if not stands or self._assigned_in != generation:
                return
            await owner.fence(self.assignment(), self.app.assignor.assigned_standbys())
        # 2. If this worker froze meanwhile, it has just shut out the rightful owner.
        if not await thread.call_thread(thread.stands, generation):
            return
        # 3. Learn what earlier owners committed.
        self.committed, unread = await thread.call_thread(thread.starts, self.sources.ids)
        await owner.restore(unread)
        unread = {each: max(at, self.sources.starts.get(each, 0)) for each, at in unread.items()}
        self._pending = generation, self.committed | unread

    def resume_flow(self) -> None:
        super().resume_flow()
        self._generation, self._finished = self._pending
        self._in_hand.clear()
        self._round_over.set()

    def stop_flow(self) -> None:
        super().stop_flow()
        self._round_over.clear()

    async def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, Message]]:
        await self._round_over.wait()
        self._round_over.clear()
        if not (self.is_reading and self._finished):
            return  # until the next rebalance resumes the flow
        generation = self._generation
        try:
            fetched = await self._fetch(generation, timeout)
        except (BylineError, KafkaError) as error:
            await self.app.crash(error)
            return
        if not self.is_reading or generation != self._generation:
            self._round_over.set()
            return
        self._in_hand = set(fetched)
        if not fetched:
            self._round_over.set()
        for partition, (runs, offsets) in fetched.items():
            if self.is_reading and generation == self._generation:
                yield partition, self._message(partition, runs, offsets)

    async def _fetch(self, generation: int, timeout: float) -> Fetched:
        """Records, or an offset out of range, mean nothing if the topic is not the same one."""
        thread = self._thread
        try:
            fetched: Fetched = await thread.call_thread(
                thread.fetch, generation, self._finished, timeout
            )
        except BylineError:
            await self.sources.verify()
            raise
        if fetched:
            await self.sources.verify()
        return fetched

    def _message(self, partition: TP, runs: list[Run], offsets: range) -> Message:
        end = offsets.stop
        finish = partial(self._finish, self._generation, partition, end)
        records = chain.from_iterable(_unpacked(runs, offsets.start))
        batch: Any = Batch(*partition, records, self._generation, finish)
        return Message(
            *partition, end - 1, 0.0, 0, None, None, batch, None, generation_id=self._generation
        )

    def _finish(self, generation: int, partition: TP, end: int) -> None:
        if generation == self._generation:
            self._finished[partition] = end
            self._in_hand.discard(partition)
            if not self._in_hand:
                self._round_over.set()

    def _new_consumer_thread(self) -> FetchingThread:
        return FetchingThread(self, loop=self.loop, beacon=self.beacon)

    async def perform_seek(self) -> None:
        """Each fetch seeks for itself."""
        self._read_offset.clear()

    async def force_commit(self, topics: Any = None, start_new_transaction: bool = True) -> bool:
        """Commit what was finished.

        Faust would commit what was acknowledged, which it does even when an agent raises.
        """
        self._acked.clear()
        self._acked_index.clear()
        thread, ids = self._thread, self.sources.ids
        moved = dict(self._finished.items() - self.committed.items())
        if moved and await thread.call_thread(thread.commit_in, self._generation, moved, ids):
            self.committed |= moved
            return True
        return False

    async def _add_gap(self, tp: TP, offset_from: int, offset_to: int) -> None:
        """Faust would list every offset between two events."""


def _unpacked(runs: list[Run], start: int) -> Iterator[Iterator[Record]]:
    """Each is let go once it is read, since Faust's streams hold on to their last events."""
    runs.reverse()
    while runs:
        yield runs.pop().records_from(start)


class BatchTransport(aiokafka.Transport):
    Consumer = BatchConsumer
