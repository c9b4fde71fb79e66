"""Asking a worker about an author, as `byline lookup` and other workers do."""

from collections.abc import Mapping
from urllib.parse import quote

import aiohttp
import msgspec
from yarl import URL

from byline.errors import BylineError
from byline.updates import Standing, decode_standing

UNKNOWN = "no such author"  # tells a worker's 404 from a stranger's


async def ask(
    url: URL, author: str, token: str | None, seconds: float, headers: Mapping[str, str] = {}
) -> Standing | None:
    address = URL(f"{url.with_fragment(None)}{quote(author, safe='')}", encoded=True)
    headers = {**headers, **({"Authorization": f"Bearer {token}"} if token else {})}
    try:
        async with aiohttp.request(
            "GET",
            address,
            headers=headers,
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(total=seconds),
        ) as response:
            body = await response.read()
    except (aiohttp.ClientError, TimeoutError) as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise BylineError(f"no worker answers at {url.origin()} ({cause})") from error
    if response.status in (401, 403, 503) and response.content_type == "text/plain":
        raise BylineError(f"{url.origin()}: {body.decode(errors='replace'):.300}")
    if response.status == 404 and body == UNKNOWN.encode():
        return None
    try:
        return decode_standing(body)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise BylineError(f"{url.origin()} is not a byline worker ({response.status})") from None
