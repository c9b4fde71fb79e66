"""Following the labels topic, as any subscriber would."""

from collections.abc import Iterator

import msgspec
from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, Message

from byline import updates
from byline.errors import BylineError
from byline.updates import Update
from byline_agents.kafka.cluster import Cluster
from byline_agents.kafka.reading import read
from byline_agents.kafka.topics import Topic


def subscribe(
    cluster: Cluster, labels: Topic, only_new: bool = False, follow: bool = True
) -> Iterator[list[Update]]:
    """Committed updates, in batches that may be empty. Each author's come in order."""
    starts = dict.fromkeys(range(labels.partitions), OFFSET_END if only_new else OFFSET_BEGINNING)
    for records in read(cluster, labels.name, starts, follow):
        yield [_decode(record, value) for record in records if (value := record.value())]


def _decode(record: Message, value: bytes) -> Update:
    try:
        return updates.decode(value)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        where = f"{record.topic()}[{record.partition()}], offset {record.offset()}"
        raise BylineError(f"{where}: not an update ({error}); check --app") from error
