"""The commands that talk to Kafka."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from byline.choices import Emit
from byline.errors import BylineError
from byline_agents.cli import options
from byline_agents.cli.options import APP, BROKER, PARTITIONS, TOPIC, option

if TYPE_CHECKING:
    from byline_agents.kafka.cluster import Cluster


def demo() -> None:
    """Train, start a worker on an embedded broker, and watch labels settle on real text."""
    from byline_agents.demo.show import run

    run()


def publish(
    sources: options.Sources,
    broker: options.Broker = BROKER,
    app: options.App = APP,
    topic: options.Topic = TOPIC,
    partitions: options.Partitions = PARTITIONS,
    speed: Annotated[
        float | None, option("speed", "Pace by post time: 1 is real time, 60 a minute a second.")
    ] = None,
) -> None:
    """Send posts to the posts topic, keyed by author."""
    from byline.posts.reader import Reader
    from byline_agents.kafka.publish import publish
    from byline_agents.kafka.topics import ensure_posts_topic
    from byline_agents.terminal import progress

    if speed is not None and not speed > 0:
        raise BylineError("--speed must be above 0")
    reader = Reader(sources)
    with _connected(broker, app) as cluster:
        ensure_posts_topic(cluster, topic, partitions)
        with progress.bars() as bars:
            publish(cluster, topic, progress.reading(bars, reader), speed)
    progress.say(f"{reader.posts:,} posts sent to {topic}")
    reader.check()


def worker(
    model: options.ModelFile,
    broker: options.Broker = BROKER,
    app: options.App = APP,
    topic: options.Topic = TOPIC,
    state_dir: Annotated[
        Path, option("state-dir", "Where this worker keeps its copy of the states.")
    ] = Path("byline-state"),
    partitions: options.Partitions = PARTITIONS,
    codec: options.OtherCodec = None,
    emit: options.EmitRule = Emit.CHANGES,
    port: Annotated[
        int | None, option("port", "Serve /healthz and /readyz on loopback.", min=1, max=65535)
    ] = None,
) -> None:
    """Run the stream job: posts in, label updates out."""
    from byline import model_file
    from byline_agents.kafka.topics import ensure_topics
    from byline_agents.worker.service import Worker, run_until_signal

    with _connected(broker, app) as cluster:
        loaded = model_file.load(model)
        topics = ensure_topics(cluster, topic, partitions)
        run_until_signal(Worker(cluster, topics, loaded, state_dir, codec, emit, port).run)


def watch(
    authors: Annotated[
        list[str] | None, typer.Argument(metavar="[AUTHOR]...", help="Show only these.")
    ] = None,
    broker: options.Broker = BROKER,
    app: options.App = APP,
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
    with _connected(broker, app) as cluster:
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


@contextmanager
def _connected(broker: str, app: str) -> Iterator["Cluster"]:
    from confluent_kafka import KafkaException

    from byline_agents.kafka.cluster import Cluster, reason
    from byline_agents.terminal.logs import log_to_stderr

    log_to_stderr()
    try:
        yield Cluster(broker, app)
    except KafkaException as error:
        raise BylineError(f"Kafka at {broker}: {reason(error)}") from error
