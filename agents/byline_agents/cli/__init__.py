"""The `byline` command. Each subcommand imports what it needs when it runs, to start quickly."""

import io
import signal
import sys
from importlib import metadata
from typing import Annotated

import typer

from byline.errors import BylineError, explained
from byline_agents.cli import archives, coref, models, operations, shelf, streams, trainer, worker

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

for command in (
    streams.demo,
    models.train,
    archives.replay,
    models.evaluate,
    models.inspect,
    models.suggest,
    streams.publish,
    worker.worker,
    trainer.trainer,
    streams.watch,
    operations.lookup,
    operations.forget,
    operations.seed,
    operations.reset,
    coref.coref,
):
    app.command()(command)
app.add_typer(shelf.models, name="models")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"byline {metadata.version('byline')}")
        raise typer.Exit


@app.callback()
def byline(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Label authors from their posts, live on Kafka or from files."""


def main() -> None:
    # Unwind on these as on Ctrl-C, so that drafts and temporary folders are removed.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, frame: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="byline")
    except (BylineError, OSError) as error:
        sys.exit(f"byline: {explained(error)}")
