"""The live page and its sign-in form. Each is one response, and may run only what it came with."""

import base64
import hashlib
from functools import cache
from importlib import resources
from string import Template

from aiohttp import web


def live() -> web.Response:
    return _response("live.html", 200)


def sign_in(refused: bool) -> web.Response:
    response = _response("sign-in.html", 401, refusal="" if refused else "hidden")
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _response(name: str, status: int, **fields: str) -> web.Response:
    style, script = _read("page.css"), _read("page.js")
    policy = (
        f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; "
        "connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'"
    )
    body = Template(_read(name)).substitute(fields, script=script)
    return web.Response(
        text=Template(_read("frame.html")).substitute(style=style, body=body),
        status=status,
        content_type="text/html",
        headers={"Content-Security-Policy": policy},
    )


@cache
def _read(name: str) -> str:
    return resources.files(__name__).joinpath(name).read_text("utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
