"""The routes. None lists authors: one can be looked up only by name."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import prometheus_client
from aiohttp import web

from byline import updates
from byline.errors import BylineError
from byline_agents.web.asking import UNKNOWN
from byline_agents.web.lookups import FORWARDED, Lookups
from byline_agents.worker import metrics

# aiohttp would log a malformed request's lines, which can hold an author or the token.
_SILENT = logging.Logger("unheard", logging.CRITICAL)


def routes(lookups: Lookups) -> web.RouteTableDef:
    table = web.RouteTableDef()

    @table.get("/healthz")
    async def alive(request: web.Request) -> web.Response:
        return web.Response(text="alive\n")

    @table.get("/readyz")
    async def ready(request: web.Request) -> web.Response:
        if lookups.is_ready:
            return web.Response(text="ready\n")
        return web.Response(text="not ready\n", status=503)

    @table.get("/metrics")
    async def measures(request: web.Request) -> web.Response:
        metrics.READY.set(lookups.is_ready)
        metrics.show_lag(lookups.app.lag)
        headers = {"Content-Type": prometheus_client.CONTENT_TYPE_PLAIN_0_0_4}
        return web.Response(body=prometheus_client.generate_latest(), headers=headers)

    @table.get(r"/authors/{author:[\s\S]+}")
    async def author(request: web.Request) -> web.Response:
        lookups.door.admit(request)
        try:
            found = await lookups.find(request.match_info["author"], request.headers.get(FORWARDED))
        except BylineError as error:
            return web.Response(text=str(error), status=503, headers={"Retry-After": "1"})
        headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
        if not found:
            return web.Response(text=UNKNOWN, status=404, headers=headers)
        body = updates.encode(found) + b"\n"
        return web.Response(body=body, content_type="application/json", headers=headers)

    return table


@asynccontextmanager
async def serving(lookups: Lookups) -> AsyncIterator[None]:
    site, door = web.Application(), lookups.door
    site.add_routes(routes(lookups))
    runner = web.AppRunner(site, access_log=None, logger=_SILENT, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, door.host, door.port).start()
        except OSError as error:
            raise BylineError(
                f"cannot listen on port {door.port} of {door.host} ({error.strerror}); "
                "check --port and --host"
            ) from error
        yield
    finally:
        await runner.cleanup()
