"""Where a worker listens, and whom it tells about authors."""

import hmac
import ipaddress
import re
import socket
from dataclasses import dataclass, field, replace

from aiohttp import web
from yarl import URL

from byline.errors import BylineError
from byline_agents.web import passes

_TOKEN = re.compile(r"[!-~]+")


def authors_url(address: str, option: str) -> URL:
    """Where the worker at HOST:PORT, or at a URL, answers lookups."""
    try:
        url = URL(address if "://" in address else f"http://{address}")
        if url.scheme in ("http", "https") and url.host and url.port and not url.user:
            return url / "authors" / ""
    except ValueError:
        pass
    raise BylineError(f"{option}: give HOST:PORT")


def check_token(token: str | None) -> str | None:
    """A file that a token was kept in often ends in a line break."""
    if token is not None and not _TOKEN.fullmatch(token := token.strip()):
        raise BylineError("--token must be printable ASCII, with no spaces")
    return token


@dataclass(frozen=True)
class Door:
    host: str
    port: int
    url: URL  # as other workers know it
    token: str | None = field(repr=False)
    listener: socket.socket | None = None  # if the port is already open

    @classmethod
    def of(cls, host: str, port: int, advertise: str | None, token: str | None) -> "Door":
        if advertise:
            url = authors_url(advertise, "--advertise")
            url = url if url.explicit_port or "://" in advertise else url.with_port(port)
        else:
            name = socket.gethostname() if host in ("0.0.0.0", "::", "") else host
            url = authors_url(f"[{name}]:{port}" if ":" in name else f"{name}:{port}", "--host")
        return cls(host, port, url, check_token(token))

    @classmethod
    def at(cls, listener: socket.socket) -> "Door":
        host, port = listener.getsockname()
        return replace(cls.of(host, port, None, None), listener=listener)

    def opens_to(self, token: str) -> bool:
        given = token.encode(errors="replace")
        return self.token is not None and hmac.compare_digest(given, self.token.encode())

    def admit_browser(self, request: web.Request) -> None:
        """A browser cannot send a header as it opens a page, so a pass will do."""
        if not (self.token and passes.is_held(request, self.token)):
            self.admit(request)

    def admit(self, request: web.Request) -> None:
        if self.token:
            scheme, _, given = request.headers.get("Authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not self.opens_to(given):
                raise web.HTTPUnauthorized(
                    text="lookups need this worker's --token",
                    headers={"WWW-Authenticate": "Bearer"},
                )
        elif not _is_loopback(self.host):
            raise web.HTTPForbidden(
                text="off loopback, a worker needs a --token to show its page or answer lookups"
            )
        # A web page can point a name of its own at 127.0.0.1.
        elif not (_is_loopback(host := request.url.host or "") or host == self.url.host):
            raise web.HTTPForbidden(text="without a --token, a worker answers only as localhost")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
