"""The commands that manage the models topic."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from byline_agents.cli import options
from byline_agents.cli.connection import connected
from byline_agents.cli.options import APP, option

models = typer.Typer(no_args_is_help=True, help="List, push and roll back the workers' models.")


@models.command("list")
def list_models(
    broker: options.Broker = None,
    app: options.App = APP,
    kafka_config: options.KafkaConfig = None,
    json: Annotated[bool, option("json", "Print JSON Lines, for scripts.")] = False,
) -> None:
    """Show the models on the topic, the newest first, and which is current."""
    import msgspec

    from byline_agents.shelf.shelf import Shelf
    from byline_agents.terminal import progress, shelf
    from byline_agents.terminal.reports import printable

    with connected(broker, app, kafka_config) as cluster:
        rows = shelf.rows_of(found := Shelf(cluster))
    if json:
        sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(rows))
    elif rows:
        shelf.show(rows)
    if not rows:
        progress.say(f"{cluster.models} has no model")
    for refusal in found.refused.values():
        progress.say(f"Refused: {printable(refusal)}")


@models.command()
def push(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file made by `byline train`.")],
    broker: options.Broker = None,
    app: options.App = APP,
    kafka_config: options.KafkaConfig = None,
    replication_factor: options.ReplicationFactor = None,
) -> None:
    """Make a model the current one, without testing its quality."""
    from byline import model_file
    from byline_agents.shelf.shelf import Shelf
    from byline_agents.terminal.progress import say

    model = model_file.loads(saved := model_file.read(file), str(file))
    with connected(broker, app, kafka_config, replication_factor) as cluster:
        Shelf(cluster).push(saved, model, "push")
    say(f"Model {model.name} is now current on {cluster.models}")


@models.command()
def rollback(
    model: Annotated[
        str | None,
        typer.Argument(metavar="MODEL", help="Its name in the list; by default, the one before."),
    ] = None,
    broker: options.Broker = None,
    app: options.App = APP,
    kafka_config: options.KafkaConfig = None,
) -> None:
    """Withdraw the current model, and go back to an earlier one."""
    from byline_agents.shelf.shelf import Shelf
    from byline_agents.terminal.progress import say

    with connected(broker, app, kafka_config) as cluster:
        withdrawn, current = Shelf(cluster).roll_back(model)
    say(f"Model {current} is current again on {cluster.models}; {withdrawn} is withdrawn")
