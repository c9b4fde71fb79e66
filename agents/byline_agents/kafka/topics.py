"""Creating an application's topics, and asking after them."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from confluent_kafka import (
    ConsumerGroupTopicPartitions,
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


class Topics(NamedTuple):
    posts: Topic
    evidence: Topic
    changelog: Topic
    labels: Topic


def ensure_topics(cluster: Cluster, posts: str, partitions: int) -> Topics:
    """Create whichever of a worker's topics are missing."""
    if posts in cluster.topics:
        raise BylineError(f"{posts} is one of byline's own topics; give --topic another")
    source = ensure_topic(cluster, posts, partitions, {})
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
    try:
        found = cluster.admin.describe_topics(TopicCollection([name]))[name].result()
    except KafkaException as error:
        if error.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
            return None
        raise
    identity = (
        found.topic_id.get_most_significant_bits(),
        found.topic_id.get_least_significant_bits(),
    )
    return Topic(name, "".join(f"{half % 2**64:016x}" for half in identity), len(found.partitions))


def check_unchanged(cluster: Cluster, topics: Topics) -> None:
    """Raise if a topic was made anew. Its offsets start again, so old marks would hide it all."""
    for topic in topics if cluster.has_admin else ():
        if not (now := describe(cluster, topic.name)) or now.id != topic.id:
            raise BylineError(f"{topic.name} was deleted under this worker; restart it to go on")


def committed_offsets(cluster: Cluster) -> list[TopicPartition]:
    """How far the application's workers have got in each partition that they read."""
    request = [ConsumerGroupTopicPartitions(cluster.app)]
    group = cluster.admin.list_consumer_group_offsets(request)[cluster.app].result()
    return list(group.topic_partitions)


def trim_evidence(cluster: Cluster) -> None:
    """Delete the evidence that has been tallied."""
    done = [each for each in committed_offsets(cluster) if each.topic == cluster.evidence]
    if done:
        for outcome in cluster.admin.delete_records(done).values():
            outcome.result()
