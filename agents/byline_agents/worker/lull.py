"""Letting batches that come one after another go on together."""

import asyncio

_PAUSE = 0.002  # seconds; Faust hands over the next batch of a round in less


class Lull:
    """Holds each who waits until no other has come for a moment.

    That soon happens, since no partition gets another batch before its last is finished.
    """

    def __init__(self) -> None:
        self._over = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None

    async def wait(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._over.clear()
        self._timer = asyncio.get_running_loop().call_later(_PAUSE, self._over.set)
        await self._over.wait()
