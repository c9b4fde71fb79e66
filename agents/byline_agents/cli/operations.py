"""The commands that act on an application's authors, or on the whole of it."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from byline.errors import BylineError
from byline_agents.cli import options
from byline_agents.cli.connection import connected
from byline_agents.cli.options import APP, PARTITIONS, option

if TYPE_CHECKING:
    from byline.updates import Standing


def _author(name: str) -> str:
    from byline.posts.batch import LONGEST_NAME

    if not (0 < len(name) <= LONGEST_NAME and options.is_utf8(name)):
        raise typer.BadParameter(f"an author is 1 to {LONGEST_NAME} characters of UTF-8")
    return name


def lookup(
    context: typer.Context,
    author: Annotated[str, typer.Argument(metavar="AUTHOR", callback=_author)],
    worker: Annotated[str | None, option("worker", "Ask the worker at this HOST:PORT.")] = None,
    token: options.Token = None,
    state_dir: options.ReplayState = None,
    broker: options.Broker = None,
    app: options.App = APP,
    kafka_config: options.KafkaConfig = None,
) -> None:
    """Print one author's labels, from a worker, the changelog or a replay's state."""
    from byline import updates

    if state_dir and _means_folder(context):
        found = _look_in_folder(state_dir, author)
    elif worker:
        found = _ask_worker(worker, token, author)
    else:
        from byline_agents.operations.lookup import lookup

        with connected(broker, app, kafka_config) as cluster:
            found = lookup(cluster, author)
    if not found:
        raise BylineError(f"there is no state for {author!r}")
    sys.stdout.buffer.write(updates.encode_lines([found]))


def forget(
    context: typer.Context,
    authors: Annotated[
        list[str],
        typer.Argument(metavar="AUTHOR", callback=lambda names: list(map(_author, names))),
    ],
    state_dir: options.ReplayState = None,
    broker: options.Broker = None,
    app: options.App = APP,
    kafka_config: options.KafkaConfig = None,
) -> None:
    """Erase authors from an application, or from a replay's state."""
    from byline_agents.terminal.progress import say

    if state_dir and _means_folder(context):
        from byline.store import archive as archives

        with archives.changing(state_dir) as archive:
            erased, place = set(filter(archive.forget, authors)), str(state_dir)
    else:
        from byline_agents.operations.forget import forget

        with connected(broker, app, kafka_config) as cluster:
            erased, place = forget(cluster, authors, say), f"application {app}"
    for author in dict.fromkeys(authors):
        say(f"{place}: {'erased' if author in erased else 'there was no state for'} {author!r}")


def seed(
    state_dir: Annotated[
        Path, typer.Argument(metavar="DIR", help="The --state-dir of `byline replay`.")
    ],
    broker: options.Broker = None,
    app: options.App = APP,
    kafka_config: options.KafkaConfig = None,
    partitions: options.Partitions = PARTITIONS,
    replication_factor: options.ReplicationFactor = None,
) -> None:
    """Start an application from a replayed archive, so that live posts add to it."""
    from byline.store import archive as archives
    from byline_agents.operations.seed import seed
    from byline_agents.terminal import progress

    with (
        archives.reading(state_dir) as (archive, manifest),
        connected(broker, app, kafka_config, replication_factor) as cluster,
        progress.bars() as bars,
    ):
        if not archive.is_finished:
            raise BylineError(f"{state_dir}: its last replay has not finished; run it to its end")
        bar = bars.add_task("Seeding", total=None)
        seeded = seed(
            cluster,
            archive,
            manifest,
            partitions,
            lambda count: bars.update(bar, description=f"{count:,} authors"),
        )
    progress.say(f"{seeded:,} authors seeded; workers of {app} need {manifest.layout}")


def reset(
    broker: options.Broker = None,
    app: options.App = APP,
    kafka_config: options.KafkaConfig = None,
    state_dir: options.WorkerState = options.STATE_DIR,
    yes: Annotated[bool, option("yes", "Do not ask.")] = False,
) -> None:
    """Delete an application's states, labels, models and offsets, so that it can start afresh."""
    from byline_agents.kafka.topics import describe
    from byline_agents.operations.reset import reset
    from byline_agents.terminal.progress import say
    from byline_agents.worker import folder

    def confirm(topics: list[str]) -> None:
        say(f"At {cluster.broker}, this deletes the consumer group {app} and {', '.join(topics)}.")
        if not yes:
            typer.confirm("Every label and state will be lost. Go on?", abort=True, err=True)

    with connected(broker, app, kafka_config) as cluster:
        changelog = describe(cluster, cluster.changelog)
        reset(cluster, confirm)
        folder.clear(state_dir, cluster, changelog)
    say(f"Application {app} is reset; its posts and truth topics are untouched")


def _means_folder(context: typer.Context) -> bool:
    """Given both a folder and an application, the command line outweighs variables."""

    def weight(name: str) -> int:
        source = context.get_parameter_source(name)
        return {"COMMANDLINE": 2, "ENVIRONMENT": 1}.get(source.name, 0) if source else 0

    folder, live = (
        weight("state_dir"),
        max(map(weight, ("broker", "app", "kafka_config", "worker"))),
    )
    if folder == live:
        raise BylineError("both a replay's --state-dir and a live application are given; give one")
    return folder > live


def _look_in_folder(state_dir: Path, author: str) -> "Standing | None":
    from byline.store import archive as archives
    from byline.tally import Tally

    with archives.reading(state_dir) as (archive, manifest):
        return Tally(manifest.layout, None, manifest.policy).standing(author, archive.state(author))


def _ask_worker(worker: str, token: str | None, author: str) -> "Standing | None":
    import asyncio

    from byline_agents.web.asking import ask
    from byline_agents.web.door import authors_url, check_token

    return asyncio.run(ask(authors_url(worker, "--worker"), author, check_token(token), 15))
