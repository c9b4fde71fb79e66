"""Where an application begins reading its posts. Its first worker settles that for all."""

from datetime import UTC, datetime

from confluent_kafka.admin import OffsetSpec  # type: ignore[attr-defined]
from faust.types import TP

from byline.errors import BylineError
from byline_agents.kafka import group
from byline_agents.kafka.cluster import Cluster
from byline_agents.kafka.topics import Topics
from byline_agents.worker import charter
from byline_agents.worker.charter import History, Note, Source


def parse_start(text: str) -> datetime | None:
    """The time of the first post to read; None is the earliest.

    No post has a time after the present, so `latest` is any time to come.
    """
    if text in ("earliest", "latest"):
        return None if text == "earliest" else datetime.max.replace(tzinfo=UTC)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise BylineError(
            f"--start {text}: give earliest, latest, or a time such as 2025-01-31T12:00:00Z"
        ) from None
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if moment > datetime.now(UTC):
        raise BylineError(f"--start {text} is in the future; to read only new posts, give latest")
    return moment if moment.timestamp() > 0 else None


def settle(
    cluster: Cluster, topics: Topics, history: History, since: datetime | None
) -> dict[TP, int]:
    """The offsets before which posts are not this application's."""
    posts = topics.posts
    if not history.sources or history.sources[-1].id != posts.id:
        starts = []
        if since and not history.sources and not any(group.ends(cluster, topics.evidence).values()):
            ends = group.ends(cluster, posts)
            found = group.offsets_at(
                cluster, posts, OffsetSpec.for_timestamp(int(since.timestamp() * 1000))
            )
            starts = [found[each] if found[each] >= 0 else ends[each] for each in sorted(ends)]
        history = charter.write(cluster, Note(source=Source(posts.name, posts.id, starts)))
    first = next(source for source in history.sources if source.id == posts.id)
    return {TP(posts.name, number): offset for number, offset in enumerate(first.starts)}
