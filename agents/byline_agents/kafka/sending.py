"""Producing records, and knowing that they arrived."""

from typing import Any

from confluent_kafka import KafkaError, Message, Producer

from byline.errors import BylineError
from byline_agents.kafka.cluster import Cluster


def produce(producer: Producer, topic: str, value: bytes | None, key: Any, **more: Any) -> None:
    """Queue a record, waiting for room if the broker is behind."""
    while True:
        try:
            return producer.produce(topic, value, key, **more)
        except BufferError:
            producer.poll(0.05)


class Sender:
    """Delivers records in order and once, or says that it could not."""

    def __init__(self, cluster: Cluster, linger_ms: int) -> None:
        self._failure: str | None = None
        settings = {
            "linger.ms": linger_ms,
            "queue.buffering.max.kbytes": 64 << 10,
            "on_delivery": self._delivered,
        }
        self._producer = cluster.producer(settings)

    def send(self, topic: str, value: bytes | None, key: Any = None, **more: Any) -> None:
        produce(self._producer, topic, value, key, **more)

    def check(self) -> None:
        """Raise if a record is known to be lost."""
        self._producer.poll(0)
        if self._failure:
            raise BylineError(self._failure)

    def flush(self) -> None:
        """Wait until every record has arrived, or raise."""
        self._producer.flush()
        self.check()

    def _delivered(self, error: KafkaError | None, message: Message) -> None:
        if error and not self._failure:
            self._failure = f"Kafka did not take a record for {message.topic()}: {error.str()}"
