"""The models on the topic: which is current, and putting another in its place."""

import logging
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from confluent_kafka import KafkaException, TopicPartition

from byline.choices import Codec
from byline.errors import BylineError
from byline.model import Model
from byline.state.layout import Layout
from byline_agents.kafka import charter
from byline_agents.kafka.cluster import Cluster, reason
from byline_agents.kafka.topics import AFRESH, delete_below
from byline_agents.shelf import records
from byline_agents.shelf.records import MANIFESTS, PARTS, Entry, RefusedError

log = logging.getLogger("byline")

KEPT = 10  # models


class Found(NamedTuple):
    entry: Entry
    model: Model


class Shelf:
    """The topic as it stood when this was made. The current model is the newest that is usable.

    `codecs` are those that a model may have beside the application's. Only a worker knows whether
    it has a `--codec`; for others, the oldest model stands for what the workers take.
    """

    def __init__(self, cluster: Cluster, codecs: set[Codec] | None = None) -> None:
        self._cluster = cluster
        self.refused: dict[str, str] = {}  # why, by a model's name or else by itself
        self.withdrawn: set[str] = set()
        entries: dict[str, Entry] = {}
        for entry in records.read_manifests(cluster):
            if isinstance(entry, RefusedError):
                self.refused[str(entry)] = str(entry)
            else:
                entries[entry.manifest.model] = entry
                self.withdrawn.discard(entry.manifest.model)
                if entry.manifest.withdraws:
                    self.withdrawn.add(entry.manifest.withdraws)
        self.entries = sorted(entries.values(), key=lambda each: -each.offset)  # the newest first
        history = charter.find(cluster)
        self.layout: Layout | None = history.charter.layout if history else None
        usual = {self.entries[-1].manifest.layout.codec} if self.entries else set(Codec)
        self._codecs = usual if codecs is None else codecs

    def usable(self, held: Model | None = None) -> Iterator[Found]:
        """The newest first. Those that are passed over join `refused`. `held` is not read again."""
        for entry in self.entries:
            if (name := entry.manifest.model) not in self.withdrawn:
                try:
                    yield Found(entry, held if held and held.name == name else self._read(entry))
                except RefusedError as error:
                    self.refused[name] = str(error)

    def current(self, held: Model | None = None) -> Model | None:
        return next((found.model for found in self.usable(held)), None)

    def rolled_back_after(self, moment: float) -> bool:
        """Whether the newest entry is a rollback, made after so many seconds since 1970."""
        newest = self.entries[0] if self.entries else None
        return bool(newest and newest.manifest.withdraws and newest.time.timestamp() > moment)

    def push(self, saved: bytes, model: Model, by: str) -> None:
        """Make a model the current one. `saved` is its file."""
        self._check(model.name, model.layout())
        records.write_manifest(self._cluster, records.write_parts(self._cluster, saved, model, by))
        self._trim([each for each in self.entries if each.manifest.model != model.name])

    def roll_back(self, name: str | None) -> tuple[str, str]:
        """Withdraw the current model for the one before it, or a named one. Gives both names."""
        usable, topic = self.usable(), self._cluster.models
        if not (current := next((found.model.name for found in usable), None)):
            raise BylineError(f"{topic} has no usable model; check --app")
        if name is None:
            if not (entry := next((found.entry for found in usable), None)):
                raise BylineError(f"{topic} has no usable model from before {current}; push one")
        elif name == current:
            raise BylineError(f"{name} is the current model; name the one to go back to")
        elif entry := next((each for each in self.entries if each.manifest.model == name), None):
            self._read(entry)
        else:
            raise BylineError(f"{topic} has no model {name}; see `byline models list`")
        again = msgspec.structs.replace(entry.manifest, by="rollback", withdraws=current)
        records.write_manifest(self._cluster, again)
        return current, again.model

    def _read(self, entry: Entry) -> Model:
        self._check(entry.manifest.model, entry.manifest.layout)
        return records.read_model(self._cluster, entry.manifest)

    def _check(self, name: str, layout: Layout) -> None:
        """m′ may differ: it only bounds a state, so the application's serves for any model."""
        if (fixed := self.layout) and (
            layout.attributes != fixed.attributes
            or layout.codec not in {fixed.codec, *self._codecs}
        ):
            raise RefusedError(
                f"model {name} is for {layout}, but application {self._cluster.app} holds states "
                f"for {fixed}; train one with those attributes and that codec, or {AFRESH}"
            )

    def _trim(self, others: list[Entry]) -> None:
        if len(others) >= KEPT:
            kept, topic = others[: KEPT - 1], self._cluster.models
            ends = {MANIFESTS: kept[-1].offset, PARTS: min(each.manifest.first for each in kept)}
            try:
                delete_below(self._cluster, [TopicPartition(topic, *end) for end in ends.items()])
            except KafkaException as error:
                log.warning("cannot delete old models from %s: %s", topic, reason(error))
