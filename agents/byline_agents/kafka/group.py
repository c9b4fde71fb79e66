"""An application's consumer group, seen from outside."""

from collections.abc import Iterable
from contextlib import closing
from typing import Any

from confluent_kafka import IsolationLevel, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import OffsetSpec  # type: ignore[attr-defined]

from byline_agents.kafka.cluster import PATIENCE, Cluster
from byline_agents.kafka.topics import Topic

Offsets = dict[tuple[str, int], int]  # by topic and partition


def workers(cluster: Cluster) -> list[set[str]]:
    """The topics that each worker reads; none, in a rebalance. A killed one stays a while."""
    answers = cluster.admin.describe_consumer_groups([cluster.app], request_timeout=PATIENCE)
    try:
        members = answers[cluster.app].result().members
    except KafkaException as error:
        if error.args[0].code() != KafkaError.GROUP_ID_NOT_FOUND:
            raise
        return []
    return [{each.topic for each in member.assignment.topic_partitions} for member in members]


def committed(cluster: Cluster, partitions: Iterable[tuple[str, int]]) -> Offsets:
    """Where the workers would go on from; negative, if they have not been there."""
    # The admin client's call for this can crash the process while the coordinator moves.
    with closing(cluster.consumer(group=cluster.app)) as observer:
        found = observer.committed([TopicPartition(*each) for each in partitions], PATIENCE)
    return {(each.topic, each.partition): each.offset for each in found}


def ends(cluster: Cluster, topic: Topic) -> Offsets:
    """The offsets that follow all committed records."""
    return offsets_at(cluster, topic, OffsetSpec.latest())  # type: ignore[no-untyped-call]


def offsets_at(cluster: Cluster, topic: Topic, moment: Any) -> Offsets:
    asked = {TopicPartition(topic.name, number): moment for number in range(topic.partitions)}
    answers = cluster.admin.list_offsets(
        asked, isolation_level=IsolationLevel.READ_COMMITTED, request_timeout=PATIENCE
    )
    return {(topic.name, each.partition): at.result().offset for each, at in answers.items()}
