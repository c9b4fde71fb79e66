"""Progress bars and counts, on stderr."""

from collections.abc import Callable, Iterator
from functools import partial

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

from byline.posts.batch import Batch
from byline.posts.reader import Reader
from byline.threads import ahead
from byline_agents.terminal.reports import printable

_SHOWN = 5
_stderr = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(message: str) -> None:
    _stderr.print(message)


def bars() -> Progress:
    """Bars that show only on a terminal, and vanish when done."""
    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    return Progress(
        *columns,
        console=_stderr,
        transient=True,
        redirect_stdout=False,
        disable=not _stderr.is_terminal,
    )


def reading(progress: Progress, reader: Reader, early: bool = False) -> Iterator[Batch]:
    """The reader's batches under a bar, and then its counts.

    With `early`, another core reads a batch ahead, unless some of the input is a pipe.
    """
    bar = progress.add_task("Reading", total=(size := reader.size))
    for posts in ahead(reader) if early and size is not None else reader:
        progress.update(bar, completed=reader.bytes_read, description=f"{reader.posts:,} posts")
        yield posts
    progress.remove_task(bar)
    repeats = f" ({reader.repeats:,} as repeats)" if reader.repeats else ""
    counts = f"{reader.skipped:,} skipped{repeats}, {reader.bad:,} bad"
    before = f", {reader.counted_before:,} counted before" if reader.counted_before else ""
    say(f"Read {reader.posts:,} posts; {counts}{before}")
    for example in reader.first_bad:
        say(f"  {printable(example)}")
    for table in reader.left_out[:_SHOWN]:
        say(f"Left out {printable(table)}")
    if len(reader.left_out) > _SHOWN:
        say(f"Left out {len(reader.left_out) - _SHOWN:,} more files")


def reading_whole(progress: Progress, reader: Reader) -> Iterator[Batch]:
    """As `reading`, for work that must not go on from damaged input."""
    yield from reading(progress, reader, early=True)
    reader.check()


def shares(progress: Progress, name: str) -> Callable[[float], None]:
    """A bar that is told each share of its work."""
    return partial(progress.advance, progress.add_task(name, total=1))
