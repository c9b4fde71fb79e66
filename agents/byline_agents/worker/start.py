"""Where an application begins reading its posts. The first worker to read them settles that."""

import logging
from datetime import UTC, datetime

from confluent_kafka.admin import OffsetSpec  # type: ignore[attr-defined]
from faust.types import TP

from byline.errors import BylineError
from byline.times import moment_of
from byline_agents.kafka import charter, group
from byline_agents.kafka.charter import History, Note, Source
from byline_agents.kafka.cluster import Cluster
from byline_agents.kafka.topics import Topic

log = logging.getLogger("byline")


def parse_start(text: str) -> datetime | None:
    """The time of the first post to read; None is the earliest.

    No post has a time after the present, so `latest` is any time to come.
    """
    if text in ("earliest", "latest"):
        return None if text == "earliest" else datetime.max.replace(tzinfo=UTC)
    try:
        moment = moment_of(text)
    except ValueError:
        raise BylineError(
            f"--start {text}: give earliest, latest, or a time such as 2025-01-31T12:00:00Z"
        ) from None
    if moment > datetime.now(UTC):
        raise BylineError(f"--start {text} is in the future; to read only new posts, give latest")
    return moment if moment.timestamp() > 0 else None


def reserve(cluster: Cluster, posts: Topic, since: datetime | None) -> None:
    """Note the start before waiting for a model, so that posts which come meanwhile count."""
    if history := charter.find(cluster):
        _note(cluster, posts, history, since)
    elif since:
        source = Source(posts.name, posts.id, _offsets(cluster, posts, since))
        charter.append(cluster, Note(source=source))


def settle(
    cluster: Cluster, posts: Topic, history: History, since: datetime | None
) -> dict[TP, int]:
    """The offsets before which posts are not this application's."""
    history = _note(cluster, posts, history, since)
    first = next(source for source in history.sources if source.id == posts.id)
    if since or first.starts:
        where = f"offsets {first.starts}" if first.starts else "its earliest post"
        log.info("%s counts from %s, as settled when it was first read", posts.name, where)
    return {TP(posts.name, number): offset for number, offset in enumerate(first.starts)}


def _note(cluster: Cluster, posts: Topic, history: History, since: datetime | None) -> History:
    """`since` counts only for a topic whose name is new. One made anew is read whole."""
    if any(source.id == posts.id for source in history.sources):
        return history
    names = [source.name for source in history.sources]
    is_new = posts.name not in names and bool(names or history.charter.notes_sources)
    starts = _offsets(cluster, posts, since) if since and is_new else []
    return charter.write(cluster, Note(source=Source(posts.name, posts.id, starts)))


def _offsets(cluster: Cluster, posts: Topic, since: datetime) -> list[int]:
    ends = group.ends(cluster, posts)
    moment = OffsetSpec.for_timestamp(int(since.timestamp() * 1000))
    found = group.offsets_at(cluster, posts, moment)
    return [found[each] if found[each] >= 0 else ends[each] for each in sorted(ends)]
