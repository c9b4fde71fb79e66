"""Reading again where a replay joined the live stream.

The original server drops up to a second of events there, and gives no sign. They are in its
history, so a second connection replays that stretch and leaves before it reaches a seam of its own.
"""

import asyncio
import logging
from collections.abc import Callable

from byline.errors import BylineError
from byline_agents.feed.address import Address
from byline_agents.feed.connection import INTERVAL, DroppedError, connect
from byline_agents.feed.events import SECOND, now
from byline_agents.feed.position import Mark

log = logging.getLogger("byline")

SKEW = 30 * SECOND  # allowed for between this clock and the server's
_SETTLED = 5 * SECOND  # the age at which events are clear of the second connection's seam
_RETRY = 30.0  # seconds


class Seam:
    """`watch` runs beside a connection, whose reader calls `mend` between its own commits."""

    def __init__(self, address: Address, mark: Mark) -> None:
        self._address, self._mark = address, mark
        self._found: asyncio.Queue[tuple[list[bytes], int]] = asyncio.Queue()

    async def watch(self) -> None:
        mark = self._mark
        while not (mark.seam and mark.latest > now() - SKEW):
            await asyncio.sleep(INTERVAL)
        end = now() + SKEW
        while mark.latest < end + _SETTLED:
            await asyncio.sleep(INTERVAL)
        while mark.seam:
            try:
                await self._replay(end)
            except (DroppedError, BylineError) as error:
                log.warning("cannot yet check for posts that a replay left out: %s", error)
                await asyncio.sleep(_RETRY)

    async def mend(self, publish: Callable[[list[bytes], int], None]) -> None:
        """`publish` gets messages and the stretch's end, and moves the mark's seam past them."""
        if not self._found.empty():
            await asyncio.to_thread(publish, *self._found.get_nowait())
            self._found.task_done()

    async def _replay(self, end: int) -> None:
        async with connect(self._address, self._mark.seam, capped=True) as connection:
            while self._mark.seam:
                if messages := await connection.batch():
                    self._found.put_nowait((messages, end))
                    await self._found.join()
