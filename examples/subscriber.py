"""Read a labels topic to its end, and print each author's current labels as one JSON object.

python subscriber.py HOST:PORT APP.labels [SETTING=VALUE ...]
"""

import json
import sys

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, TopicPartition


def current_labels(consumer: Consumer, topic: str) -> dict[str, dict]:
    found = consumer.list_topics(topic, timeout=30).topics[topic]
    if found.error:
        raise KafkaException(found.error)
    # A copy in memory needs every partition from its start, whatever a group has committed.
    consumer.assign([TopicPartition(topic, n, OFFSET_BEGINNING) for n in found.partitions])

    labels, behind = {}, set(found.partitions)
    while behind:  # a service would go on polling
        record = consumer.poll(1)
        if record is None:
            continue
        if error := record.error():
            if error.code() != KafkaError._PARTITION_EOF:
                raise KafkaException(error)
            behind.discard(record.partition())
        elif record.value() is None:  # a tombstone: the author was erased
            labels.pop(record.key().decode(), None)
        else:
            labels[record.key().decode()] = json.loads(record.value())["labels"]
    return labels


def main(broker: str, topic: str, *more: str) -> None:
    settings = {
        "bootstrap.servers": broker,
        "isolation.level": "read_committed",
        "group.id": "labels-subscriber",  # the client needs a name, but joins no group
        "enable.auto.commit": False,
        "enable.partition.eof": True,
    }
    consumer = Consumer(settings | dict(setting.split("=", 1) for setting in more))
    try:
        print(json.dumps(current_labels(consumer, topic)))
    except KafkaException as error:
        sys.exit(f"cannot read {topic}: {error.args[0].str()}")
    finally:
        consumer.close()


if __name__ == "__main__":
    if len(sys.argv) < 3 or not all("=" in setting for setting in sys.argv[3:]):
        sys.exit(__doc__)
    main(*sys.argv[1:])
