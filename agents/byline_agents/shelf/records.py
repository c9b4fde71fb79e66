"""How a model lies on its topic: parts in one partition, and then a manifest in the other.

Nothing but a manifest makes a model count, so a writer that dies leaves only unread parts.
"""

import hashlib
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from typing import Annotated, NamedTuple

import msgspec
from confluent_kafka import OFFSET_BEGINNING, Message

from byline import model_file
from byline.errors import BylineError
from byline.model import Model
from byline.state.layout import Layout
from byline.versions import Versioned, decode_versioned
from byline_agents.kafka import group
from byline_agents.kafka.cluster import Cluster
from byline_agents.kafka.reading import OffsetError, read
from byline_agents.kafka.sending import deliver
from byline_agents.kafka.topics import describe, ensure_models_topic

VERSION = 1
MANIFESTS, PARTS = 0, 1  # the partitions
PART = 900_000  # bytes
_Name = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{8}\Z")]


class RefusedError(BylineError):
    """A model that cannot be used, however often it is read."""


class Manifest(Versioned, omit_defaults=True):
    model: _Name
    sha256: str  # of its whole file
    size: Annotated[int, msgspec.Meta(gt=0, le=model_file.SIZE_LIMIT)]
    first: Annotated[int, msgspec.Meta(ge=0, lt=2**62)]  # no part has a lower offset
    layout: Layout
    by: str  # the command that wrote this
    withdraws: _Name | None = None  # the model that a rollback took out of use

    @property
    def keys(self) -> list[bytes]:
        return [f"{self.sha256}/{start}".encode() for start in range(0, self.size, PART)]


class Entry(NamedTuple):
    manifest: Manifest
    offset: int
    time: datetime


def write_parts(cluster: Cluster, saved: bytes, model: Model, by: str) -> Manifest:
    first = group.ends(cluster, ensure_models_topic(cluster))[cluster.models, PARTS]
    checksum = hashlib.sha256(saved).hexdigest()
    manifest = Manifest(VERSION, model.name, checksum, len(saved), first, model.layout(), by)
    parts = (saved[start : start + PART] for start in range(0, len(saved), PART))
    deliver(cluster, cluster.models, zip(manifest.keys, parts, strict=True), partition=PARTS)
    return manifest


def write_manifest(cluster: Cluster, manifest: Manifest) -> None:
    record = manifest.model, msgspec.json.encode(manifest)
    deliver(cluster, cluster.models, [record], partition=MANIFESTS)


def read_manifests(cluster: Cluster) -> Iterator[Entry | RefusedError]:
    if describe(cluster, cluster.models):
        for records in read(cluster, cluster.models, {MANIFESTS: OFFSET_BEGINNING}):
            yield from map(_entry_of, records)


def read_model(cluster: Cluster, manifest: Manifest) -> Model:
    name, keys = f"model {manifest.model}", manifest.keys
    parts = dict.fromkeys(keys, b"")
    # A copy of the topic on another cluster has other offsets.
    for start in (manifest.first, OFFSET_BEGINNING):
        with suppress(OffsetError), closing(read(cluster, cluster.models, {PARTS: start})) as found:
            while not all(parts.values()) and (records := next(found, None)) is not None:
                for record in records:
                    if (key := record.key()) in parts:
                        parts[key] = record.value() or b""
        if all(parts.values()):
            break
    if missing := sum(not part for part in parts.values()):
        raise RefusedError(f"{name} lacks {missing} of its {len(keys)} parts; push it again")
    if hashlib.sha256(saved := b"".join(parts.values())).hexdigest() != manifest.sha256:
        raise RefusedError(f"{name} is corrupt: its checksum does not match; push it again")
    parts.clear()
    try:
        model = model_file.loads(saved, name)
    except BylineError as error:
        raise RefusedError(error) from error
    if (model.name, model.layout()) != (manifest.model, manifest.layout):
        raise RefusedError(f"{name} is not what its manifest says; push it again")
    return model


def _entry_of(record: Message) -> Entry | RefusedError:
    where, value = f"{record.topic()}, offset {record.offset()}", record.value() or b""
    try:
        manifest = decode_versioned(value, Manifest, VERSION, f"the manifest at {where}")
        time = datetime.fromtimestamp(max(record.timestamp()[1], 0) / 1000, UTC)
        return Entry(manifest, record.offset() or 0, time)
    except BylineError as error:
        return RefusedError(error)
    except (ValueError, OverflowError, RecursionError, msgspec.DecodeError) as error:
        return RefusedError(f"{where} is no manifest ({error}); use `byline models push`")
