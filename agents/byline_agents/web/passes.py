"""A browser's pass: a cookie that shows its holder gave the token, and that does not hold it.

A pass is its time of expiry, signed with the token. So workers store none, all that share the
token honour it, and a new token ends every pass.
"""

import hmac
import re
import time

from aiohttp import web

_LIFE = 12 * 3600
_PASS = re.compile(r"([0-9]{1,12})\.[0-9a-f]{64}")


def grant(request: web.Request, response: web.Response, token: str) -> None:
    response.set_cookie(
        _name(request),
        _signed(int(time.time()) + _LIFE, token),
        path="",  # the page's own, wherever a proxy has put it
        httponly=True,
        samesite="Strict",
        secure=request.headers.get("Origin", "").startswith("https:"),
    )


def withdraw(request: web.Request, response: web.Response) -> None:
    response.del_cookie(_name(request), path="")


def is_held(request: web.Request, token: str) -> bool:
    if not (held := _PASS.fullmatch(request.cookies.get(_name(request), ""))):
        return False
    expiry = int(held[1])
    return hmac.compare_digest(held[0], _signed(expiry, token)) and time.time() < expiry


def _signed(expiry: int, token: str) -> str:
    return f"{expiry}.{hmac.digest(token.encode(), b'byline pass 1 %d' % expiry, 'sha256').hex()}"


def _name(request: web.Request) -> str:
    """Cookies know no ports, and applications on one machine may have different tokens."""
    return f"byline-{request.url.port}"
