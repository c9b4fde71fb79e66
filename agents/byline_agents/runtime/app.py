"""A Faust app whose agents get batches, and which stops at the first failure."""

import asyncio
import os
import sys
from collections.abc import AsyncIterable, Callable, Coroutine, Mapping
from typing import Any, cast

import faust
from aiokafka.errors import KafkaError
from faust.app import BootStrategy
from faust.types import TP, AppT, Message, StreamT, TransportT

from byline.errors import BylineError
from byline_agents.runtime.batch import Batch
from byline_agents.runtime.consumer import BatchConsumer, BatchTransport
from byline_agents.runtime.ports import Owner, Sources

Agent = Callable[[AsyncIterable[Batch]], Coroutine[Any, Any, None]]

_STOPPING_TIME = 20.0


class _Unchanged(faust.Schema[Any, Any]):
    def loads_value(self, app: AppT, message: Message, **options: Any) -> Any:
        return message.value


class _NoProducer(BootStrategy):
    enable_kafka_producer = False  # byline produces through confluent-kafka


class BatchApp(faust.App):
    BootStrategy = _NoProducer

    def __init__(self, name: str, brokers: list[str], owner: Owner, sources: Sources) -> None:
        super().__init__(
            name,
            broker=[f"kafka://{address}" for address in brokers],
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
        self._owner, self._batch_consumer.sources = owner, sources
        self._failure: BaseException | None = None
        self._failed = asyncio.Event()
        self.on_rebalance_complete.connect(self._take_over)

    @property
    def is_ready(self) -> bool:
        return self._batch_consumer.is_reading and not (self.rebalancing or self._failed.is_set())

    @property
    def committed(self) -> Mapping[TP, int]:
        """The offsets that the broker holds for this worker's partitions."""
        return self._batch_consumer.committed

    def add_agent(self, name: str, topic: str, agent: Agent, concurrency: int) -> None:
        async def guarded(stream: StreamT[Batch]) -> None:
            await self._guard(agent(stream))
            if stream.current_event:
                await stream.ack(stream.current_event)  # or stopping would wait for it

        channel = self.topic(topic, schema=_Unchanged())
        self.agent(channel, name=name, concurrency=concurrency)(guarded)

    async def run(self, stop: asyncio.Event, *chores: Coroutine[Any, Any, None]) -> None:
        """Work until `stop` or a failure; then finish the batches in hand and leave the group."""
        tasks = [asyncio.create_task(self._guard(each)) for each in (self.start(), *chores)]
        endings = [asyncio.create_task(event.wait()) for event in (stop, self._failed)]
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        stopping = asyncio.create_task(self._guard(self.stop()))
        await asyncio.wait([stopping], timeout=_STOPPING_TIME)
        if not stopping.done():
            # Faust's threads cannot be cancelled, and a sudden end loses nothing.
            cause = self._failure or "Kafka does not answer, so the group was not left in order"
            print(f"byline: {cause}", file=sys.stderr, flush=True)
            os._exit(1)
        for task in (*tasks, *endings):
            task.cancel()
        if self._failure:
            raise self._failure

    async def crash(self, reason: BaseException) -> None:
        self._crash(reason)

    def _crash(self, reason: BaseException) -> None:
        if isinstance(reason, KafkaError):
            reason = BylineError(f"Kafka failed this worker: {reason}")
        self._failure = self._failure or reason
        self._failed.set()

    async def _guard(self, work: Coroutine[Any, Any, None]) -> None:
        """Left to itself, Faust restarts what fails; an agent would go on past its batch."""
        try:
            await work
        except Exception as error:  # noqa: BLE001 - `run` raises it
            self._crash(error)

    async def _take_over(self, *sender: Any, **signal: Any) -> None:
        await self._guard(self._batch_consumer.take_over(self._owner))

    @property
    def _batch_consumer(self) -> BatchConsumer:
        return cast(BatchConsumer, self.consumer)

    def _new_transport(self) -> TransportT:
        return BatchTransport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """Faust keeps nothing on disk here."""
