"""What every service serves: whether it is alive and ready, and its metrics."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import prometheus_client
from aiohttp import web

from byline.errors import BylineError
from byline_agents.web.door import Door

prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]

_READY = prometheus_client.Gauge("byline_ready", "1 when /readyz gives 200.")
# aiohttp would log a malformed request's lines, which can hold an author or the token.
_SILENT = logging.Logger("unheard", logging.CRITICAL)
_SAFEGUARDS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def probes(
    is_ready: Callable[[], bool], measure: Callable[[], None] = lambda: None
) -> web.RouteTableDef:
    """`measure` sets the metrics that are not kept up to date."""
    table = web.RouteTableDef()

    @table.get("/healthz")
    async def alive(request: web.Request) -> web.Response:
        return web.Response(text="alive\n")

    @table.get("/readyz")
    async def ready(request: web.Request) -> web.Response:
        if is_ready():
            return web.Response(text="ready\n")
        return web.Response(text="not ready\n", status=503)

    @table.get("/metrics")
    async def measures(request: web.Request) -> web.Response:
        _READY.set(is_ready())
        measure()
        headers = {"Content-Type": prometheus_client.CONTENT_TYPE_PLAIN_0_0_4}
        return web.Response(body=prometheus_client.generate_latest(), headers=headers)

    return table


@asynccontextmanager
async def serving(door: Door, routes: web.RouteTableDef) -> AsyncIterator[None]:
    site = web.Application()
    site.add_routes(routes)
    site.on_response_prepare.append(_safeguard)
    runner = web.AppRunner(site, access_log=None, logger=_SILENT, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            if door.listener:
                await web.SockSite(runner, door.listener).start()
            else:
                await web.TCPSite(runner, door.host, door.port).start()
        except OSError as error:
            raise BylineError(
                f"cannot listen on port {door.port} of {door.host} ({error.strerror}); "
                "check --port and --host"
            ) from error
        yield
    finally:
        await runner.cleanup()


async def _safeguard(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in _SAFEGUARDS.items():
        response.headers.setdefault(name, value)
