"""A worker over HTTP, and its logs."""

import json
import signal
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import quote

import psutil
import pytest
from aiohttp import web
from aiohttp.test_utils import make_mocked_request

from byline_agents.web.door import Door
from byline_agents.web.server import routes
from tests.support.application import EVERY, Application, byline, replayed, wait_until
from tests.support.brokers import free_port, local_node
from tests.support.synthetic import write_posts

ODD = [
    "a/b",
    "..",
    ".",
    "50%",
    "%2F",
    "a b?c#d",
    "<b>{x}</b>",
    "日本",
    "two\nlines",
    "a+b",
    "/",
    "-x",
]
TOKEN = "open-sesame-4471"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def listening(worker):
    sockets = psutil.Process(worker.process.pid).net_connections("all")
    return [each.laddr for each in sockets if each.status == "LISTEN"]


def test_any_worker_answers_for_any_author(app, model_path, stream, tmp_path):
    odd = [{"author": name, "text": "purr"} for name in ODD]
    posts = write_posts(tmp_path / "posts", stream[:40] + odd)
    options = *EVERY, "--token", TOKEN, "--standbys", 0
    workers = [
        app.worker(model_path, *options, state="a"),
        app.worker(model_path, *options, "--advertise", "localhost", state="b"),
    ]
    app.publish(posts)
    wait_until(lambda: all(worker.roles() == (4, 0) for worker in workers))
    app.drain(workers[0])
    for author, updates in replayed(model_path, posts, *EVERY).items():
        expected = {key: json.loads(updates[-1])[key] for key in ("author", "labels", "evidence")}
        for worker in workers:
            status, body = worker.get(f"/authors/{quote(author, safe='')}", **BEARER)
            assert (status, json.loads(body)) == (200, expected)

    def lookup(*arguments):
        return byline("lookup", "--worker", workers[0].address, *arguments, check=False)

    assert json.loads(lookup("..", "--token", TOKEN).stdout)["author"] == ".."
    assert "no state for 'nobody'" in lookup("nobody", "--token", TOKEN).stderr
    assert "need this worker's --token" in lookup("..", "--token", "wrong").stderr
    for worker in workers:
        assert {worker.get(f"/authors/nobody-{n}", **BEARER)[0] for n in range(9)} == {404}
        assert worker.get("/authors/..", **BEARER, **{"Byline-Forwarded": "elsewhere"})[0] == 503
        assert TOKEN not in worker.log


def test_a_worker_listens_only_on_its_loopback_port_and_lists_no_table(
    app, model_path, stream_file
):
    app.publish(stream_file)
    app.drain(worker := app.worker(model_path).ready())
    assert listening(worker) == [("127.0.0.1", worker.port)]
    served = {route.path for route in routes(None)}
    page = {"/", "/sign-out", "/page/pulse", "/page/author"}
    assert served == {"/healthz", "/readyz", "/metrics", r"/authors/{author:[\s\S]+}", *page}
    for route in ("/table", "/table/", "/router/", "/authors", "/authors/", "/authors/*"):
        assert worker.status(route) == 404
    for route in ("/", "/healthz", "/readyz", "/metrics"):
        status, body = worker.get(route)
        assert (status, "new-" in body) == (200, False)
    assert worker.status("/authors/new-7") == 200
    assert worker.get("/authors/new-7", Host="rebound.example")[0] == 403


def test_without_a_port_a_worker_listens_on_nothing(app, model_path):
    first = app.worker(model_path, state="a")
    silent = app.worker(model_path, state="b", port=False)
    wait_until(lambda: first.roles() == (4, 4))
    assert listening(silent) == []
    answers = {first.get(f"/authors/{n}") for n in range(20)}
    assert answers == {
        (404, "no such author"),
        (503, "the author's worker takes no lookups; give every worker a --port"),
    }


def test_off_loopback_lookups_need_a_token():
    def admit(token, **headers):
        door = Door.of("0.0.0.0", 80, None, token)
        door.admit(make_mocked_request("GET", "/", {"Host": "localhost", **headers}))

    with pytest.raises(web.HTTPForbidden):
        admit(None, **BEARER)
    with pytest.raises(web.HTTPUnauthorized):
        admit(TOKEN)
    with pytest.raises(web.HTTPUnauthorized):
        admit(TOKEN, Authorization=f"Bearer {TOKEN.swapcase()}")
    admit(TOKEN + "\n", **BEARER)
    admit(TOKEN, Authorization=f"bearer {TOKEN}")  # HTTP's schemes have no letter case


@pytest.mark.parametrize(
    ("host", "advertise", "expected"),
    [
        ("127.0.0.1", None, "http://127.0.0.1:81"),
        ("::1", None, "http://[::1]:81"),
        ("0.0.0.0", None, "http://machine:81"),
        ("0.0.0.0", "pod.example", "http://pod.example:81"),
        ("0.0.0.0", "pod.example:80", "http://pod.example"),
        ("0.0.0.0", "https://pod.example/w1", "https://pod.example/w1"),
    ],
)
def test_what_a_worker_advertises(monkeypatch, host, advertise, expected):
    monkeypatch.setattr(
        "byline_agents.web.door.socket", SimpleNamespace(gethostname=lambda: "machine")
    )
    assert str(Door.of(host, 81, advertise, None).url) == f"{expected}/authors/"


def test_metrics_and_json_logs(app, model, model_path, stream_file):
    app.publish(stream_file)
    producer = app.cluster.producer({})
    producer.produce(app.topic, b"junk")
    producer.flush()
    app.drain(worker := app.worker(model_path, "--log-format", "json").ready())
    app.run("forget", "new-7")
    found = worker.metrics()
    counts = [found[f"byline_{name}_total",] for name in ("posts", "dead_letters", "erasures")]
    assert counts == [6000, 1, 1]
    assert found["byline_updates_total",] == sum(map(len, app.updates().values())) - 1
    assert found["byline_commit_seconds_count",] >= 8
    assert found["byline_model_info", "compact", model.name] == found["byline_ready",] == 1
    assert [lag for key, lag in found.items() if key[0] == "byline_lag_records"] == [0] * 16
    worker.stop()

    again = app.worker(model_path, state="fresh").ready().metrics()
    assert again["byline_restored_records_total",] == len(app.records(app.cluster.changelog))
    assert again["byline_recovery_seconds",] > 0

    failed = app.worker(model_path, "--log-format", "json", "--codec", "exact")
    assert "holds states for" in json.loads(failed.failure())["message"]
    lines = [json.loads(line) for line in (worker.log + failed.log).splitlines()]
    assert {line["level"] for line in lines} == {"info", "warning", "error"}
    assert all(line.keys() == {"time", "level", "logger", "message"} for line in lines)


def test_a_worker_cut_off_from_kafka_is_alive_but_answers_for_nobody(java, model_path, tmp_path):
    with local_node() as node, closing(Application(node.address, tmp_path)) as app:
        worker = app.worker(model_path).ready()
        assert worker.status("/authors/ann") == 404
        node.stop(signal.SIGKILL)
        wait_until(lambda: worker.status("/readyz") == 503)
        assert (worker.status("/healthz"), worker.status("/authors/ann")) == (200, 503)
        wait_until(lambda: json.loads(worker.get("/page/pulse")[1])["state"] == "cut off")
        assert "turns" not in json.loads(worker.get("/page/pulse")[1])
        node.start()
        assert worker.ready().status("/authors/ann") == 404


def test_lookup_says_when_no_worker_answers():
    done = byline("lookup", "ann", "--worker", f"127.0.0.1:{free_port()}", check=False)
    assert (done.returncode, "no worker answers" in done.stderr) == (1, True)
