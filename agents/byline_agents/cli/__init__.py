"""The `byline` command. Each subcommand imports what it needs when it runs, to start quickly."""

import atexit
import gc
import io
import os
import signal
import sys
from typing import Annotated

import typer

from byline.errors import BylineError, explained
from byline_agents.cli import archives, coref, models, operations, shelf, streams, trainer, worker

# Help is plain text: loading rich to draw it would double the wait.
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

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
for each in (*app.registered_commands, *shelf.models.registered_commands):
    each.short_help = each.callback.__doc__  # or the list of commands would cut it short


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib import metadata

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
    # Imports make many objects and little garbage, so looking for it, then or at exit, is waste.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # more would only spin
    # Unwind on these as on Ctrl-C, so that drafts and temporary folders are removed.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, frame: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="byline")
    except (BylineError, OSError) as error:
        sys.exit(f"byline: {explained(error)}")
