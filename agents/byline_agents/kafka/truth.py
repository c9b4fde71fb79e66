"""The truth topic: what is known of authors, as a JSON object under each one's name.

A record replaces the author's last, and a null one retracts it.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from byline.truth import Truth, tidied
from byline_agents.kafka.cluster import Cluster
from byline_agents.kafka.reading import read_all
from byline_agents.kafka.sending import deliver
from byline_agents.kafka.topics import ensure_truth_topic

Facts = dict[str, str | int | float | bool | None]
_decode = msgspec.json.Decoder(Facts | None).decode


class Known(NamedTuple):
    facts: dict[str, Facts]  # by author
    faults: list[str]  # authors' last records that hold no labels
    changed: float = 0.0  # the newest record's time, in seconds since 1970

    @property
    def names(self) -> list[str]:
        """Each attribute that has a label, in its first spelling."""
        names: dict[str, str] = {}
        for facts in self.facts.values():
            for name in facts:
                names.setdefault(name.casefold(), name)
        return list(names.values())

    def truth(self, columns: Sequence[str], optional: Sequence[str] = ()) -> Truth:
        """As from a CSV, but that any column may be empty."""
        found: Truth = {name.casefold(): {} for name in columns}
        for author, facts in self.facts.items():
            for name in facts:
                if name.casefold() in found:
                    found[name.casefold()][author] = str(facts[name]).strip()
        return {name: tidied(found[name.casefold()]) for name in columns}


def read_known(cluster: Cluster) -> Known:
    """A bad record retracts too, since compaction will leave nothing else of its author."""
    facts, faults, newest = dict[str, Facts](), dict[bytes | None, str](), 0
    for record in read_all(cluster, cluster.truth):
        newest = max(newest, record.timestamp()[1])
        faults.pop(key := record.key(), None)
        try:
            if not (author := (key or b"").decode()):
                raise ValueError("it has no author for a key")
            facts.pop(author, None)
            if given := _given(_decode(record.value() or b"null") or {}):
                facts[author] = given
        except (ValueError, RecursionError, msgspec.DecodeError) as error:
            cause = "it is not UTF-8" if isinstance(error, UnicodeError) else error
            faults[key] = (
                f"{cluster.truth}[{record.partition()}], offset {record.offset()}: {cause}"
            )
    return Known(facts, list(faults.values()), newest / 1000)


class Sent(NamedTuple):
    changed: int  # authors
    retracted: int  # labels


def amend(cluster: Cluster, rows: Mapping[str, Mapping[str, str | None]]) -> Sent:
    """Set these labels, retract those that are None, and leave an author's others as they are."""
    ensure_truth_topic(cluster)
    known, changes, retracted = read_known(cluster).facts, dict[str, Facts](), 0
    for author, row in rows.items():
        old, named = known.get(author, {}), {name.casefold() for name in row}
        new = {name: old[name] for name in old if name.casefold() not in named} | _given(row)
        if new != old:
            changes[author] = new
            retracted += len({*map(str.casefold, old)} - {*map(str.casefold, new)})
    _write(cluster, changes)
    return Sent(len(changes), retracted)


def retract(cluster: Cluster, authors: Iterable[str]) -> set[str]:
    """Retract all that is known of these authors. Gives those of whom anything was."""
    found = read_known(cluster).facts.keys() & authors
    _write(cluster, {author: {} for author in found})
    return found


def _given(facts: Mapping[str, str | float | None]) -> Facts:
    return {name: value for name, value in facts.items() if value is not None}


def _write(cluster: Cluster, changes: Mapping[str, Facts]) -> None:
    if changes:
        values = (msgspec.json.encode(facts) if facts else None for facts in changes.values())
        deliver(cluster, cluster.truth, zip(changes, values, strict=True), linger_ms=20)
