"""`byline publish ws://…`, against a Jetstream on loopback and Apache Kafka."""

import asyncio
import json
import logging
import random
import signal
import ssl
import sys
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import cycle, islice, pairwise

import pytest
import trustme

from byline.errors import BylineError
from byline.posts.batch import Post
from byline_agents.feed import connection, follow, seam
from byline_agents.feed.address import Address
from byline_agents.feed.events import SECOND, read_events
from byline_agents.feed.logbook import Logbook
from byline_agents.feed.position import REMEMBERED, Position
from byline_agents.feed.tracker import Counts, OtherClockError, Tracker
from byline_agents.kafka.topics import describe, ensure_posts_topic
from tests.support.application import EVERY, replayed, wait_until, work_off
from tests.support.brokers import free_port
from tests.support.jetstream import (
    DROPS,
    POSTS,
    XRPC,
    Drop,
    Event,
    Jetstream,
    Refuse,
    created,
    did_of,
    events_of,
    now,
    publisher,
)
from tests.support.synthetic import make_posts

# byline, but killed at a step of its Nth transaction: with records at the broker, or just after.
DOOMED = """
import os, signal, sys
from confluent_kafka import Producer
from byline_agents.cli import main
from byline_agents.kafka import cluster

step, left = sys.argv.pop(1), int(sys.argv.pop(1))

class Doomed(Producer):
    def commit_transaction(self, timeout):
        global left
        left -= 1
        if left or step == "after":
            super().commit_transaction(timeout)
        if not left:
            self.flush()
            os.kill(os.getpid(), signal.SIGKILL)

cluster.Producer = Doomed
main()
"""


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda *given, **more: stack.enter_context(closing(Jetstream(*given, **more)))


@pytest.fixture
def posts():
    return make_posts("new", 40, 600, seed=1)


def ids(posts):
    return [post["id"] for post in posts]


def published(app):
    return sorted((json.loads(each.value())["id"] for each in app.records(app.topic)), key=int)


class Notebook:
    """A logbook in memory."""

    name = "notebook"

    def __init__(self):
        self.posts, self.stored, self.claims = [], {}, 0

    def read(self):
        return Position.restore(self.stored, "topic", self.name)

    def claim(self):
        self.claims += 1

    def commit(self, posts, position):
        self.stored.update(position.take_changes())
        self.posts += [post.id for post in posts]


@contextmanager
def following(url, logbook):
    """A follower in a thread. Its `until` waits, and raises whatever ends the follower."""
    follower, stop, errors = follow.Follower(Address(url), logbook), asyncio.Event(), []
    loop = asyncio.new_event_loop()

    def run():
        try:
            loop.run_until_complete(follower.run(stop))
        except Exception as error:  # noqa: BLE001
            errors.append(error)

    def until(condition):
        wait_until(lambda: errors or condition(), 30, 0.01)
        if errors:
            raise errors.pop()

    follower.until, thread = until, threading.Thread(target=run)
    thread.start()
    try:
        yield follower
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join()
        loop.close()
    assert not errors


def follow_until(url, notebook, count):
    with following(url, notebook) as follower:
        follower.until(lambda: len(notebook.posts) >= count)
    return follower.summary


def failure_of(url, notebook=None):
    with pytest.raises(BylineError) as caught, following(url, notebook or Notebook()) as follower:
        follower.until(lambda: False)
    return str(caught.value)


@pytest.fixture(autouse=True)
def _brisk(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "byline")
    for name, seconds in {"_FIRST_PAUSE": 0.01, "_FIRST_CONTACT": 0.1, "_FIRST_EVENT": 0.5}.items():
        monkeypatch.setattr(follow, name, seconds)


def test_drops_and_kills_leave_the_updates_of_a_replay(app, serve, model_path, stream, tmp_path):
    events, rng = events_of(stream), random.Random(0)
    server = serve(script=[Drop(how, rng.randrange(400)) for how in islice(cycle(DROPS), 40)])

    def feed(running):
        wait_until(lambda: "following" in running.log or not running.is_running())
        end = len(server.events) + 1500
        while len(server.events) < end and running.is_running():
            server.events += events[len(server.events) :][:20]
            time.sleep(0.01)

    url = f"{server.url}?cursor={events[0].time}"
    for step, commits in ("before", 2), ("after", 5), ("before", 6):
        doomed = publisher(app, url, [sys.executable, "-c", DOOMED, step, commits])
        feed(doomed)
        assert doomed.process.wait(60) == -signal.SIGKILL
    feed(struck := publisher(app, url))
    struck.kill()
    assert 0 < len(published(app)) < len(stream)
    server.events += events[len(server.events) :]
    last = publisher(app, url)
    wait_until(lambda: len(published(app)) >= len(stream))
    last.stop()
    assert "the URL's cursor is not used" in last.log
    assert not any("gap" in each.log for each in app.workers)
    assert published(app) == ids(stream)
    assert len(server.requests) > 20

    archive = tmp_path / "events.jsonl"
    archive.write_bytes(b"".join(event.legacy() + b"\n" for event in events))
    work_off(app, model_path, *EVERY)
    assert app.updates() == replayed(model_path, archive, *EVERY)

    # A reset keeps the posts, and so must keep the position in them.
    app.run("reset", "--yes")
    logbook = Logbook(app.cluster, describe(app.cluster, app.topic), "")
    assert logbook.read().mark.posts == len(stream)


def test_a_second_publisher_fences_the_first(app, serve, posts):
    events, server = events_of(posts), serve()
    url = server.url.replace("//", "//me:hunter2@") + "?token=opensesame"
    (first := publisher(app, url)).says("following")
    server.events += events[:300]
    wait_until(lambda: published(app))
    (second := publisher(app, url)).says("following")
    server.events += events[300:]
    assert "fenced: another publisher" in first.failure()
    wait_until(lambda: len(published(app)) >= len(posts))
    second.process.send_signal(signal.SIGINT)
    assert second.process.wait(60) == 0
    assert f"Sent to {app.topic}: " in second.log.splitlines()[-1]
    assert published(app) == ids(posts)

    _, query, headers = server.requests[0]
    assert query == {"token": ["opensesame"], "wantedCollections": [POSTS]}
    assert headers["Authorization"].startswith("Basic ")
    stored = b"".join(each.key() + each.value() for each in app.records(f"{app.topic}.jetstream"))
    for private in ("hunter2", "opensesame", "did:", "word"):
        assert private not in first.log + second.log + stored.decode("latin-1")


def test_tls_is_verified(app, serve, posts, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    server = serve(events_of(posts), [Drop("mid-frame", 100)], tls=context)
    assert "TLS failed" in failure_of(server.url)
    assert "TLS failed" in failure_of(serve().url.replace("ws:", "wss:"))
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    (trusting := publisher(app, f"{server.url}?cursor=1")).says("following", 2)
    wait_until(lambda: len(published(app)) >= len(posts))
    trusting.stop()
    assert "600 posts; 60 skipped, 0 bad" in trusting.log


def test_a_position_is_of_one_topic_and_one_choice_of_authors(app, serve, posts, monkeypatch):
    server, topic = serve(events_of(posts)), ensure_posts_topic(app.cluster, app.topic, 2)

    def sent(topic, *authors):
        url = f"{server.url}?cursor=1" + "".join(f"&wantedDids={did_of(each)}" for each in authors)
        logbook = Logbook(app.cluster, topic, Address(url).selection)
        with following(url, logbook) as follower:
            follower.until(lambda: "up to" in follower.summary)
        return int(follower.summary.split()[0])

    def written(*authors):
        return sum(post["author"] in authors for post in posts)

    assert sent(topic, "new-1", "new-2") == written("new-1", "new-2")
    assert sent(topic, "new-3") == written("new-3")
    assert sent(topic, "new-2", "new-1") == 0

    app.cluster.admin.delete_topics([topic.name])[topic.name].result()
    wait_until(lambda: not describe(app.cluster, topic.name))
    again = ensure_posts_topic(app.cluster, app.topic, 2)
    monkeypatch.setattr("byline_agents.feed.logbook._CHECK", 0)
    assert "has been deleted" in failure_of(server.url, Logbook(app.cluster, topic, ""))
    assert sent(again, "new-3") == written("new-3")


@pytest.mark.parametrize("path", ["/subscribe", XRPC])
def test_brief_connections_still_get_through(serve, posts, path, caplog):
    drops = [*DROPS, "too slow"] if path == XRPC else DROPS
    server = serve(events_of(posts), [Drop(how, 40) for how in islice(cycle(drops), 200)])
    summary = follow_until(
        f"ws://{server.address}{path}?cursor=1", notebook := Notebook(), len(posts)
    )
    assert notebook.posts == ids(posts)
    assert summary.startswith("600 posts; 60 skipped, 0 bad; up to")
    assert 15 < len(server.requests) < 60
    assert ("says ConsumerTooSlow" in caplog.text) == (path == XRPC)


@pytest.mark.parametrize(("how", "cause"), [("stall", "a ping"), ("mute", "no event in")])
def test_a_silent_connection_is_given_up(serve, posts, monkeypatch, caplog, how, cause):
    monkeypatch.setattr(connection, "_HEARTBEAT", 0.3 if how == "stall" else 10)
    monkeypatch.setattr(follow, "_SILENCE", 0.3 if how == "mute" else 60)
    server = serve(events_of(posts), [Drop(how, 100)])
    follow_until(f"{server.url}?cursor=1", notebook := Notebook(), len(posts))
    assert notebook.posts == ids(posts)
    assert cause in caplog.text


def test_quiet_authors_are_waited_for(serve, posts, monkeypatch):
    monkeypatch.setattr(connection, "_HEARTBEAT", 1)
    monkeypatch.setattr(follow, "_SILENCE", 0.1)
    server, notebook = serve(), Notebook()
    with following(f"{server.url}?wantedDids={did_of(posts[0]['author'])}", notebook) as follower:
        time.sleep(1.7)
        server.events.append(created(now(), posts[0]))
        follower.until(lambda: notebook.posts)
    assert len(server.requests) == 1


def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(serve, posts):
    script = [*[Refuse(503)] * 5, Refuse(429, headers=[("Retry-After", 1)])]
    server = serve(events_of(posts), script)
    follow_until(f"{server.url}?cursor=1", notebook := Notebook(), len(posts))
    pauses = [later[0] - earlier[0] for earlier, later in pairwise(server.requests)]
    assert (pauses[4] >= 0.08, pauses[5] >= 1, notebook.posts) == (True, True, ids(posts))


def test_a_known_server_is_waited_for_and_an_unknown_one_is_not(serve, posts, caplog):
    events, port, notebook = events_of(posts[:20]), free_port(), Notebook()
    with closing(Jetstream(events[:1], port=port)) as server:
        follow_until(f"{server.url}?cursor=1", notebook, 1)
    assert "no Jetstream at" in failure_of(f"ws://127.0.0.1:{free_port()}", notebook)
    assert notebook.claims == 1  # a mistyped URL fences nobody
    caplog.clear()
    with following(server.url, notebook) as follower:
        follower.until(lambda: caplog.text.count("connecting again") > 5)
        serve(events, port=port)
        follower.until(lambda: len(notebook.posts) == 20)


def test_a_stop_before_the_first_post_loses_none(serve, posts):
    server, notebook = serve(events_of(posts[:100])), Notebook()
    with following(server.url, notebook) as follower:
        follower.until(lambda: follower.has_connected)
    server.events += [created(now(), post) for post in posts[100:]]
    follow_until(server.url, notebook, 500)
    assert notebook.posts == ids(posts[100:])


@pytest.mark.parametrize("restarts", [False, True])
def test_posts_dropped_where_a_replay_goes_live_are_recovered(serve, posts, monkeypatch, restarts):
    for name, value in {"SKEW": SECOND, "_SETTLED": SECOND // 2, "_RETRY": 0}.items():
        monkeypatch.setattr(seam, name, value)
    server, notebook, due = serve(script=[Drop("close", 30)]), Notebook(), iter(posts)
    server.seam = SECOND // 2

    def trickle_until(follower, condition):
        follower.until(lambda: follower.has_connected)
        while not condition():
            server.events.append(created(now(), next(due)))
            time.sleep(0.02)

    monkeypatch.setattr(follow, "_FIRST_PAUSE", 0.4)
    with ExitStack() as running:
        follower = running.enter_context(following(server.url, notebook))
        trickle_until(follower, lambda: len(notebook.posts) > 35)
        assert notebook.posts != ids(posts[: len(notebook.posts)])
        if restarts:
            running.close()
            follower = running.enter_context(following(server.url, notebook))
            follower.until(lambda: follower.has_connected)
        server.script += [Refuse(429), Drop("mid-frame", 20)]
        trickle_until(follower, lambda: not notebook.read().mark.seam)
        follower.until(lambda: len(notebook.posts) >= len(server.events))
    assert sorted(notebook.posts, key=int) == ids(posts[: len(server.events)])


def test_a_replay_from_too_far_back_adds_nothing(serve, posts):
    events, notebook = events_of(posts), Notebook()
    server = serve(events[:400])
    with following(f"{server.url}?cursor={events[130].time}", notebook) as follower:
        follower.until(lambda: notebook.posts)
    server.events, server.overshoot = events, len(events)
    follow_until(server.url, notebook, 500)
    assert notebook.posts == ids(posts[100:])


@pytest.mark.parametrize("seconds", [-200, -7, 7, 200])
def test_another_instance_may_keep_another_clock(serve, posts, seconds, caplog):
    start, step, notebook = now() - 3600 * SECOND, SECOND, Notebook()
    follow_until(serve(events_of(posts[:300], start, step)).url + "?cursor=1", notebook, 300)
    other = serve(events_of(posts, start + seconds * SECOND + 17, step), [Drop("reset", 90)] * 9)
    follow_until(other.url, notebook, len(posts))
    assert sorted(notebook.posts, key=int) == ids(posts)
    assert "gap" not in caplog.text


@pytest.mark.parametrize("path", ["/subscribe", XRPC])
def test_a_gap_is_reported_once_and_passed(serve, posts, caplog, path):
    events, notebook = events_of(posts), Notebook()
    url = f"ws://{(server := serve(events[:130])).address}{path}?cursor=1"
    follow_until(url, notebook, 100)
    server.events, server.floor = events, 260
    server.script += [Drop("close", 100)] * 3
    assert "0 bad; gaps in the feed: 1;" in follow_until(url, notebook, 500)
    assert notebook.posts == ids(posts[:100] + posts[200:])
    assert caplog.text.count("can no longer replay from") == 1


def test_a_first_cursor_that_is_too_old_is_a_gap(serve, posts):
    url = f"{serve(events_of(posts)).url}?cursor={now() - 7 * 86_400 * SECOND}"
    assert "gaps in the feed: 1" in follow_until(url, Notebook(), len(posts))


def test_bad_messages_are_counted_once_and_passed(serve, posts, monkeypatch):
    monkeypatch.setattr(connection, "LARGEST_MESSAGE", 2_000_000)
    events, post = events_of(posts), posts[0] | {"id": "bad"}
    moment = events[100].time
    bad = [
        *(b"", b"{", b"\xff\xfe", b"[" * 100_000, b"{}", json.dumps(post).encode()),
        created(2**62, post).legacy(),
        created(moment, post | {"text": 7}).legacy(),
        created(moment, post | {"id": ""}).legacy(),
        created(moment, post | {"text": "\1" * 200_000}).legacy(),
        created(moment, post | {"text": "long" * 300_000}).legacy(),
        created(moment, post | {"text": "vast" * 600_000}).legacy(),
    ]
    events[101:101] = [Event(moment, raw=each) for each in bad]
    summary = follow_until(f"{serve(events).url}?cursor=1", notebook := Notebook(), len(posts))
    assert notebook.posts == ids(posts)
    assert summary.startswith(f"600 posts; 60 skipped, {len(bad)} bad")
    (deaf := serve(events)).knows_cap = False
    assert "ignores maxMessageSizeBytes" in failure_of(f"{deaf.url}?cursor=1")


def test_little_is_held_while_kafka_is_slow(serve, posts, monkeypatch):
    monkeypatch.setattr(connection, "_BATCH_BYTES", 1 << 20)
    long = [post | {"text": "long " * 40_000} for post in posts]
    server, notebook, is_back = serve(events_of(long)), Notebook(), threading.Event()
    commit, sizes = notebook.commit, []

    def slowly(posts, position):
        is_back.wait(20 if posts else 0)
        sizes.append(len(posts))
        commit(posts, position)

    notebook.commit = slowly
    with following(f"{server.url}?cursor=1", notebook) as follower:
        time.sleep(1)
        is_back.set()
        follower.until(lambda: len(notebook.posts) == len(posts))
    assert (max(sizes), notebook.posts) == (6, ids(posts))


@pytest.mark.parametrize(
    ("fate", "words"),
    [
        (Refuse(400, "bad token opensesame\x1b[2J"), r"HTTP 400 (bad token …\x1b[2J)"),
        (Refuse(401), "HTTP 401"),
        (Refuse(404, "no /subscribe?token=opensesame"), "HTTP 404"),
        (Refuse(200, "<html>"), "HTTP 200, not a WebSocket"),
        (Refuse(302, headers=[("Location", "/subscribe")]), "HTTP 302, not a WebSocket"),
    ],
)
def test_a_wrong_url_is_an_error_that_keeps_its_secrets(serve, fate, words, caplog):
    message = failure_of(f"{serve(script=[fate] * 20).url}?token=opensesame")
    assert words in message
    assert "opensesame" not in message + caplog.text


def test_another_protocol_is_refused(serve, posts):
    plain = [Event(1, raw=json.dumps(post).encode()) for post in posts]
    assert "not a Jetstream server" in failure_of(
        f"{serve(plain).url}?cursor=1", notebook := Notebook()
    )
    assert not notebook.posts


@pytest.mark.parametrize(
    "url", ["ws://", "ws://a:b", "ws://[", "ws://a..b", "ws://é@a", "ws://a?cursor=-1"]
)
def test_a_malformed_url_is_refused(url):
    with pytest.raises(BylineError, match="the feed's URL"):
        Address(url)


@pytest.mark.parametrize(
    ("given", "asked"),
    [
        ("", f"/subscribe?wantedCollections={POSTS}"),
        ("/s?wantedCollections=app.bsky.*&cursor=9", "/s?wantedCollections=app.bsky.*"),
        ("/s?compress=true&requireHello=true#x", f"/s?wantedCollections={POSTS}"),
        (f"{XRPC}?dids=d", f"{XRPC}?dids=d&collections={POSTS}"),
    ],
)
def test_only_posts_are_asked_for_unless_the_url_says_otherwise(given, asked):
    assert str(Address(f"ws://host{given}").at(7)) == f"ws://host{asked}&cursor=7"


def test_more_posts_than_are_remembered_can_fall_within_a_rewind():
    start, post = now() - 600 * SECOND, make_posts("new", 1, 1)[0]
    pattern = created(1111, post | {"id": "2222"}).legacy().replace(b"1111", b"%d")
    pattern, count = pattern.replace(b"2222", b"%d"), REMEMBERED + 20_000
    messages, notebook = [pattern % (start + n, n) for n in range(count + 500)], Notebook()
    for end in count, count + 500:
        tracker = Tracker(Address("ws://host"), notebook.read(), Counts())
        tracker.begin(now())
        for at in range(0, end, 9000):
            batch = messages[at : min(at + 9000, end)]
            notebook.commit(tracker.take(read_events(batch)), tracker.position)
    assert notebook.posts == list(map(str, range(count + 500)))
    assert sum(map(len, notebook.stored.values())) < 1_100_000


@pytest.mark.parametrize("step", [1, 20_000, SECOND])
def test_any_run_of_drops_restarts_and_instances_gives_each_post_once(posts, step):
    start, rng, address = now() - 7200 * SECOND, random.Random(step), Address("ws://host?cursor=1")
    clocks = [-45_000_001, 3, 68_000_007] if step > 1 else [0]
    instances = [[(e.time, e.legacy()) for e in events_of(posts, start + c, step)] for c in clocks]
    for _ in range(20):
        notebook, counts, tracker, left = Notebook(), Counts(), None, True
        while left:
            if not tracker or rng.random() < 0.15:
                tracker = Tracker(address, notebook.read(), counts)
            events = rng.choice(instances)
            later = (n for n, (moment, _) in enumerate(events) if moment >= tracker.cursor)
            left = [message for _, message in events[next(later, len(events)) :]]
            tracker.begin(now())
            with suppress(OtherClockError):
                while left and rng.random() < 0.8:
                    size = rng.randrange(1, 80)
                    notebook.commit(tracker.take(read_events(left[:size])), tracker.position)
                    del left[:size]
            # A live feed would go on until the slowest clock had passed the position.
            left = left or events is not instances[-1]
        assert (sorted(notebook.posts, key=int), counts.gaps) == (ids(posts), 0)


def test_events_of_either_endpoint_give_the_same_posts(posts):
    events = events_of(posts)
    legacy = read_events([event.legacy() for event in events])
    wrapped = read_events([event.xrpc(seq) for seq, event in enumerate(events, 1)])
    expected = [Post(**post | {"author": did_of(post["author"])}) for post in posts]
    assert legacy.posts.records == wrapped.posts.records == expected
    numbered = read_events([events[0].legacy().replace(b"{", b'{"cursor":1,', 1)])
    assert [each.is_original for each in (legacy, wrapped, numbered)] == [True, False, False]
    assert legacy.times.tolist() == wrapped.times.tolist() == [event.time for event in events]


def test_a_position_of_format_1_opens_and_others_are_refused():
    mark = b'{"version":1,"topic_id":"t","server":"h:1","start":3,"first":4,"latest":9,"posts":2}'
    stored = {b"position": mark, b"seen/0": bytes.fromhex(f"09{0:014}01{0:014}0001{0:012}")}
    position = Position.restore(stored, "t", "there")
    assert (position.mark.latest, position.horizon, position.seen().tolist()) == (9, 4, [1, 256])
    for change, words in [
        ({b"position": b'{"version":2}'}, "upgrade byline"),
        ({b"position": b"?"}, "delete that topic"),
        ({b"seen/0": b"short"}, "delete that topic"),
    ]:
        with pytest.raises(BylineError, match=words):
            Position.restore(stored | change, "t", "there")


def test_a_url_that_leaves_out_posts_is_refused_before_it_can_move_the_position():
    with pytest.raises(BylineError, match="leaves out"):
        Address(f"ws://127.0.0.1:1/subscribe?wantedCollections={POSTS}s")
