"""One WebSocket to a Jetstream server, read in batches."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from typing import Literal

import aiohttp
from aiohttp import WSCloseCode, WSMsgType

from byline.errors import BylineError
from byline_agents.feed.address import Address
from byline_agents.terminal.reports import printable

# Above a relay's largest event, even if JSON escapes all of it. The decoder's limit is lower.
LARGEST_MESSAGE = 32 << 20
INTERVAL = 0.1  # seconds between batches, unless one fills sooner
_HANDSHAKE = 10.0  # seconds
_HEARTBEAT = 10.0  # seconds of silence before a ping, whose answer may take half as long
_BATCH, _BATCH_BYTES = 10_000, 8 << 20
_LONGEST_RETRY_AFTER = 600
_BUSY = HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS

_Socket = aiohttp.ClientWebSocketResponse[Literal[False]]


class DroppedError(Exception):
    """A connection ended or was put off, and another may do better."""

    def __init__(self, cause: str, retry_after: int = 0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class OversizeError(DroppedError):
    """A message was too long to be received."""


class UnreachableError(DroppedError):
    """No Jetstream answered: an outage if one has before, and else a wrong URL."""


class UntrustedError(UnreachableError):
    """TLS failed."""


class Connection:
    """Reads on while a batch is being committed, but holds no more than one other."""

    def __init__(self, socket: _Socket) -> None:
        self._socket = socket
        self._held: list[bytes] = []
        self._size, self._due = 0, 0.0
        self._ready, self._room = asyncio.Event(), asyncio.Event()
        self._end: DroppedError | None = None

    async def batch(self) -> list[bytes]:
        """The messages of the next interval, if any. Raises once the last has been taken."""
        with suppress(TimeoutError):
            async with asyncio.timeout_at(self._due):
                await self._ready.wait()
        if self._end and not self._held:
            raise self._end
        self._due = asyncio.get_running_loop().time() + INTERVAL
        messages, self._held, self._size = self._held, [], 0
        if not self._end:
            self._ready.clear()
        self._room.set()
        return messages

    async def receive(self) -> None:
        while True:
            try:
                message = await self._socket.receive()
            except ConnectionError:
                continue  # a ping could not be answered, but what followed it may have arrived
            if message.type not in (WSMsgType.TEXT, WSMsgType.BINARY):
                break
            self._held.append(message.data)
            self._size += len(message.data)
            if len(self._held) >= _BATCH or self._size >= _BATCH_BYTES:
                self._room.clear()
                self._ready.set()
                await self._room.wait()
        self._end = _ending(message.type, message.data)
        self._ready.set()


def _ending(kind: WSMsgType, detail: object) -> DroppedError:
    if isinstance(detail, aiohttp.WebSocketError):
        if detail.code == WSCloseCode.MESSAGE_TOO_BIG:
            return OversizeError(f"a message is longer than {LARGEST_MESSAGE:,} bytes")
        return DroppedError("the server broke the WebSocket protocol")
    if isinstance(detail, TimeoutError):
        return DroppedError("no answer to a ping")
    if kind is WSMsgType.CLOSE:
        return DroppedError(f"the server closed the connection with code {detail}")
    return DroppedError("the connection was lost")


@asynccontextmanager
async def connect(address: Address, cursor: int | None, capped: bool) -> AsyncIterator[Connection]:
    """If `capped`, the server is asked to leave out messages that are too long to receive."""

    async def insist_on_upgrade(
        request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """aiohttp would follow a redirect to any host, and discard the reason for a refusal."""
        response = await send(request)
        if response.status == HTTPStatus.SWITCHING_PROTOCOLS:
            return response
        async with response:
            raise await _refusal(address, response)

    url = address.at(cursor)
    if capped:
        url = url.update_query(maxMessageSizeBytes=LARGEST_MESSAGE - 1)
    async with aiohttp.ClientSession(middlewares=[insist_on_upgrade]) as session:
        # aiohttp's own messages quote the URL.
        try:
            async with asyncio.timeout(_HANDSHAKE):
                socket = await session.ws_connect(
                    url,
                    heartbeat=_HEARTBEAT,
                    timeout=aiohttp.ClientWSTimeout(ws_close=0.5),
                    max_msg_size=LARGEST_MESSAGE,
                    decode_text=False,
                )
        except TimeoutError:
            raise UnreachableError(f"no answer in {_HANDSHAKE:.0f} s") from None
        except aiohttp.ClientConnectorCertificateError as error:
            raise UntrustedError(f"TLS failed: {error.certificate_error}") from None
        except aiohttp.ClientSSLError as error:
            raise UntrustedError(f"TLS failed: {error.os_error}") from None
        except aiohttp.ClientConnectorError as error:
            is_refused = isinstance(error.os_error, ConnectionRefusedError)
            cause = "connection refused" if is_refused else error.os_error.strerror
            raise UnreachableError(cause or "cannot connect") from None
        except (aiohttp.ClientError, OSError):
            raise UnreachableError("no WebSocket handshake") from None
        connection = Connection(socket)
        receiving = asyncio.create_task(connection.receive())
        try:
            yield connection
        finally:
            receiving.cancel()
            await asyncio.wait([receiving])
            await socket.close()


async def _refusal(address: Address, response: aiohttp.ClientResponse) -> Exception:
    status, answer = response.status, f"HTTP {response.status}"
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status in _BUSY:
        wait = re.fullmatch("[0-9]{1,9}", response.headers.get("Retry-After", ""))
        return DroppedError(answer, min(int(wait[0]), _LONGEST_RETRY_AFTER) if wait else 0)
    if status < HTTPStatus.BAD_REQUEST:
        return UnreachableError(f"{answer}, not a WebSocket")
    if status == HTTPStatus.BAD_REQUEST:
        words = address.censor((await response.content.read(1 << 16)).decode(errors="replace"))
        answer += f" ({printable(words.strip()[:200])})"
    return BylineError(
        f"{address.server} refused the feed's URL with {answer}; check its path, which is "
        "/subscribe on Bluesky's servers, its parameters and any credentials"
    )
