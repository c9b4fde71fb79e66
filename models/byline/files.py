"""Files that appear whole or not at all, and that one process writes at a time."""

import fcntl
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

from byline.errors import BylineError

STDOUT = Path("-")


def is_stream(path: Path) -> bool:
    """Whether it is stdout, a pipe or a device, which cannot be swapped for a finished file."""
    inherited = str(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/"))
    return path == STDOUT or inherited or (path.exists() and not path.is_file())


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file that takes the place of `path` only if the block succeeds."""
    if is_stream(path):
        with nullcontext(sys.stdout.buffer) if path == STDOUT else path.open("ab") as stream:
            yield stream
        return
    target = path.resolve()
    if not target.parent.is_dir():
        raise BylineError(f"{path}: its folder does not exist; make it first")
    draft = target.with_name(f".{target.name}.draft")  # the next run reuses what a kill leaves
    with locked(draft, f"{path}: another run is writing it; choose another name") as file:
        try:
            file.truncate()
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
            draft.replace(target)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise


@contextmanager
def locked(path: Path, busy: str) -> Iterator[BinaryIO]:
    """Open or create a file, which no other process can lock until the block or this one ends."""
    with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666), "r+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BylineError(busy) from None
        yield file


def check_apart(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Refuse to write over an input, or to write two outputs to one place."""
    taken = {path.resolve() for path in inputs if path != STDOUT}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise BylineError(f"{path}: this run already uses that file; choose another name")
        taken.add(path.resolve())
