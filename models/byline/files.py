"""Output files that appear whole or not at all."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from byline.errors import BylineError

STDOUT = Path("-")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file that takes the place of `path` only if the block succeeds."""
    if path == STDOUT:
        yield sys.stdout.buffer
        return
    if path.exists() and not path.is_file():  # a pipe or a device cannot be swapped
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    if not target.parent.is_dir():
        raise BylineError(f"{path}: its folder does not exist; make it first")
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def check_apart(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Refuse to write over an input, or to write two outputs to one place."""
    taken = {path.resolve() for path in inputs if path != STDOUT}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise BylineError(f"{path}: this run already uses that file; choose another name")
        taken.add(path.resolve())
