"""Creating an application's topics, and asking after them."""

import logging
import struct
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from confluent_kafka import (
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
    ResourceType,
)

from byline.errors import BylineError
from byline_agents.kafka.cluster import LARGEST_RECORD, PATIENCE, Cluster, check_name, reason

log = logging.getLogger("byline")

AFRESH = "start afresh with `byline reset` or another --app"

_ATTEMPT = 2.0  # seconds
_HOUR = 3_600_000
_FOR_EVER = {"cleanup.policy": "delete", "retention.ms": -1, "retention.bytes": -1}
_COMPACTED = {
    "cleanup.policy": "compact",
    "max.compaction.lag.ms": 24 * _HOUR,
    "delete.retention.ms": 24 * _HOUR,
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
    return Topics(source, *ensure_own_topics(cluster, partitions))


def ensure_own_topics(cluster: Cluster, partitions: int) -> tuple[Topic, Topic, Topic]:
    """Create whichever of an application's are missing. Gives evidence, changelog and labels."""
    # Evidence never expires unread: `trim_evidence` removes it once it is tallied.
    evidence = ensure_topic(
        cluster, cluster.evidence, partitions, _FOR_EVER | {"segment.ms": _HOUR}
    )
    changelog = ensure_topic(cluster, cluster.changelog, evidence.partitions, _COMPACTED)
    if changelog.partitions != evidence.partitions:
        raise BylineError(
            f"{changelog.name} has {changelog.partitions} partitions and {evidence.name} has "
            f"{evidence.partitions}, but they must have the same; {AFRESH}"
        )
    labels = ensure_topic(cluster, cluster.labels, evidence.partitions, _COMPACTED)
    ensure_topic(cluster, cluster.dead_letters, 1, {"max.message.bytes": LARGEST_RECORD})
    ensure_topic(cluster, cluster.layout, 1, _FOR_EVER)
    _check_compacted(cluster, changelog.name)
    return evidence, changelog, labels


def _check_compacted(cluster: Cluster, name: str) -> None:
    if (policy := _settings_of(cluster, name)["cleanup.policy"]) != "compact":
        raise BylineError(
            f"{name} has cleanup.policy={policy}, so quiet authors' states would expire; "
            "set it to compact"
        )


def _settings_of(cluster: Cluster, name: str) -> dict[str, str]:
    (answer,) = cluster.admin.describe_configs([ConfigResource(ResourceType.TOPIC, name)]).values()
    return {key: entry.value for key, entry in answer.result().items()}


def ensure_posts_topic(cluster: Cluster, name: str, partitions: int) -> Topic:
    return ensure_topic(cluster, check_posts_name(cluster, name), partitions, {})


def check_posts_name(cluster: Cluster, name: str) -> str:
    if name in (*cluster.topics, cluster.truth):
        raise BylineError(f"{name} is one of byline's own topics; give --topic another")
    return check_name(name)


def ensure_truth_topic(cluster: Cluster) -> Topic:
    ensure_topic(cluster, cluster.truth, 1, _COMPACTED)
    return _insist_on(cluster, cluster.truth, 1, {"cleanup.policy": "compact"})


def ensure_models_topic(cluster: Cluster) -> Topic:
    settings = _FOR_EVER | {"max.message.bytes": LARGEST_RECORD, "segment.bytes": 64 << 20}
    return _insist_on(cluster, cluster.models, 2, settings)


def ensure_position_topic(cluster: Cluster, name: str) -> Topic:
    # A publisher reads all of it to start, and Kafka never compacts the newest segment.
    ensure_topic(cluster, name, 1, _COMPACTED | {"segment.bytes": 4 << 20})
    return _insist_on(cluster, name, 1, {"cleanup.policy": "compact"})


def _insist_on(
    cluster: Cluster, name: str, partitions: int, settings: Mapping[str, object]
) -> Topic:
    """Another client may have made the topic first, with defaults under which it would expire."""
    topic, found = ensure_topic(cluster, name, partitions, settings), _settings_of(cluster, name)
    if wrong := {key: str(value) for key, value in settings.items() if found[key] != str(value)}:
        log.warning("setting %s on %s", ", ".join(map("=".join, wrong.items())), name)
        entries = [
            ConfigEntry(key, value, incremental_operation=AlterConfigOpType.SET)
            for key, value in wrong.items()
        ]
        resource = ConfigResource(ResourceType.TOPIC, name, incremental_configs=entries)
        cluster.admin.incremental_alter_configs([resource])[resource].result()
    if topic.partitions < partitions:
        cluster.admin.create_partitions([NewPartitions(name, partitions)])[name].result()
        return _await(cluster, name, partitions)
    return topic


def ensure_topic(
    cluster: Cluster, name: str, partitions: int, settings: Mapping[str, object]
) -> Topic:
    """Create a topic, or leave it as it is if it exists."""
    if topic := describe(cluster, check_name(name)):
        return topic
    replicas = cluster.replicas or min(3, _count_brokers(cluster))
    config = {key: str(value) for key, value in settings.items()}
    config["min.insync.replicas"] = str(2 if replicas > 2 else 1)
    config["unclean.leader.election.enable"] = "false"
    new = NewTopic(name, partitions, replicas, config=config)
    try:
        cluster.admin.create_topics([new])[name].result()
    except KafkaException as error:
        if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
            raise BylineError(
                f"cannot create topic {name}: {reason(error)}; "
                "check the ACLs and the replication factor"
            ) from error
    return _await(cluster, name)


def _await(cluster: Cluster, name: str, partitions: int = 1) -> Topic:
    deadline = time.monotonic() + PATIENCE
    while not ((topic := describe(cluster, name)) and topic.partitions >= partitions):
        if time.monotonic() > deadline:
            raise BylineError(
                f"topic {name} was created, but the brokers do not list it; try again"
            )
        time.sleep(0.05)
    return topic


def _count_brokers(cluster: Cluster) -> int:
    """Those that are down count too, or a topic made in an outage would stay short of copies."""
    metadata = cluster.metadata()
    partitions = (each for topic in metadata.topics.values() for each in topic.partitions.values())
    return len({*metadata.brokers, *(broker for each in partitions for broker in each.replicas)})


def describe(cluster: Cluster, name: str) -> Topic | None:
    return describe_all(cluster, [name], PATIENCE)[name]


def describe_all(cluster: Cluster, names: list[str], timeout: float) -> dict[str, Topic | None]:
    deadline = time.monotonic() + timeout
    while True:
        try:
            return _describe_once(cluster, names)
        except KafkaException as error:
            if error.args[0].code() not in (KafkaError._TIMED_OUT, KafkaError._TRANSPORT):
                raise
            # librdkafka sends these to one broker, and would wait for it while others are up.
            with suppress(KafkaException):
                cluster.admin.list_topics(names[0], timeout=_ATTEMPT)
            if time.monotonic() > deadline:
                raise


def _describe_once(cluster: Cluster, names: list[str]) -> dict[str, Topic | None]:
    topics: dict[str, Topic | None] = dict.fromkeys(names)
    answers = cluster.admin.describe_topics(TopicCollection(names), request_timeout=_ATTEMPT)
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
        delete_below(cluster, ends)


def delete_below(cluster: Cluster, ends: list[TopicPartition]) -> None:
    for outcome in cluster.admin.delete_records(ends, request_timeout=10).values():
        outcome.result()
