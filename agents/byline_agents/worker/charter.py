"""The charter: what an application's stored states mean, fixed by its first worker.

It is the first record of the layout topic. A worker checks it before joining the group, so one
with the wrong model stops without disturbing the others or writing anything.
"""

from contextlib import closing

import msgspec
from confluent_kafka import OFFSET_BEGINNING

from byline.errors import BylineError
from byline.state.layout import Layout
from byline_agents.kafka.cluster import Cluster
from byline_agents.kafka.reading import read
from byline_agents.kafka.sending import Sender
from byline_agents.kafka.topics import Topics

VERSION = 1  # of the charter, the changelog and the state folder


class _Versioned(msgspec.Struct):
    version: int


class Charter(_Versioned):
    partitions: int
    layout: Layout
    evidence: str  # the topic's id
    changelog: str


def agree(cluster: Cluster, topics: Topics, layout: Layout) -> None:
    """Raise unless this layout is the application's; make it so, if it has none."""
    partitions = topics.evidence.partitions
    ours = Charter(VERSION, partitions, layout, topics.evidence.id, topics.changelog.id)
    if not (stored := _first_record(cluster)):
        sender = Sender(cluster, linger_ms=0)
        sender.send(cluster.layout, [(None, msgspec.json.encode(ours))], partition=0)
        sender.flush()
        stored = _first_record(cluster)  # another worker may have been quicker
    standing = _decode(cluster, stored)
    if standing.layout != layout:
        raise BylineError(
            f"application {cluster.app} holds states for {standing.layout}, but this worker has "
            f"{layout}; use a model and codec that match, or start afresh with another --app"
        )
    if (standing.evidence, standing.changelog) != (ours.evidence, ours.changelog):
        raise BylineError(
            f"{cluster.evidence} or {cluster.changelog} was deleted, and with it what application "
            f"{cluster.app} had counted; start afresh with another --app"
        )
    if standing.partitions != partitions:
        raise BylineError(
            f"{cluster.evidence} had {standing.partitions} partitions and now has {partitions}, "
            "which parts authors from their states; start afresh with another --app"
        )


def _first_record(cluster: Cluster) -> bytes:
    with closing(read(cluster, cluster.layout, {0: OFFSET_BEGINNING})) as batches:
        return next((records[0].value() or b"" for records in batches if records), b"")


def _decode(cluster: Cluster, stored: bytes) -> Charter:
    try:
        if (version := msgspec.json.decode(stored, type=_Versioned).version) != VERSION:
            raise BylineError(
                f"application {cluster.app} has state format {version}, "
                f"but this byline reads {VERSION}; upgrade byline"
            )
        return msgspec.json.decode(stored, type=Charter)
    except msgspec.DecodeError as error:
        raise BylineError(
            f"{cluster.layout} is not byline's ({error}); use another --app"
        ) from error
