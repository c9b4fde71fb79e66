"""Work on several cores. Compiled loops release the GIL, so threads are enough.

Results come in order, and so never depend on how many threads there are.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from threading import Thread
from typing import TypeVar

THREADS = min(os.cpu_count() or 1, 4)  # each takes memory of its own
_PATIENCE = 1.0  # seconds
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def side_by_side(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """As `map`. After an error or Ctrl-C, no more work is begun.

    >>> side_by_side(abs, [-1, 2, -3])
    [1, 2, 3]
    """
    with ThreadPoolExecutor(THREADS) as threads:
        return list(threads.map(work, items))


def ahead(items: Iterable[_Item]) -> Iterator[_Item]:
    """Make each item, in another thread, while the one before is used.

    >>> list(ahead(range(3)))
    [0, 1, 2]
    """
    made: SimpleQueue[tuple[_Item] | BaseException | None] = SimpleQueue()
    wanted: SimpleQueue[bool] = SimpleQueue()

    def make() -> None:
        try:
            for item in items:
                made.put((item,))
                if not wanted.get():
                    return
            made.put(None)
        except BaseException as error:  # noqa: BLE001 (it is raised in the other thread)
            made.put(error)

    # An item may take minutes, as when a file has only reposts. Ctrl-C must not wait for it.
    (thread := Thread(target=make, daemon=True)).start()
    try:
        while (outcome := made.get()) is not None:
            if isinstance(outcome, BaseException):
                raise outcome
            wanted.put(True)
            yield outcome[0]
    finally:
        wanted.put(False)
        thread.join(_PATIENCE)
