"""Health probes over HTTP, on loopback."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web

from byline.errors import BylineError


@asynccontextmanager
async def serving(port: int, is_ready: Callable[[], bool]) -> AsyncIterator[None]:
    async def alive(request: web.Request) -> web.Response:
        return web.Response(text="alive\n")

    async def ready(request: web.Request) -> web.Response:
        if is_ready():
            return web.Response(text="ready\n")
        return web.Response(text="not ready\n", status=503)

    site = web.Application()
    site.add_routes([web.get("/healthz", alive), web.get("/readyz", ready)])
    runner = web.AppRunner(site, access_log=None)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, "127.0.0.1", port).start()
        except OSError as error:
            raise BylineError(f"cannot listen on port {port}; give --port another") from error
        yield
    finally:
        await runner.cleanup()
