"""A Faust consumer that works in rounds: fetch, an event for each partition, wait for them all.

A partition thus has at most one batch in hand, so agents may run concurrently and still see it
in order. Every fetch starts from the last finished batch, so one that Faust drops during a
rebalance is simply read again.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from functools import partial
from typing import Any

from faust.transport.drivers import aiokafka
from faust.types import TP, Message

from byline.errors import BylineError
from byline_agents.runtime.batch import Batch, Record
from byline_agents.runtime.fetching import FetchingThread

_NO_GENERATION = -2


class BatchConsumer(aiokafka.Consumer):
    _thread: FetchingThread

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._generation = _NO_GENERATION
        self._finished: dict[TP, int] = {}
        self._pending: tuple[int, dict[TP, int]] = _NO_GENERATION, {}
        self._in_hand: set[TP] = set()
        self._round_over = asyncio.Event()

    @property
    def is_reading(self) -> bool:
        return self.flow_active and self._generation == self.app.consumer_generation_id

    def disown(self) -> None:
        """Read and commit nothing until told otherwise."""
        self._generation, self._finished = self._pending = _NO_GENERATION, {}

    async def claim(self, generation: int) -> dict[TP, int] | None:
        """Where to start in each partition, if the broker confirms that they are still ours."""
        thread = self._thread
        starts: dict[TP, int] = await thread.call_thread(thread.starts)
        stands = not starts or await thread.call_thread(thread.commit_in, generation, starts)
        return starts if stands else None

    def read_from(self, generation: int, starts: dict[TP, int]) -> None:
        """Begin there, once Faust resumes the flow."""
        self._pending = generation, starts

    def resume_flow(self) -> None:
        super().resume_flow()
        self._generation, self._finished = self._pending
        self._committed_offset.update(self._finished)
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
        thread, generation = self._thread, self._generation
        try:
            fetched = await thread.call_thread(thread.fetch, generation, self._finished, timeout)
        except BylineError as error:
            await self.app.crash(error)
            return
        if not self.is_reading or generation != self._generation:
            self._round_over.set()
            return
        self._in_hand = set(fetched)
        if not fetched:
            self._round_over.set()
        for partition, (records, end) in fetched.items():
            if self.is_reading and generation == self._generation:
                yield partition, self._message(partition, records, end)

    def _message(self, partition: TP, records: list[Record], end: int) -> Message:
        batch: Any = Batch(
            *partition, records, partial(self._finish, self._generation, partition, end)
        )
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

    # Faust commits offsets that were acknowledged, which it does even when an agent raises,
    # and it expects them to be consecutive. Commit what was finished instead.

    def _filter_tps_with_pending_acks(self, topics: Any = None) -> Iterator[TP]:
        self._acked.clear()
        self._acked_index.clear()
        return iter(self._finished)

    def _new_offset(self, tp: TP) -> int | None:
        return self._finished.get(tp)

    async def _add_gap(self, tp: TP, offset_from: int, offset_to: int) -> None:
        pass

    async def _commit(self, offsets: Mapping[TP, int]) -> bool:
        thread = self._thread
        return bool(await thread.call_thread(thread.commit_in, self._generation, offsets))


class BatchTransport(aiokafka.Transport):
    Consumer = BatchConsumer
