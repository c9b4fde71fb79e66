"""An application's consumer group, seen from outside."""

import time
from collections.abc import Iterable
from contextlib import closing
from typing import Any, NamedTuple

from confluent_kafka import IsolationLevel, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import OffsetSpec  # type: ignore[attr-defined]

from byline_agents.kafka.cluster import PATIENCE, Cluster
from byline_agents.kafka.topics import Topic, describe_all

Offsets = dict[tuple[str, int], int]  # by topic and partition
# As when a topic is new, or a partition's leader is changing.
_UNSETTLED = (
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.OFFSET_NOT_AVAILABLE,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
)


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


def ends(cluster: Cluster, topic: Topic, timeout: float = PATIENCE) -> Offsets:
    """The offsets that follow all committed records."""
    return offsets_at(cluster, topic, OffsetSpec.latest(), timeout)  # type: ignore[no-untyped-call]


def written(cluster: Cluster, topic: Topic) -> Offsets:
    """As `ends`, but past any open transaction, and so past what others have written since."""
    latest: Any = OffsetSpec.latest()  # type: ignore[no-untyped-call]
    return offsets_at(cluster, topic, latest, isolation=IsolationLevel.READ_UNCOMMITTED)


def offsets_at(
    cluster: Cluster,
    topic: Topic,
    moment: Any,
    timeout: float = PATIENCE,
    isolation: IsolationLevel = IsolationLevel.READ_COMMITTED,
) -> Offsets:
    asked = {TopicPartition(topic.name, number): moment for number in range(topic.partitions)}
    deadline = time.monotonic() + timeout
    while True:
        answers = cluster.admin.list_offsets(
            asked, isolation_level=isolation, request_timeout=timeout
        )
        try:
            return {(topic.name, key.partition): at.result().offset for key, at in answers.items()}
        except KafkaException as error:
            if error.args[0].code() not in _UNSETTLED or time.monotonic() > deadline:
                raise
        time.sleep(0.1)
        cluster.admin.list_topics(topic.name, timeout=timeout)  # to learn the leaders anew


class Revision(NamedTuple):
    """What changes whenever a topic is written to, or made anew."""

    id: str = ""
    ends: tuple[int, ...] = ()


def revision(cluster: Cluster, name: str) -> Revision:
    """This is asked again and again, so it does not wait long for an answer."""
    if not (topic := describe_all(cluster, [name], 0)[name]):
        return Revision()
    return Revision(topic.id, tuple(end for _, end in sorted(ends(cluster, topic, 3).items())))
