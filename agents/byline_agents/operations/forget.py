"""Erasing authors from a live application.

An erasure travels through the evidence topic, so it has an order among the author's posts and is
applied once. It is sent only when the posts already published have been weighed, or those would
bring the author back.
"""

import time
from collections.abc import Callable
from functools import cache

from byline.errors import BylineError
from byline_agents.kafka import charter, group, truth
from byline_agents.kafka.cluster import Cluster
from byline_agents.kafka.murmur import partition_of
from byline_agents.kafka.reading import read
from byline_agents.kafka.sending import Sender
from byline_agents.kafka.topics import Topic, describe
from byline_agents.worker.wire import Erasure

_PATIENCE = 3.0  # seconds before saying what is being waited for


def forget(cluster: Cluster, authors: list[str], say: Callable[[str], None]) -> set[str]:
    """Return, once the workers have erased them, those of the authors who had a state."""
    for author in sorted(retracted := truth.retract(cluster, authors)):
        say(f"{cluster.truth}: retracted the labels of {author!r}")
    if retracted and not charter.find(cluster):  # no worker has begun
        return set()
    settled = charter.require(cluster).charter
    changelog = Topic(cluster.changelog, settled.changelog, settled.partitions)
    numbers = {author: partition_of(author, settled.partitions) for author in authors}

    weighed = _wait_for(cluster, lambda topic: topic != cluster.evidence, say)
    before, sender = group.ends(cluster, changelog), Sender(cluster, linger_ms=5)
    for author, number in numbers.items():
        sender.send(cluster.evidence, [(None, Erasure(author).pack())], partition=number)
    sender.flush()
    if not (weighed and _wait_for(cluster, lambda topic: topic == cluster.evidence, say)):
        raise BylineError(
            "no worker is running. The erasure is queued for when one starts, but posts that "
            "wait unread would undo it; start a worker and run this again"
        )

    starts = {number: before[changelog.name, number] for number in numbers.values()}
    records = (record for batch in read(cluster, changelog.name, starts) for record in batch)
    erased = {record.key() for record in records if record.value() is None}
    return {author for author in authors if author.encode() in erased}


def _wait_for(cluster: Cluster, wanted: Callable[[str], bool], say: Callable[[str], None]) -> bool:
    """Wait until the workers have read what these topics hold now. False if there are none."""

    @cache
    def ends_of(name: str) -> group.Offsets:
        return group.written(cluster, topic) if (topic := describe(cluster, name)) else {}

    started, told = time.monotonic(), False
    while workers := group.workers(cluster):
        if topics := set[str]().union(*workers):
            ends = {
                each: end for name in filter(wanted, topics) for each, end in ends_of(name).items()
            }
            done = group.committed(cluster, ends)
            if not (lag := sum(max(end - max(done[each], 0), 0) for each, end in ends.items())):
                return True
            if not told and time.monotonic() - started > _PATIENCE:
                say(f"Waiting for the workers, which are {lag:,} records behind")
                told = True
        time.sleep(0.3)
    return False
