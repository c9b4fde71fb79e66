"""The layout topic: what was settled when an application began.

Its first record is the *charter*, which says what the stored states mean. A worker checks it
before joining the group, so one with the wrong model stops without disturbing the others. *Notes*
follow; only where reading begins may be noted earlier, by a worker that waits for its first model.
Workers can write at the same moment, so each reads back, and the first record stands.
"""

import re
from itertools import takewhile
from typing import NamedTuple

import msgspec
from confluent_kafka import OFFSET_BEGINNING

from byline.errors import BylineError
from byline.state.layout import PLAIN, Layout, Policy
from byline.versions import Versioned, decode_versioned
from byline_agents.kafka.cluster import Cluster
from byline_agents.kafka.reading import read
from byline_agents.kafka.sending import deliver
from byline_agents.kafka.topics import AFRESH, Topic, describe

VERSION = 1  # of the charter, the changelog and the state folder
_is_early_note = re.compile(rb'{"source":').match


class Charter(Versioned, omit_defaults=True):
    partitions: int
    layout: Layout
    evidence: str  # the topic's id
    changelog: str
    notes_sources: bool = False  # if not, its workers may have read topics that no note names
    seeding: str | None = None  # names the run of `byline seed` that began the application

    @classmethod
    def of(cls, layout: Layout, evidence: Topic, changelog: Topic) -> "Charter":
        return cls(
            VERSION, evidence.partitions, layout, evidence.id, changelog.id, notes_sources=True
        )


class Source(msgspec.Struct):
    """A posts topic that workers have read."""

    name: str
    id: str
    starts: list[int]  # the offset to begin at in each partition, where it is not the earliest


class Note(msgspec.Struct, omit_defaults=True):
    seeded: bool = False
    source: Source | None = None
    policy: Policy | None = None  # that of the worker or seed that started last


class History(NamedTuple):
    charter: Charter
    notes: list[Note]

    @property
    def sources(self) -> list[Source]:
        return [note.source for note in self.notes if note.source]

    @property
    def policy(self) -> Policy:
        return next((note.policy for note in reversed(self.notes) if note.policy), PLAIN)


def agree(cluster: Cluster, ours: Charter) -> History:
    """Raise unless this charter fits the application's; make it so, if there is none."""
    history = _read(cluster) or write(cluster, ours)
    standing = _whole(cluster, history).charter
    if standing.layout != ours.layout:
        raise BylineError(
            f"application {cluster.app} holds states for {standing.layout}, but this worker has "
            f"{ours.layout}; use a model and codec that match, or {AFRESH}"
        )
    if (standing.evidence, standing.changelog) != (ours.evidence, ours.changelog):
        raise _deleted(cluster)
    if standing.partitions != ours.partitions:
        raise BylineError(
            f"{cluster.evidence} had {standing.partitions} partitions and now has "
            f"{ours.partitions}, which parts authors from their states; {AFRESH}"
        )
    return history


def find(cluster: Cluster) -> History | None:
    return _read(cluster) if describe(cluster, cluster.layout) else None


def require(cluster: Cluster) -> History:
    """The history of an application that exists and has its states."""
    if not (history := find(cluster)):
        raise absent(cluster)
    for name, known in (
        (cluster.evidence, history.charter.evidence),
        (cluster.changelog, history.charter.changelog),
    ):
        if not (topic := describe(cluster, name)) or topic.id != known:
            raise _deleted(cluster)
    return _whole(cluster, history)


def append(cluster: Cluster, record: Charter | Note) -> None:
    deliver(cluster, cluster.layout, [(None, msgspec.json.encode(record))], partition=0)


def write(cluster: Cluster, record: Charter | Note) -> History:
    append(cluster, record)
    if not (history := _read(cluster)):
        raise BylineError(f"{cluster.layout} lost the record just written to it; try again")
    return history


def _whole(cluster: Cluster, history: History) -> History:
    if history.charter.seeding and not any(note.seeded for note in history.notes):
        raise BylineError(
            f"application {cluster.app} is not fully seeded; wait for `byline seed` to end, "
            "or if it failed, run `byline reset` and seed again"
        )
    return history


def absent(cluster: Cluster) -> BylineError:
    return BylineError(f"there is no application {cluster.app} at {cluster.broker}; check --app")


def _deleted(cluster: Cluster) -> BylineError:
    return BylineError(
        f"{cluster.evidence} or {cluster.changelog} was deleted, and with it what application "
        f"{cluster.app} had counted; {AFRESH}"
    )


def _read(cluster: Cluster) -> History | None:
    batches = read(cluster, cluster.layout, {0: OFFSET_BEGINNING})
    values = [record.value() or b"" for records in batches for record in records]
    first = len(list(takewhile(_is_early_note, values)))
    if first == len(values):
        return None
    try:
        charter = decode_versioned(
            values.pop(first), Charter, VERSION, f"application {cluster.app}"
        )
        return History(charter, [msgspec.json.decode(value, type=Note) for value in values])
    except msgspec.DecodeError as error:
        raise BylineError(
            f"{cluster.layout} is not byline's ({error}); use another --app"
        ) from error
