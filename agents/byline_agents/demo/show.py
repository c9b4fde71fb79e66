"""The demo, start to finish."""

import asyncio
import logging
import socket
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.live import Live

from byline import model_file
from byline.choices import Emit
from byline.model import Model
from byline.posts.batch import Posts
from byline.training.plan import Plan
from byline.training.train import train
from byline_agents.demo import addresses, encore
from byline_agents.demo.addresses import Address, batch
from byline_agents.demo.board import ATTRIBUTE, Board
from byline_agents.demo.broker import embedded
from byline_agents.kafka.publish import publish
from byline_agents.kafka.subscribe import subscribe
from byline_agents.signals import run_until_signal
from byline_agents.terminal import progress
from byline_agents.terminal.logs import log_to_stderr
from byline_agents.terminal.reports import stdout
from byline_agents.web.door import Door
from byline_agents.worker.service import Worker
from byline_agents.worker.supply import Supply

_SENTENCES = 20  # streamed from each address
_PAUSE = 0.5  # seconds between an address's sentences


def run() -> None:
    log_to_stderr(logging.WARNING)
    training, held_out = addresses.load()
    stdout.print("Was a State of the Union address given before 1914, or since?", style="bold")
    stdout.print("Each address is an author here, and each sentence a post.\n")
    stdout.print(
        f"1. Training on {len(training)} addresses (slower the first time, as code compiles)"
    )
    model = _train(training)

    stdout.print("2. Starting a broker and a worker")
    rounds = [
        batch(address.post(sentence) for address in held_out if sentence < len(address.sentences))
        for sentence in range(_SENTENCES)
    ]
    board = Board(held_out, _expected(model, rounds))
    more = encore.rounds(held_out, _SENTENCES) if sys.stdout.isatty() else None
    with (
        TemporaryDirectory(prefix="byline-demo-") as folder,
        embedded() as (cluster, topics),
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        door = Door.at(listener)
        worker = Worker(cluster, topics, Supply(model), Path(folder), emit=Emit.EVERY, door=door)
        page = f"[bold underline]{door.url.origin()}/[/]"
        stdout.print(f"   Its live page is at {page}", markup=True)
        stdout.print(f"3. Streaming {len(held_out)} addresses by presidents it has not seen\n")
        run_until_signal(partial(_perform, worker, rounds, more, board, page))

    if not board.is_complete:
        raise KeyboardInterrupt


def _train(training: list[Address]) -> Model:
    posts = (batch(map(each.post, range(len(each.sentences)))) for each in training)
    eras = {address.name: address.era for address in training}
    presidents = {address.name: address.president for address in training}
    with progress.bars() as bars:
        model = train(
            posts, {ATTRIBUTE: eras}, Plan(groups=presidents), progress.shares(bars, "Fitting")
        )
    return model_file.named(model)


def _expected(model: Model, rounds: list[Posts]) -> int:
    return sum(int((model.weigh(posts).scores.counts > 0).sum()) for posts in rounds)


async def _perform(
    worker: Worker,
    rounds: list[Posts],
    more: Iterator[Posts] | None,
    board: Board,
    page: str,
    stop: asyncio.Event,
) -> None:
    """Run the worker, a publisher and a subscriber, until any of them ends."""
    loop = asyncio.get_running_loop()
    with ThreadPoolExecutor() as threads:
        feed = _paced(rounds, more, board, stop.is_set)
        jobs = [
            asyncio.ensure_future(worker.run(stop)),
            loop.run_in_executor(threads, publish, worker.cluster, worker.topics.posts.name, feed),
            loop.run_in_executor(
                threads, _watch, worker, board, page if more else None, stop.is_set
            ),
        ]
        await asyncio.wait(jobs, return_when=asyncio.FIRST_COMPLETED)
        stop.set()
        await asyncio.gather(*jobs)


def _paced(
    rounds: list[Posts], more: Iterator[Posts] | None, board: Board, stopped: Callable[[], bool]
) -> Iterator[Posts]:
    """A sentence from each address at a time, holding the second until the worker answers."""
    waiting = list(rounds)
    while not stopped():
        if waiting and (board.updates or len(waiting) == len(rounds)):
            yield waiting.pop(0)
        elif more and board.is_complete:
            yield next(more)
        time.sleep(_PAUSE)


def _watch(worker: Worker, board: Board, page: str | None, stopped: Callable[[], bool]) -> None:
    """Show the board and sum it up. With a `page` to point to, then stay until stopped."""
    with Live(board, console=stdout, refresh_per_second=8):
        for updates in subscribe(worker.cluster, worker.topics.labels):
            board.hear(updates)
            if board.is_complete:
                break
            if stopped():
                return
    stdout.print("\nLabelled right, in two bytes of state each:")
    for sentences in (1, 5, _SENTENCES):
        stdout.print(f"  {board.right_after(sentences)} addresses after sentence {sentences}")
    if page:
        stdout.print("\nThe rest of each address now streams in parts, each a new author.")
        stdout.print(f"Watch them at {page}, and press Ctrl-C to end.", markup=True)
        while not stopped():
            time.sleep(0.1)
