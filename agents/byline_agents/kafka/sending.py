"""Producing records, and knowing that they arrived."""

from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from itertools import repeat
from operator import itemgetter, length_hint
from typing import Any

from confluent_kafka import KafkaError, Message, Producer

from byline.errors import BylineError
from byline_agents.kafka.cluster import Cluster

Records = Iterable[tuple[str | bytes | None, bytes | None]]  # keys and values
_BY_KEY = -1


def produce(
    producer: Producer, topic: str, records: Records, partition: int = _BY_KEY, **options: Any
) -> None:
    """Queue records, waiting for room if the broker is behind. No Python runs for each."""
    queue: Callable[..., None] = partial(producer.produce, topic, **options)
    left = list(records)
    while left:
        values, keys = map(itemgetter(1), unread := iter(left)), map(itemgetter(0), left)
        try:
            deque(map(queue, values, keys, repeat(partition)), maxlen=0)
            return
        except BufferError:
            del left[: -1 - length_hint(unread)]
            producer.poll(0.05)


class Sender:
    """Delivers records in order and once, or says that it could not."""

    def __init__(self, cluster: Cluster, linger_ms: int) -> None:
        self._failure: str | None = None
        settings = {
            "linger.ms": linger_ms,
            "queue.buffering.max.kbytes": 64 << 10,
            "on_delivery": self._delivered,
            "delivery.report.only.error": True,
        }
        self._producer = cluster.producer(settings)

    def send(self, topic: str, records: Records, **options: Any) -> None:
        produce(self._producer, topic, records, **options)

    def check(self) -> None:
        """Raise if a record is known to be lost."""
        self._producer.poll(0)
        if self._failure:
            raise BylineError(self._failure)

    def flush(self, timeout: float = -1) -> None:
        """Wait until every record has arrived, or raise."""
        if unsent := self._producer.flush(timeout):
            raise BylineError(f"gave up with {unsent:,} records that Kafka has not taken")
        self.check()

    def _delivered(self, error: KafkaError | None, message: Message) -> None:
        if error and not self._failure:
            self._failure = f"Kafka did not take a record for {message.topic()}: {error.str()}"


def deliver(
    cluster: Cluster, topic: str, records: Records, linger_ms: int = 0, **options: Any
) -> None:
    """Send some records by a producer of their own, and return once they have arrived."""
    sender = Sender(cluster, linger_ms)
    sender.send(topic, records, **options)
    sender.flush()
