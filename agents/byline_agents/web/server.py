"""A worker's routes. None lists authors: one can be looked up only by name."""

from dataclasses import dataclass

from aiohttp import web

from byline import updates
from byline.errors import BylineError
from byline_agents.web.asking import UNKNOWN
from byline_agents.web.door import Door
from byline_agents.web.lookups import FORWARDED, Lookups
from byline_agents.web.probes import probes
from byline_agents.worker import metrics


@dataclass
class Desk:
    """What answers at a worker's door. It has no lookups until the worker has a model."""

    door: Door
    lookups: Lookups | None = None


def routes(desk: Desk) -> web.RouteTableDef:
    table = probes(
        lambda: bool(desk.lookups and desk.lookups.is_ready),
        lambda: metrics.show_lag(desk.lookups.app.lag if desk.lookups else {}),
    )

    @table.get(r"/authors/{author:[\s\S]+}")
    async def author(request: web.Request) -> web.Response:
        desk.door.admit(request)
        try:
            if not (lookups := desk.lookups):
                raise BylineError("this worker is starting, or waits for a model; try again")
            found = await lookups.find(request.match_info["author"], request.headers.get(FORWARDED))
        except BylineError as error:
            return web.Response(text=str(error), status=503, headers={"Retry-After": "1"})
        headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
        if not found:
            return web.Response(text=UNKNOWN, status=404, headers=headers)
        body = updates.encode(found) + b"\n"
        return web.Response(body=body, content_type="application/json", headers=headers)

    return table
