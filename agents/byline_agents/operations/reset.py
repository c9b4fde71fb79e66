"""Deleting all that an application holds in Kafka."""

import time
from collections.abc import Callable
from typing import Any

from confluent_kafka import KafkaError, KafkaException

from byline.errors import BylineError
from byline_agents.kafka import group
from byline_agents.kafka.charter import absent
from byline_agents.kafka.cluster import PATIENCE, Cluster, reason
from byline_agents.kafka.topics import describe_all

_GONE = KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError.GROUP_ID_NOT_FOUND


def reset(cluster: Cluster, confirm: Callable[[list[str]], None]) -> None:
    """`confirm` gets the topics that will go, and raises to keep them."""
    if not (topics := _remaining(cluster)):
        raise absent(cluster)
    _check_stopped(cluster)
    confirm(topics)
    _check_stopped(cluster)
    # Cut short between these, an application has a charter and no changelog: workers refuse it.
    _delete(cluster.admin.delete_topics, [cluster.changelog])
    _delete(cluster.admin.delete_consumer_groups, [cluster.app])
    _delete(cluster.admin.delete_topics, [cluster.evidence, cluster.labels, cluster.dead_letters])
    _delete(cluster.admin.delete_topics, [cluster.models])
    _delete(cluster.admin.delete_topics, [cluster.layout])
    deadline = time.monotonic() + PATIENCE
    while _remaining(cluster) and time.monotonic() < deadline:
        time.sleep(0.1)


def _remaining(cluster: Cluster) -> list[str]:
    found = describe_all(cluster, [*cluster.topics], PATIENCE)
    return [name for name, topic in found.items() if topic]


def _check_stopped(cluster: Cluster) -> None:
    if workers := len(group.workers(cluster)):
        raise BylineError(
            f"application {cluster.app} has workers running ({workers}); stop them first. "
            "One that was killed counts until its session ends"
        )


def _delete(request: Callable[..., Any], names: list[str]) -> None:
    for name, outcome in request(names, request_timeout=PATIENCE).items():
        try:
            outcome.result()
        except KafkaException as error:
            if error.args[0].code() not in _GONE:
                raise BylineError(
                    f"cannot delete {name}: {reason(error)}; put that right, and reset again"
                ) from error
