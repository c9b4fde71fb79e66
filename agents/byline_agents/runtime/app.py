"""A Faust app whose agents get batches, and which stops at the first failure."""

import asyncio
import logging
import os
import uuid
from collections.abc import AsyncIterable, Callable, Coroutine, Mapping
from contextlib import aclosing
from typing import Any, cast

import faust
from aiokafka.errors import KafkaError
from faust.app import BootStrategy
from faust.assignor import PartitionAssignor
from faust.types import TP, AppT, Message, StreamT, TransportT
from faust.types.auth import CredentialsT

from byline.errors import BylineError
from byline_agents.kafka.cluster import Cluster
from byline_agents.kafka.properties import Properties
from byline_agents.runtime.batch import Batch
from byline_agents.runtime.consumer import BatchConsumer, BatchTransport
from byline_agents.runtime.ports import Owner, Sources

Agent = Callable[[AsyncIterable[Batch]], Coroutine[Any, Any, None]]

_STOPPING_TIME = 20.0
_FOR_EVER = 1e9


class _Unchanged(faust.Schema[Any, Any]):
    def loads_value(self, app: AppT, message: Message, **options: Any) -> Any:
        return message.value


class _NoProducer(BootStrategy):
    enable_kafka_producer = False  # byline produces through confluent-kafka


class BatchApp(faust.App):
    BootStrategy = _NoProducer

    def __init__(
        self, cluster: Cluster, owner: Owner, sources: Sources, standbys: int, url: str | None
    ) -> None:
        properties = cluster.properties
        super().__init__(
            cluster.app,
            broker=[f"kafka://{address}" for address in cluster.addresses],
            broker_client_id=properties.values.get("client.id", cluster.app),
            broker_credentials=_credentials(properties),
            broker_commit_interval=1.0,
            broker_session_timeout=properties.session_timeout,
            broker_heartbeat_interval=min(properties.session_timeout / 5, 1.0),
            # A worker that is recovering, or has no partitions, does not fetch; but it must stay.
            broker_max_poll_interval=_FOR_EVER,
            canonical_url=f"{url or 'none://none/'}#{uuid.uuid4()}",  # Faust tells workers by it
            consumer_auto_offset_reset="none",  # never skip records silently
            consumer_metadata_max_age_ms=30_000,
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
        )
        self.assignor.replicas = standbys  # as a setting, 0 would switch to another assignor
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

    @property
    def lag(self) -> Mapping[TP, int]:
        return self._batch_consumer.lag

    @property
    def workers(self) -> int:
        """How many the group had at its last rebalance."""
        return len(self._distribution)

    def url_of(self, partition: TP) -> str:
        """What the partition's owner gave as its `url`."""
        topic, number = partition
        workers = self._distribution
        return next((url for url, held in workers.items() if number in held.get(topic, ())), "")

    def add_agent(self, name: str, topic: str, agent: Agent, concurrency: int) -> None:
        async def guarded(stream: StreamT[Batch]) -> None:
            async with aclosing(self._batch_consumer.current(stream)) as batches:
                await self._guard(agent(batches))

        channel = self.topic(topic, schema=_Unchanged())
        self.agent(channel, name=name, concurrency=concurrency)(guarded)

    async def run(self, stop: asyncio.Event, *chores: Coroutine[Any, Any, None]) -> None:
        """Work until `stop` or a failure; then finish the batches in hand and leave the group."""
        jobs = self.start(), self._keep_checking(), *chores
        tasks = [asyncio.create_task(self._guard(job)) for job in jobs]
        endings = [asyncio.create_task(event.wait()) for event in (stop, self._failed)]
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        stopping = asyncio.create_task(self._guard(self.stop()))
        await asyncio.wait([stopping], timeout=_STOPPING_TIME)
        if not stopping.done():
            # Faust's threads cannot be cancelled, and a sudden end loses nothing.
            cause = self._failure or "Kafka does not answer, so the group was not left in order"
            logging.getLogger("byline").error("%s", cause)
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

    async def _keep_checking(self) -> None:
        while not self.should_stop:
            await self._batch_consumer.check_membership()
            await asyncio.sleep(1)

    async def _take_over(self, *sender: Any, **signal: Any) -> None:
        await self._guard(self._batch_consumer.take_over(self._owner))

    @property
    def _distribution(self) -> Mapping[str, Mapping[str, list[int]]]:
        return cast(PartitionAssignor, self.assignor).external_topic_distribution

    @property
    def _batch_consumer(self) -> BatchConsumer:
        return cast(BatchConsumer, self.consumer)

    def _new_transport(self) -> TransportT:
        return BatchTransport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """Faust keeps nothing on disk here."""


def _credentials(properties: Properties) -> CredentialsT | None:
    context, get = properties.ssl_context(), properties.values.get
    if properties.uses("sasl"):
        return faust.SASLCredentials(
            username=get("sasl.username"),
            password=get("sasl.password"),
            mechanism=get("sasl.mechanism"),
            ssl_context=context,
        )
    return faust.SSLCredentials(context) if context else None
