"""A Faust app whose agents get batches, and which stops at the first failure."""

import asyncio
from collections.abc import AsyncIterable, Awaitable, Callable, Coroutine
from typing import Any, cast

import faust
from faust.app import BootStrategy
from faust.types import TP, AgentT, AppT, Message, TransportT

from byline_agents.runtime.batch import Batch
from byline_agents.runtime.consumer import BatchConsumer, BatchTransport

# Called after each rebalance, before any batch: with the partitions now assigned, and a check
# that the broker still agrees, which must be awaited for reading to begin.
OnAssigned = Callable[[set[TP], Callable[[], Awaitable[bool]]], Awaitable[None]]
Agent = Callable[[AsyncIterable[Batch]], Coroutine[Any, Any, None]]

_STOPPING_TIME = 30.0


class _Unchanged(faust.Schema[Any, Any]):
    def loads_value(self, app: AppT, message: Message, **options: Any) -> Any:
        return message.value


class _NoProducer(BootStrategy):
    enable_kafka_producer = False  # byline produces through confluent-kafka


class BatchApp(faust.App):
    BootStrategy = _NoProducer

    def __init__(self, name: str, broker: str, on_assigned: OnAssigned) -> None:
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
        self._on_assigned = on_assigned
        self._failure: BaseException | None = None
        self._failed = asyncio.Event()
        self.on_rebalance_complete.connect(self._take_over)

    @property
    def is_ready(self) -> bool:
        return self._batch_consumer.is_reading and not (self.rebalancing or self._failed.is_set())

    def add_agent(self, name: str, topic: str, agent: Agent, concurrency: int) -> None:
        self.agent(self.topic(topic, schema=_Unchanged()), name=name, concurrency=concurrency)(
            agent
        )

    async def run(self, stop: asyncio.Event) -> None:
        """Work until `stop` or a failure; then finish the batches in hand and leave the group."""
        starting = asyncio.create_task(self._start())
        endings = [asyncio.create_task(event.wait()) for event in (stop, self._failed)]
        try:
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        finally:
            await asyncio.wait_for(self.stop(), _STOPPING_TIME)
            for task in (starting, *endings):
                task.cancel()
        if self._failure:
            raise self._failure

    async def crash(self, reason: BaseException) -> None:
        self._crash(reason)

    def _crash(self, reason: BaseException) -> None:
        self._failure = self._failure or reason
        self._failed.set()

    async def _on_agent_error(self, agent: AgentT[Any], exc: BaseException) -> None:
        self._crash(exc)  # Faust would restart the agent, and carry on past its batch

    async def _start(self) -> None:
        try:
            await self.start()
        except Exception as error:  # noqa: BLE001 - `run` raises it
            self._crash(error)

    async def _take_over(self, *sender: Any, **signal: Any) -> None:
        consumer, generation = self._batch_consumer, self.consumer_generation_id
        try:
            await self._on_assigned(consumer.assignment(), lambda: consumer.claim(generation))
        except Exception as error:  # noqa: BLE001 - `run` raises it
            consumer.disown()
            self._crash(error)

    @property
    def _batch_consumer(self) -> BatchConsumer:
        return cast(BatchConsumer, self.consumer)

    def _new_transport(self) -> TransportT:
        return BatchTransport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """Faust keeps nothing on disk here."""
