"""A Faust app whose agents get batches, and which stops at the first failure."""

import asyncio
from collections.abc import AsyncIterable, Callable, Coroutine
from typing import Any, Protocol, cast

import faust
from faust.app import BootStrategy
from faust.types import TP, AppT, Message, StreamT, TransportT

from byline.errors import BylineError
from byline_agents.runtime.batch import Batch
from byline_agents.runtime.consumer import BatchConsumer, BatchTransport

Agent = Callable[[AsyncIterable[Batch]], Coroutine[Any, Any, None]]

_STOPPING_TIME = 30.0


class Owner(Protocol):
    """Whatever keeps state for partitions, and must get ready for them after a rebalance."""

    async def fence(self, assigned: set[TP]) -> None: ...

    async def restore(self) -> None: ...


class _Unchanged(faust.Schema[Any, Any]):
    def loads_value(self, app: AppT, message: Message, **options: Any) -> Any:
        return message.value


class _NoProducer(BootStrategy):
    enable_kafka_producer = False  # byline produces through confluent-kafka


class BatchApp(faust.App):
    BootStrategy = _NoProducer

    def __init__(self, name: str, broker: str, owner: Owner) -> None:
        super().__init__(
            name,
            broker=[f"kafka://{address.strip()}" for address in broker.split(",")],
            broker_client_id=name,
            broker_commit_interval=1.0,
            broker_session_timeout=10.0,  # how long a killed worker's partitions stand still
            broker_heartbeat_interval=1.0,
            consumer_auto_offset_reset="none",  # never skip records silently
            consumer_metadata_max_age_ms=30_000,
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
        )
        self._owner = owner
        self._failure: BaseException | None = None
        self._failed = asyncio.Event()
        self.on_rebalance_complete.connect(self._take_over)

    @property
    def is_ready(self) -> bool:
        return self._batch_consumer.is_reading and not (self.rebalancing or self._failed.is_set())

    def add_agent(self, name: str, topic: str, agent: Agent, concurrency: int) -> None:
        async def guarded(stream: StreamT[Batch]) -> None:
            try:
                await agent(stream)
            except Exception as error:  # noqa: BLE001 - Faust would restart it, past its batch
                self._crash(error)
                if stream.current_event:
                    await stream.ack(stream.current_event)  # or stopping would wait for it

        channel = self.topic(topic, schema=_Unchanged())
        self.agent(channel, name=name, concurrency=concurrency)(guarded)

    async def run(self, stop: asyncio.Event) -> None:
        """Work until `stop` or a failure; then finish the batches in hand and leave the group."""
        starting = asyncio.create_task(self._start())
        endings = [asyncio.create_task(event.wait()) for event in (stop, self._failed)]
        try:
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        finally:
            try:
                await asyncio.wait_for(self.stop(), _STOPPING_TIME)
            except TimeoutError:
                self._crash(BylineError("stopped without leaving the group: no broker answered"))
            for task in (starting, *endings):
                task.cancel()
        if self._failure:
            raise self._failure

    async def crash(self, reason: BaseException) -> None:
        self._crash(reason)

    def _crash(self, reason: BaseException) -> None:
        self._failure = self._failure or reason
        self._failed.set()

    async def _start(self) -> None:
        try:
            await self.start()
        except Exception as error:  # noqa: BLE001 - `run` raises it
            self._crash(error)

    async def _take_over(self, *sender: Any, **signal: Any) -> None:
        consumer, generation = self._batch_consumer, self.consumer_generation_id
        consumer.disown()
        try:
            # 1. Shut out earlier owners.
            await self._owner.fence(consumer.assignment())
            # 2. If this worker was frozen, it may just have shut out the rightful one.
            if (starts := await consumer.claim(generation)) is None:
                return
            # 3. Learn what earlier owners committed, and only then read on.
            await self._owner.restore()
            consumer.read_from(generation, starts)
        except Exception as error:  # noqa: BLE001 - `run` raises it
            self._crash(error)

    @property
    def _batch_consumer(self) -> BatchConsumer:
        return cast(BatchConsumer, self.consumer)

    def _new_transport(self) -> TransportT:
        return BatchTransport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """Faust keeps nothing on disk here."""
