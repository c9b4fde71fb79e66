"""A worker's routes. None lists its table: only the live page names authors, and just a few."""

from dataclasses import dataclass
from urllib.parse import parse_qsl

import msgspec
from aiohttp import web

from byline import updates
from byline.errors import BylineError
from byline.posts.batch import LONGEST_NAME, Author
from byline.updates import Standing
from byline_agents.web import page, passes
from byline_agents.web.asking import UNKNOWN
from byline_agents.web.door import Door
from byline_agents.web.lookups import FORWARDED, Lookups
from byline_agents.web.probes import probes
from byline_agents.web.pulse import Pulse
from byline_agents.worker import metrics

_TO_THE_PAGE = {"Location": "./"}


@dataclass
class Desk:
    """What answers at a worker's door. It has no lookups or pulse until the worker has a model."""

    door: Door
    app: str
    lookups: Lookups | None = None
    pulse: Pulse | None = None

    def close(self) -> None:
        self.lookups = self.pulse = None

    async def find(self, author: str, forwarded: str | None = None) -> Standing | None:
        try:
            if not self.lookups:
                raise BylineError("this worker is starting, or waits for a model; try again")
            return await self.lookups.find(author, forwarded)
        except BylineError as error:
            raise web.HTTPServiceUnavailable(
                text=str(error), headers={"Retry-After": "1"}
            ) from None


def routes(desk: Desk) -> web.RouteTableDef:
    table = probes(
        lambda: bool(desk.lookups and desk.lookups.is_ready),
        lambda: metrics.show_lag(desk.lookups.app.lag if desk.lookups else {}),
    )

    @table.get(r"/authors/{author:[\s\S]+}")
    async def author(request: web.Request) -> web.Response:
        desk.door.admit(request)
        found = await desk.find(request.match_info["author"], request.headers.get(FORWARDED))
        return _json(found) if found else web.Response(text=UNKNOWN, status=404)

    _add_page(table, desk)
    _add_signing_in(table, desk)
    return table


def _add_page(table: web.RouteTableDef, desk: Desk) -> None:
    @table.get("/")
    async def live(request: web.Request) -> web.Response:
        try:
            desk.door.admit_browser(request)
        except web.HTTPUnauthorized:
            return page.sign_in(refused=False)
        return page.live()

    @table.get("/page/pulse")
    async def pulse(request: web.Request) -> web.Response:
        (door := desk.door).admit_browser(request)
        about = {"app": desk.app, "worker": door.url.authority, "hasToken": bool(door.token)}
        return _json(about | (desk.pulse.take() if desk.pulse else {"state": "waiting"}))

    @table.post("/page/author")
    async def author(request: web.Request) -> web.Response:
        """The name is in the body, since a browser would resolve `..` in a path, even encoded."""
        desk.door.admit_browser(request)
        if request.content_type != "application/json":  # which another site cannot send
            raise web.HTTPUnsupportedMediaType(text="send the author as application/json")
        try:
            name = msgspec.json.decode(await request.read(), type=Author)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise web.HTTPBadRequest(
                text=f"an author is a string of 1 to {LONGEST_NAME} characters"
            ) from None
        return _json(await desk.find(name))


def _add_signing_in(table: web.RouteTableDef, desk: Desk) -> None:
    @table.post("/")
    async def sign_in(request: web.Request) -> web.Response:
        response = web.Response(status=303, headers=_TO_THE_PAGE)
        if token := desk.door.token:
            form = dict(parse_qsl((await request.read()).decode(errors="replace")))
            if not desk.door.opens_to(form.get("token", "").strip()):
                return page.sign_in(refused=True)
            passes.grant(request, response, token)
        return response

    @table.post("/sign-out")
    async def sign_out(request: web.Request) -> web.Response:
        passes.withdraw(request, response := web.Response(status=303, headers=_TO_THE_PAGE))
        return response


def _json(content: object) -> web.Response:
    return web.Response(body=updates.encode(content) + b"\n", content_type="application/json")
