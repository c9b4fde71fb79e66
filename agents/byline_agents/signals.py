"""Running a service until it is told to stop."""

import asyncio
import gc
import signal
from collections.abc import Awaitable, Callable


def run_until_signal(job: Callable[[asyncio.Event], Awaitable[None]]) -> None:
    """Run a job, with an event that Ctrl-C, SIGTERM or SIGHUP sets."""

    async def main() -> None:
        stop = asyncio.Event()
        for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(ending, stop.set)
        await job(stop)

    # Imports leave a great many objects, which the collector would walk again and again.
    gc.freeze()
    gc.set_threshold(50_000)  # a batch makes many short-lived objects, and no cycles
    asyncio.run(main())
