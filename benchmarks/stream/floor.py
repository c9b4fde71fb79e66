"""The floor: a loop that takes each record's value from librdkafka, and does nothing with it.

python -m benchmarks.stream.floor BROKER APP TOPIC
"""

import sys

from confluent_kafka import Consumer, Message

broker, name, topic = sys.argv[1:]
consumer = Consumer(
    {
        "bootstrap.servers": broker,
        "group.id": name,
        "auto.offset.reset": "earliest",
        "auto.commit.interval.ms": 100,
        "fetch.queue.backoff.ms": 10,
        "fetch.wait.max.ms": 100,
    }
)
consumer.subscribe([topic])
while True:
    list(map(Message.value, consumer.consume(2000, 0.1)))
