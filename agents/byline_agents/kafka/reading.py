"""Reading partitions outside any consumer group."""

import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing

from confluent_kafka import OFFSET_BEGINNING, KafkaError, Message, TopicPartition

from byline.errors import BylineError
from byline_agents.kafka.cluster import PATIENCE, Cluster
from byline_agents.kafka.topics import describe

_BATCH = 10_000


class OffsetError(BylineError):
    """A partition does not have the offset that was asked for."""

    def __init__(self, message: str, partition: int | None) -> None:
        super().__init__(message)
        self.partition = partition


def read(
    cluster: Cluster, topic: str, starts: Mapping[int, int], follow: bool = False
) -> Generator[list[Message], None, None]:
    """Committed records from an offset in each partition, in batches that may be empty.

    Unless following, stop once each partition has been read to its end. That is judged by the
    consumer's position, since a partition can end in markers or aborted records.
    """
    with closing(cluster.consumer()) as consumer:
        consumer.assign([TopicPartition(topic, *start) for start in starts.items()])
        unfinished, heard = set(starts), time.monotonic()
        while follow or unfinished:
            messages, records = consumer.consume(_BATCH, timeout=0.1), []
            for message in messages:
                if not (error := message.error()):
                    records.append(message)
                elif error.code() == KafkaError._PARTITION_EOF:
                    unfinished.discard(message.partition())
                else:
                    raise _failure(topic, message.partition(), error)
            if messages:
                heard = time.monotonic()
            elif unfinished and time.monotonic() - heard > PATIENCE:
                raise BylineError(f"cannot read {topic}: no answer from {cluster.broker}")
            yield records


def read_all(cluster: Cluster, name: str) -> Iterator[Message]:
    """Every record of a topic, if it exists."""
    if topic := describe(cluster, name):
        for records in read(
            cluster, name, dict.fromkeys(range(topic.partitions), OFFSET_BEGINNING)
        ):
            yield from records


def _failure(topic: str, partition: int | None, error: KafkaError) -> BylineError:
    message = f"cannot read {topic}[{partition}]: {error.str()}"
    if error.code() == KafkaError._AUTO_OFFSET_RESET:
        return OffsetError(message, partition)
    return BylineError(message)
