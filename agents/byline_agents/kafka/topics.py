"""Creating an application's topics, and asking after them."""

import struct
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from confluent_kafka import (
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import NewTopic  # type: ignore[attr-defined]

from byline.errors import BylineError
from byline_agents.kafka.cluster import LARGEST_RECORD, PATIENCE, Cluster, check_name, reason

_HOUR = 3_600_000
_FOR_EVER = {"cleanup.policy": "delete", "retention.ms": -1, "retention.bytes": -1}
_COMPACTED = {
    "cleanup.policy": "compact",
    "max.compaction.lag.ms": 24 * _HOUR,
    "segment.bytes": 64 << 20,
}


class Topic(NamedTuple):
    name: str
    id: str  # new whenever a topic of this name is created
    partitions: int

    def source(self, partition: int) -> str:
        """A name for one partition that no other, past or future, will have."""
        return f"{self.id}/{partition}"


class Topics(NamedTuple):
    posts: Topic
    evidence: Topic
    changelog: Topic
    labels: Topic


def ensure_topics(cluster: Cluster, posts: str, partitions: int) -> Topics:
    """Create whichever of a worker's topics are missing."""
    source = ensure_posts_topic(cluster, posts, partitions)
    # Evidence never expires unread: `trim_evidence` removes it once it is tallied.
    evidence = ensure_topic(
        cluster, cluster.evidence, partitions, _FOR_EVER | {"segment.ms": _HOUR}
    )
    changelog = ensure_topic(cluster, cluster.changelog, evidence.partitions, _COMPACTED)
    if changelog.partitions != evidence.partitions:
        raise BylineError(
            f"{changelog.name} has {changelog.partitions} partitions and {evidence.name} has "
            f"{evidence.partitions}, but they must have the same; start afresh with another --app"
        )
    labels = ensure_topic(cluster, cluster.labels, evidence.partitions, _COMPACTED)
    ensure_topic(cluster, cluster.dead_letters, 1, {"max.message.bytes": LARGEST_RECORD})
    ensure_topic(cluster, cluster.layout, 1, _FOR_EVER)
    return Topics(source, evidence, changelog, labels)


def ensure_posts_topic(cluster: Cluster, name: str, partitions: int) -> Topic:
    if name in cluster.topics:
        raise BylineError(f"{name} is one of byline's own topics; give --topic another")
    return ensure_topic(cluster, name, partitions, {})


def ensure_topic(
    cluster: Cluster, name: str, partitions: int, settings: Mapping[str, object]
) -> Topic:
    """Create a topic with up to three replicas, or leave it as it is if it exists."""
    if topic := describe(cluster, check_name(name)):
        return topic
    replicas = min(3, len(cluster.admin.list_topics(timeout=PATIENCE).brokers))
    config = {key: str(value) for key, value in settings.items()}
    config["min.insync.replicas"] = str(max(replicas - 1, 1))
    new = NewTopic(name, partitions, replicas, config=config)
    try:
        cluster.admin.create_topics([new])[name].result()
    except KafkaException as error:
        if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
            raise BylineError(f"cannot create topic {name}: {reason(error)}") from error
    deadline = time.monotonic() + PATIENCE
    while not (topic := describe(cluster, name)):
        if time.monotonic() > deadline:
            raise BylineError(f"topic {name} was created, but the brokers do not list it")
        time.sleep(0.05)
    return topic


def describe(cluster: Cluster, name: str) -> Topic | None:
    return describe_all(cluster, [name], PATIENCE)[name]


def describe_all(cluster: Cluster, names: list[str], timeout: float) -> dict[str, Topic | None]:
    topics: dict[str, Topic | None] = dict.fromkeys(names)
    answers = cluster.admin.describe_topics(TopicCollection(names), request_timeout=timeout)
    for name, answer in answers.items():
        try:
            found = answer.result()
        except KafkaException as error:
            if error.args[0].code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                raise
        else:
            uuid = found.topic_id
            halves = uuid.get_most_significant_bits(), uuid.get_least_significant_bits()
            topics[name] = Topic(name, struct.pack(">qq", *halves).hex(), len(found.partitions))
    return topics


def trim_evidence(cluster: Cluster, committed: Mapping[Any, int]) -> None:
    """Delete the evidence below the group's committed offsets, given by topic and partition."""
    ends = [
        TopicPartition(topic, partition, offset)
        for (topic, partition), offset in committed.items()
        if topic == cluster.evidence
    ]
    if ends:
        for outcome in cluster.admin.delete_records(ends, request_timeout=10).values():
            outcome.result()
