"""The posts that a trainer learns from: its archives, and all that the topic still holds."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from confluent_kafka import OFFSET_BEGINNING

from byline.errors import BylineError
from byline.posts.batch import Batch
from byline.posts.reader import Reader
from byline.posts.repeats import Repeats
from byline_agents.kafka import group
from byline_agents.kafka.cluster import Cluster
from byline_agents.kafka.reading import OffsetError, read
from byline_agents.kafka.topics import describe
from byline_agents.kafka.values import Values

log = logging.getLogger("byline")


class NothingYetError(BylineError):
    """There are no posts or no labels, which a service waits for."""


def history(
    cluster: Cluster, name: str, archives: Sequence[Path], values: Values
) -> Iterator[Batch]:
    """Batches, which may be empty. Partitions come in turn, so the same posts give one model."""
    ends = group.ends(cluster, topic) if (topic := describe(cluster, name)) else {}
    if not (archives or any(ends.values())):
        raise NothingYetError(f"{name} has no posts; publish some, name archives, or check --topic")
    repeats = Repeats()
    if archives:
        yield from map(repeats.without, reader := Reader(archives, values.fields))
        for note in (*reader.left_out[:5], *reader.first_bad):
            log.warning("left out %s", note)
        reader.check()
    for (_, partition), end in sorted(ends.items()):
        yield from map(repeats.without, _partition(cluster, name, partition, end, values))


def _partition(
    cluster: Cluster, topic: str, number: int, end: int, values: Values
) -> Iterator[Batch]:
    """Up to a fixed end, since a live topic has none."""
    has_warned = False
    while end:
        batches = read(cluster, topic, {number: OFFSET_BEGINNING})
        with suppress(OffsetError), closing(batches):  # retention may overtake the reading
            for records in batches:
                offsets = np.array([record.offset() for record in records], np.int64)
                count = int(np.searchsorted(offsets, end))
                wanted = [record.value() or b"" for record in records[:count]]
                posts, _, _, bad = values.decode(wanted, offsets[:count])
                if bad and not has_warned:
                    place, has_warned = f"{topic}[{number}], offset {offsets[bad[0].row]}", True
                    log.warning(
                        "bad records are left out; the first, at %s: %s", place, bad[0].cause
                    )
                yield posts
                if count < len(records):
                    break
            return
