"""A Jetstream server on loopback, after the documentation and source of bluesky-social/jetstream.

It writes its own WebSocket frames, so that it can break off anywhere.
"""

import base64
import hashlib
import json
import select
import socket
import struct
import threading
import time
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

from tests.support.application import BYLINE, Worker

POSTS = "app.bsky.feed.post"
NSID = "network.bsky.jetstream.subscribeEvents"
XRPC = f"/xrpc/{NSID}"
TEXT, CLOSE, PING, PONG = 1, 8, 9, 10
DROPS = "close", "reset", "mid-frame", "hang up"
_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


def publisher(app, url, command=BYLINE):
    """`byline publish URL`, running until the application is closed."""
    log = app.folder / f"publisher-{len(app.workers)}.log"
    arguments = "publish", url, *app.options, "--topic", app.topic
    app.workers.append(Worker([*command, *arguments], log, port=False))
    return app.workers[-1]


def now():
    return time.time_ns() // 1000


def did_of(author):
    return f"did:plc:{author}"


class Event(NamedTuple):
    time: int
    did: str = ""
    commit: dict | None = None  # without one, an identity event
    raw: bytes | None = None  # to be sent in its place, whatever the filters

    def legacy(self):
        kind = "commit" if self.commit else "identity"
        body = self.commit or {"did": self.did, "seq": 1, "time": "2026-01-01T00:00:00Z"}
        event = {"did": self.did, "time_us": self.time, "kind": kind, kind: body}
        return json.dumps(event).encode() if self.raw is None else self.raw

    def xrpc(self, seq):
        moment = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=self.time)
        kind, body = ("commit", self.commit) if self.commit else ("identity", {"identity": {}})
        head = {"seq": seq, "did": self.did, "time": f"{moment:%Y-%m-%dT%H:%M:%S.%fZ}"}
        return _enveloped(kind, head | body) if self.raw is None else self.raw


def _enveloped(kind, body):
    return json.dumps({"$type": "message", "payload": {"$type": f"{NSID}#{kind}", **body}}).encode()


def created(moment, post, collection=POSTS):
    record = {"$type": collection, "createdAt": post["time"], "text": post["text"]}
    commit = {"rev": "3l3qo2vutsw2b", "operation": "create", "collection": collection}
    return Event(moment, did_of(post["author"]), commit | {"rkey": post["id"], "record": record})


def events_of(posts, start=None, step=20_000):
    """The posts among likes and identity events, at times that often tie and sometimes go back."""
    start, events = start or now() - len(posts) * step - 600_000_000, []
    for number, post in enumerate(posts):
        moment = start + (number - number % 2 - 3 * (number % 7 == 6)) * step
        events.append(created(moment, post))
        if number % 5 == 1:
            events.append(created(moment, post, "app.bsky.feed.like"))
        if number % 10 == 3:
            events.append(Event(moment + 1, did_of(post["author"])))
    return events


def frame(payload, opcode=TEXT):
    size = len(payload)
    if size < 126:
        return bytes([0x80 | opcode, size]) + payload
    form, code = (">BBH", 126) if size < 1 << 16 else (">BBQ", 127)
    return struct.pack(form, 0x80 | opcode, code, size) + payload


class Drop(NamedTuple):
    how: str  # one of DROPS, or "stall", "mute" (but for pongs) or "too slow"
    after: int  # messages


class Refuse(NamedTuple):
    status: int
    body: str = ""
    headers: tuple = ()


class Jetstream(ThreadingHTTPServer):
    """`events` may grow while it serves. Each connection takes its fate from `script`, if any."""

    def __init__(self, events=(), script=(), tls=None, port=0):
        super().__init__(("127.0.0.1", port), _Subscriber)
        self.events, self.script, self.tls = list(events), deque(script), tls
        self.floor = 0  # events before this index have expired
        self.overshoot = 0  # events that a replay begins too early by
        self.knows_cap = True
        self.seam = 0  # as the original does, a replay drops events younger than this
        self.requests, self.sent, self.is_closed = [], 0, False
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"{'wss' if tls else 'ws'}://{self.address}/subscribe"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def get_request(self):
        connection, peer = super().get_request()
        return self.tls.wrap_socket(connection, True) if self.tls else connection, peer

    def close(self):
        self.is_closed = True
        self.shutdown()
        self.server_close()

    def start_of(self, cursor):
        """Cursors are inclusive, and one that is absent or in the future gives the live tail."""
        if cursor is None or cursor > now():
            return len(self.events)
        if cursor < 10**15:
            return max(min(cursor - 1, len(self.events)), self.floor)
        later = (index for index, event in enumerate(self.events) if event.time >= cursor)
        return max(next(later, len(self.events)) - self.overshoot, self.floor)

    def render(self, index, is_xrpc):
        event = self.events[index]
        return event.xrpc(index + 1) if is_xrpc else event.legacy()


class _Subscriber(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        server, url, self.close_connection = self.server, urlsplit(self.path), True
        self.query, self.is_xrpc = parse_qs(url.query), url.path == XRPC
        cursor = int(self.query["cursor"][0]) if "cursor" in self.query else None
        start = server.start_of(cursor)
        fate = server.script.popleft() if server.script else None
        server.requests.append((time.monotonic(), self.query, self.headers))
        if url.path not in ("/subscribe", XRPC):
            fate = Refuse(404, f"no {self.path}")
        elif self.is_xrpc and "wantedCollections" in self.query:
            fate = Refuse(400, '{"error":"InvalidRequest","message":"use collections"}')
        with suppress(OSError):
            if isinstance(fate, Refuse):
                self._answer(fate.status, *fate.headers, ("Content-Length", len(fate.body)))
                self.wfile.write(fate.body.encode())
                return
            digest = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + _GUID).encode()).digest()
            accept = "Sec-WebSocket-Accept", base64.b64encode(digest).decode()
            self._answer(101, ("Upgrade", "websocket"), ("Connection", "Upgrade"), accept)
            if self.is_xrpc and cursor and server.floor and cursor < server.events[start].time:
                self.wfile.write(frame(_enveloped("info", {"name": "OutdatedCursor"})))
            self._stream(start, fate, len(server.events) if cursor else 0)

    def _answer(self, status, *headers):
        self.send_response(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()

    def _stream(self, index, fate, live):
        server, left = self.server, fate.after if fate else float("inf")
        cap = server.knows_cap and int(self.query.get("maxMessageSizeBytes", [0])[0])
        young = now() - server.seam if server.seam else float("inf")
        self.wfile.write(frame(b"", PING))
        while left and not server.is_closed:
            frames = []
            while index < len(server.events) and len(frames) < min(left, 200):
                event = server.events[index]
                if self._wants(event) and not (index < live and event.time > young):
                    message = server.render(index, self.is_xrpc)
                    if not cap or len(message) <= cap:
                        frames.append(frame(message))
                index += 1
            self.wfile.write(b"".join(frames))
            left, server.sent = left - len(frames), server.sent + len(frames)
            self._listen(0 if frames else 0.005)
        self._drop(fate.how if fate else "hang up")

    def _wants(self, event):
        names = ("collections", "dids") if self.is_xrpc else ("wantedCollections", "wantedDids")
        collections, dids = map(self.query.get, names)
        if event.raw is not None:
            return True
        if dids and event.did not in dids:
            return False
        if not (collections and event.commit):
            return True
        return any(fnmatchcase(event.commit["collection"], each) for each in collections)

    def _listen(self, seconds):
        """Answer a ping or a farewell. A client sends nothing else, and masks what it does."""
        if not select.select([self.connection], [], [], seconds)[0]:
            return
        head = self.connection.recv(2)
        if len(head) < 2 or head[0] & 15 == CLOSE:
            self.wfile.write(frame(struct.pack(">H", 1000), CLOSE))
            raise ConnectionResetError
        self.connection.recv(4 + (head[1] & 127))
        if head[0] & 15 == PING:
            self.wfile.write(frame(b"", PONG))

    def _drop(self, how):
        if how == "too slow":
            self.wfile.write(frame(b'{"$type":"error","error":"ConsumerTooSlow"}'))
        elif how == "close":
            self.wfile.write(frame(struct.pack(">H", 1001) + b"server shutting down", CLOSE))
        elif how == "mid-frame":
            self.wfile.write(frame(Event(now(), "did:plc:cut").legacy())[:-20])
        elif how == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.rfile.close()
            self.connection.close()
        while how == "stall" and not self.server.is_closed:
            time.sleep(0.02)
        while how == "mute" and not self.server.is_closed:
            self._listen(0.02)
