"""Starting an application from a replay's states."""

import uuid
from collections.abc import Callable
from itertools import islice

import msgspec

from byline import updates
from byline.errors import BylineError
from byline.store.archive import Archive, Manifest
from byline.tally import Tally
from byline.updates import Update
from byline_agents.kafka import charter
from byline_agents.kafka.charter import Charter, Note
from byline_agents.kafka.cluster import Cluster
from byline_agents.kafka.sending import Sender
from byline_agents.kafka.topics import ensure_own_topics

_CHUNK = 20_000


def seed(
    cluster: Cluster,
    archive: Archive,
    manifest: Manifest,
    partitions: int,
    on_progress: Callable[[int], None],
) -> int:
    """Write each author's state to the changelog, and their labels for subscribers.

    The charter goes first and a note last, so workers refuse an application that has only a part.
    """
    exists = BylineError(
        f"application {cluster.app} exists, and a seed would overwrite what it has counted; "
        "use another --app, or run `byline reset` first"
    )
    if charter.find(cluster):
        raise exists
    evidence, changelog, labels = ensure_own_topics(cluster, partitions)
    ours = msgspec.structs.replace(
        Charter.of(manifest.layout, evidence, changelog), seeding=uuid.uuid4().hex
    )
    if charter.write(cluster, ours).charter != ours:
        raise exists

    tally = Tally(manifest.layout, None, manifest.policy)
    sender, seeded = Sender(cluster, linger_ms=20), 0
    states = ((author, state) for author, state in archive.items() if state)
    while chunk := dict(islice(states, _CHUNK)):
        sender.send(changelog.name, chunk.items())  # by murmur2, as evidence is partitioned
        due = (
            Update(each.author, each.labels, each.evidence, manifest.model, None, None)
            for each in tally.standings(chunk, list(chunk.values()))
        )
        sender.send(labels.name, zip(chunk, map(updates.encode, due), strict=True))
        sender.check()
        on_progress(seeded := seeded + len(chunk))
    sender.flush()
    charter.write(cluster, Note(seeded=True, policy=manifest.policy))
    return seeded
