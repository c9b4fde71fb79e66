"""The commands that feed the stream and follow it."""

import re
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from byline.errors import BylineError
from byline.posts.fields import Fields
from byline_agents.cli import options
from byline_agents.cli.connection import connected
from byline_agents.cli.options import APP, PARTITIONS, TOPIC, option


def demo() -> None:
    """Train, start a worker on an embedded broker, and watch labels settle on real text."""
    from byline_agents.demo.show import run

    run()


def publish(
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="POSTS", help=f"{options.SOURCES} Or a Jetstream's wss:// URL."),
    ] = None,
    labels: Annotated[
        Path | None,
        # A variable of its own: where `train`'s is set, posts must still be sent without labels.
        option("labels", "A CSV of labels, for the truth topic.", "BYLINE_PUBLISH_LABELS"),
    ] = None,
    attribute: Annotated[
        list[str] | None,
        option("attribute", "A column to send; by default, all.", "BYLINE_PUBLISH_ATTRIBUTE"),
    ] = None,
    broker: options.Broker = None,
    app: options.App = APP,
    kafka_config: options.KafkaConfig = None,
    topic: options.Topic = TOPIC,
    partitions: options.Partitions = PARTITIONS,
    replication_factor: options.ReplicationFactor = None,
    speed: Annotated[
        float | None, option("speed", "Pace by post time: 1 is real time, 60 a minute a second.")
    ] = None,
    author_field: options.AuthorField = None,
    text_field: options.TextField = None,
    id_field: options.IdField = None,
    time_field: options.TimeField = None,
) -> None:
    """Send posts to the posts topic, keyed by author; or known labels to the truth topic."""
    from byline.posts.reader import Reader
    from byline.truth import read_rows
    from byline_agents.kafka import truth
    from byline_agents.kafka.publish import publish
    from byline_agents.kafka.topics import ensure_posts_topic
    from byline_agents.terminal import progress
    from byline_agents.terminal.reports import printable

    if not (sources or labels):
        raise typer.BadParameter("give POSTS, --labels or both")
    if attribute and not labels:
        raise typer.BadParameter("--attribute names columns of --labels")
    if speed is not None and not speed > 0:
        raise BylineError("--speed must be above 0")
    fields = Fields(author_field, text_field, id_field, time_field)
    feed = next((each for each in sources or () if re.match("wss?://", each, re.IGNORECASE)), None)
    if feed and (sources != [feed] or speed or any(fields)):
        raise BylineError("a live feed takes no other source, no --speed and no names of fields")
    reader = Reader(() if feed else map(Path, sources or ()), fields, in_columns=False)
    rows = read_rows(labels, attribute or ()) if labels else {}
    with connected(broker, app, kafka_config, replication_factor) as cluster:
        if rows:
            changed, retracted = truth.amend(cluster, rows)
            progress.say(
                f"Sent {printable(', '.join(next(iter(rows.values()))))} to {cluster.truth}: "
                f"{changed:,} of {len(rows):,} authors changed; {retracted:,} labels retracted"
            )
        if not sources:
            return
        posts_topic = ensure_posts_topic(cluster, topic, partitions)
        if feed:
            from byline_agents.feed.follow import follow

            follow(cluster, posts_topic, feed)
            return
        with progress.bars() as bars:
            publish(cluster, topic, progress.reading(bars, reader), speed)
    progress.say(f"{reader.posts:,} posts sent to {topic}")
    reader.check()


def watch(
    authors: Annotated[
        list[str] | None, typer.Argument(metavar="AUTHOR", help="Show only these.")
    ] = None,
    broker: options.Broker = None,
    app: options.App = APP,
    kafka_config: options.KafkaConfig = None,
    new: Annotated[bool, option("new", "Skip the updates already on the topic.")] = False,
    once: Annotated[bool, option("once", "Stop at the end of the topic.")] = False,
    json: Annotated[bool, option("json", "Print JSON Lines, as when piped.")] = False,
) -> None:
    """Follow label updates."""
    from byline.updates import encode_lines
    from byline_agents.kafka.subscribe import subscribe
    from byline_agents.kafka.topics import describe
    from byline_agents.terminal import progress, reports

    wanted = set(authors or ())
    with connected(broker, app, kafka_config) as cluster:
        if not describe(cluster, cluster.labels):
            missing = f"{cluster.labels} does not exist; a worker with --app {app} creates it"
            if once:
                raise BylineError(missing)
            progress.say(f"{missing}. Waiting.")
            new = False  # whatever it comes to hold is new
        while not (labels := describe(cluster, cluster.labels)):
            time.sleep(0.5)
        for updates in subscribe(cluster, labels, only_new=new, follow=not once):
            shown = [update for update in updates if not wanted or update.author in wanted]
            if json or not sys.stdout.isatty():
                sys.stdout.buffer.write(encode_lines(shown))
                sys.stdout.buffer.flush()
            else:
                reports.show_updates(shown)
