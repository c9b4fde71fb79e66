"""Sending posts to the posts topic, keyed by author."""

import time
from collections.abc import Iterable
from datetime import datetime
from operator import attrgetter

from byline.errors import BylineError
from byline.posts import plain
from byline.posts.batch import Batch, Post
from byline.times import moment_of
from byline_agents.kafka.cluster import Cluster
from byline_agents.kafka.sending import Sender

# A post with no id carries its line number, so that the worker rounds as a replay does.
POSITION_HEADER = "byline.position"
_GRACE = 5.0  # seconds for queued posts to go out after Ctrl-C or an error
_author = attrgetter("author")


def publish(
    cluster: Cluster, topic: str, batches: Iterable[Batch], speed: float | None = None
) -> None:
    """Return once the broker has every post. With a speed, pace them by their times."""
    sender, pace = Sender(cluster, linger_ms=20), Pace(speed) if speed else None
    try:
        for posts in batches:
            records = zip(
                map(_author, posts.records), map(plain.encode, posts.records), strict=True
            )
            if not pace and posts.has_id.all():
                sender.send(topic, records)
            else:
                lines = posts.positions.tolist()
                for post, record, line in zip(posts.records, records, lines, strict=True):
                    if pace:
                        pace.wait_for(post, line)
                    headers = [] if post.id else [(POSITION_HEADER, str(line))]
                    sender.send(topic, [record], headers=headers)
            sender.check()
    except BaseException:
        sender.flush(_GRACE)
        raise
    sender.flush()


class Pace:
    """A clock that runs `speed` times as fast as the posts' own, from the first post's time."""

    def __init__(self, speed: float) -> None:
        self._speed = speed
        self._origin: tuple[datetime, float] | None = None

    def wait_for(self, post: Post, line: int) -> None:
        """A post that is late, or has no time, does not wait."""
        if not post.time:
            return
        try:
            written = moment_of(post.time)
        except ValueError:
            raise BylineError(
                f"line {line:,}: --speed needs ISO 8601 times, not {post.time!r}"
            ) from None
        first, started = self._origin = self._origin or (written, time.monotonic())
        due = started + (written - first).total_seconds() / self._speed
        while (delay := due - time.monotonic()) > 0:
            time.sleep(min(delay, 3600))
