"""Posts and the position that follows them, stored in one Kafka transaction."""

import time

from confluent_kafka import KafkaException

from byline.errors import BylineError
from byline.posts import plain
from byline.posts.batch import Post
from byline_agents.feed.position import Position
from byline_agents.kafka.cluster import PATIENCE, Cluster, reason
from byline_agents.kafka.reading import read_all
from byline_agents.kafka.sending import produce
from byline_agents.kafka.topics import Topic, describe_all, ensure_position_topic
from byline_agents.kafka.transactions import SoleWriter, is_fenced

_CHECK = 2.0  # seconds between looks at the topics' ids


class Logbook:
    """The position belongs to the posts topic, which outlives applications and serves several.

    Each selection of authors has a topic to itself: in a shared one, another publisher's open
    transaction would hide the latest position from a reader.
    """

    def __init__(self, cluster: Cluster, posts: Topic, selection: str) -> None:
        self._cluster, self._posts = cluster, posts
        self.name = f"{posts.name}.jetstream" + (selection and f"-{selection}")
        try:
            self._topics = posts, ensure_position_topic(cluster, self.name)
        except KafkaException as error:
            raise BylineError(
                f"cannot use {self.name}, which keeps the feed's position: {reason(error)}"
            ) from error
        self._checked = time.monotonic()
        settings = {
            "transaction.timeout.ms": int(PATIENCE * 1000),
            "linger.ms": 50,  # a commit sends at once
        }
        self._writer = SoleWriter(cluster, self.name, settings)

    def read(self) -> Position:
        """The stored position, which is final only after `claim`."""
        stored = {each.key(): each.value() for each in read_all(self._cluster, self.name)}
        kept = {key: value for key, value in stored.items() if key and value}
        return Position.restore(kept, self._posts.id, self.name)

    def claim(self) -> None:
        try:
            self._writer.claim()
        except KafkaException as error:
            raise BylineError(
                f"cannot begin Kafka transactions as {self.name}: {reason(error)}; "
                "check the ACLs and transaction.state.log.* on the brokers"
            ) from error

    def commit(self, posts: list[Post], position: Position) -> None:
        self._check_topics()
        records = [(post.author, plain.encode(post)) for post in posts]
        try:
            with self._writer.transaction() as producer:
                produce(producer, self._posts.name, records)
                produce(producer, self.name, position.take_changes(), partition=0)
        except KafkaException as error:
            raise self._failure(error) from error

    def _check_topics(self) -> None:
        """The producer would go on into a new topic of the same name, and the position be wrong."""
        if time.monotonic() - self._checked < _CHECK:
            return
        found = describe_all(self._cluster, [topic.name for topic in self._topics], PATIENCE)
        for topic in self._topics:
            if not (current := found[topic.name]) or current.id != topic.id:
                raise BylineError(
                    f"{topic.name} has been deleted, and so the feed's position is void; "
                    "run the command again, with a cursor in the URL to choose its start"
                )
        self._checked = time.monotonic()

    def _failure(self, error: KafkaException) -> BylineError:
        if is_fenced(error):
            return BylineError(
                f"fenced: another publisher has taken over the feed into {self._posts.name}, or "
                f"this one stood still for {PATIENCE:.0f} s. The next goes on from the last commit"
            )
        return BylineError(
            f"Kafka did not commit posts to {self._posts.name}: {reason(error)}. "
            "Run the command again to go on from the last commit"
        )
