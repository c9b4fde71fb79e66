"""Erasing authors from a live application.

An erasure travels through the evidence topic, so it has an order among the author's posts and is
applied once. It is sent only when the posts already published have been weighed, or those would
bring the author back.
"""

import time
from collections.abc import Callable

from byline.errors import BylineError
from byline_agents.kafka import group
from byline_agents.kafka.cluster import Cluster
from byline_agents.kafka.murmur import partition_of
from byline_agents.kafka.reading import read
from byline_agents.kafka.sending import Sender
from byline_agents.kafka.topics import Topic, describe
from byline_agents.worker import charter
from byline_agents.worker.charter import History
from byline_agents.worker.wire import Erasure

_PATIENCE = 3.0  # seconds before saying what is being waited for


def forget(cluster: Cluster, authors: list[str], say: Callable[[str], None]) -> set[str]:
    """Return, once the workers have erased them, those of the authors who had a state."""
    history = charter.require(cluster)
    partitions = history.charter.partitions
    evidence = Topic(cluster.evidence, history.charter.evidence, partitions)
    changelog = Topic(cluster.changelog, history.charter.changelog, partitions)
    numbers = {author: partition_of(author, partitions) for author in authors}

    weighed = _wait_for(cluster, _posts_so_far(cluster, history), say)
    before, sender = group.ends(cluster, changelog), Sender(cluster, linger_ms=5)
    for author, number in numbers.items():
        sender.send(evidence.name, [(None, Erasure(author).pack())], partition=number)
    sender.flush()
    if not weighed:
        raise BylineError(
            "no worker is running. The erasure is queued, but posts that wait unread may undo it; "
            "start a worker and run this again"
        )
    if not _wait_for(cluster, group.ends(cluster, evidence), say):
        raise BylineError(
            "no worker is running. The erasure is queued, and is done when one starts"
        )

    starts = {number: before[changelog.name, number] for number in numbers.values()}
    records = (record for batch in read(cluster, changelog.name, starts) for record in batch)
    erased = {record.key() for record in records if record.value() is None}
    return {author for author in authors if author.encode() in erased}


def _posts_so_far(cluster: Cluster, history: History) -> group.Offsets:
    posts = describe(cluster, history.sources[-1].name) if history.sources else None
    return group.ends(cluster, posts) if posts else {}


def _wait_for(cluster: Cluster, ends: group.Offsets, say: Callable[[str], None]) -> bool:
    """Wait until the workers have come this far. False if there are none to wait for."""
    started, told = time.monotonic(), False
    while ends:
        done = group.committed(cluster, ends)
        if not (lag := sum(max(end - max(done[each], 0), 0) for each, end in ends.items())):
            break
        if not group.count_workers(cluster):
            return False
        if not told and (told := time.monotonic() - started > _PATIENCE):
            say(f"Waiting for the workers, which are {lag:,} records behind")
        time.sleep(0.3)
    return True
