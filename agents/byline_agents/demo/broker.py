"""The embedded broker: librdkafka's mock cluster, in this process and on loopback.

It keeps only the last few megabytes of a partition, in memory, so it suits the demo alone.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import Producer

from byline_agents.kafka.cluster import PATIENCE, Cluster
from byline_agents.kafka.topics import Topic, Topics


@contextmanager
def embedded() -> Iterator[tuple[Cluster, Topics]]:
    host = Producer({"test.mock.num.brokers": 1, "log_level": 2})
    try:
        (broker,) = host.list_topics(timeout=PATIENCE).brokers.values()
        cluster = Cluster(f"{broker.host}:{broker.port}", "demo", has_admin=False)
        # It makes any topic that a producer asks after.
        made = {
            name: Topic(name, name, len(host.list_topics(name, PATIENCE).topics[name].partitions))
            for name in ("posts", *cluster.topics)
        }
        names = "posts", cluster.evidence, cluster.changelog, cluster.labels
        yield cluster, Topics(*(made[name] for name in names))
    finally:
        host.close()
