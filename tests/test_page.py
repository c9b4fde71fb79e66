"""The live page: who may see it, and what headless Chromium shows of real workers."""

import asyncio
import csv
import json
import random
import socket
from dataclasses import replace
from types import SimpleNamespace

import aiohttp
import pytest
from selenium.webdriver.common.keys import Keys

from byline import model_file
from byline_agents.kafka.murmur import partition_of
from byline_agents.shelf.shelf import Shelf
from byline_agents.web import passes
from byline_agents.web.door import Door
from byline_agents.web.probes import serving
from byline_agents.web.server import Desk, routes
from tests.support import synthetic
from tests.support.application import EVERY, byline, wait_until
from tests.support.browser import chromium

TOKEN = "open-sesame+&=4471"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
MARKUP = "<img src=x onerror=\"document.body.dataset.run='yes'\">"
ODD = [MARKUP, "a/b", "..", "%", "#", " two  spaces ", "\u202eevil\u2069", "שלום", "w" * 256]
PET, CAT, DOG = "<b>pet</b>", "</script><i>cat", "dog & $style"
GUARDED = [("GET", "/", None), ("GET", "/page/pulse", None), ("POST", "/page/author", "ann")]


def ask(host, token, method, route, content=None, headers=None, **options):
    """Ask a worker that has no model, and believes that it listens on `host`. It is on loopback."""

    async def asked():
        with socket.create_server(("127.0.0.1", 0)) as listener:
            door = replace(Door.at(listener), host=host, token=token)
            sent = {"Host": "localhost", **(headers or {})}
            url = f"http://127.0.0.1:{door.port}{route}"
            async with (
                serving(door, routes(Desk(door, "app"))),
                aiohttp.request(
                    method, url, json=content, headers=sent, allow_redirects=False, **options
                ) as response,
            ):
                text = await response.text()
                return SimpleNamespace(status=response.status, headers=response.headers, text=text)

    return asyncio.run(asked())


def statuses(host, token, **headers):
    return [ask(host, token, *request, headers).status for request in GUARDED]


def sign_in(token=TOKEN, **headers):
    return ask("0.0.0.0", TOKEN, "POST", "/", headers=headers, data={"token": token})


def test_off_loopback_the_page_and_its_data_need_the_token():
    assert statuses("127.0.0.1", None) == statuses("0.0.0.0", TOKEN, **BEARER) == [200, 200, 503]
    assert statuses("0.0.0.0", None) == statuses("0.0.0.0", None, **BEARER) == [403] * 3
    assert statuses("127.0.0.1", None, Host="rebound.example") == [403] * 3
    assert statuses("0.0.0.0", TOKEN) == statuses("127.0.0.1", TOKEN) == [401] * 3
    assert statuses("0.0.0.0", TOKEN, Authorization="Bearer wrong") == [401] * 3
    assert ask("0.0.0.0", TOKEN, "GET", "/", params={"token": TOKEN}).status == 401
    assert "<script" not in ask("0.0.0.0", TOKEN, "GET", "/").text


def test_a_pass_opens_the_page_alone_until_it_expires_or_the_token_changes(monkeypatch):
    cookie, *flags = sign_in().headers["Set-Cookie"].split("; ")
    assert (set(flags), TOKEN[:11] in cookie) == ({"HttpOnly", "SameSite=Strict"}, False)
    assert "Secure" in sign_in(Origin="https://localhost").headers["Set-Cookie"]
    assert statuses("0.0.0.0", TOKEN, Cookie=cookie) == [200, 200, 503]
    assert ask("0.0.0.0", TOKEN, "GET", "/authors/ann", None, {"Cookie": cookie}).status == 401
    assert statuses("0.0.0.0", "another", Cookie=cookie) == [401] * 3
    for forged in (cookie.replace("=", "=9"), cookie[:-1], "byline-80=é.é"):
        assert statuses("0.0.0.0", TOKEN, Cookie=forged) == [401] * 3
    later = passes.time.time() + 12 * 3600 + 1
    monkeypatch.setattr(passes, "time", SimpleNamespace(time=lambda: later))
    assert statuses("0.0.0.0", TOKEN, Cookie=cookie) == [401] * 3


@pytest.mark.parametrize("wrong", ["", "wrong", "é", TOKEN[:-1]])
def test_a_wrong_token_earns_no_pass(wrong):
    refused = sign_in(wrong)
    assert (refused.status, "Set-Cookie" in refused.headers) == (401, False)


def test_a_bad_lookup_is_told_why():
    for name in ("", "x" * 257, 7, "\ud800"):
        refused = ask("127.0.0.1", None, "POST", "/page/author", name)
        assert (refused.status, "1 to 256 characters" in refused.text) == (400, True)
    assert ask("127.0.0.1", None, "POST", "/page/author", data='"ann"').status == 415


@pytest.mark.parametrize("route", ["/", "/page/pulse", "/authors/ann", "/nowhere"])
@pytest.mark.parametrize("token", [None, TOKEN])
def test_no_answer_may_be_kept_sniffed_or_framed(route, token):
    headers = ask("127.0.0.1", token, "GET", route).headers
    assert (headers["Cache-Control"], headers["X-Content-Type-Options"]) == ("no-store", "nosniff")
    policy = headers["Content-Security-Policy"]
    assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(policy.split("; "))
    assert "unsafe" not in policy


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        opened.hurry()
        yield opened


@pytest.fixture(scope="module")
def odd_model(tmp_path_factory):
    """Two classes whose names are markup, fifty classes, and a number."""
    folder, rng = tmp_path_factory.mktemp("odd"), random.Random(0)
    posts = synthetic.make_rich_posts("known", 200, 3000)
    for post in posts:
        state = int(post["author"].split("-")[1]) // 4
        post["text"] += f" town{state if rng.random() < 0.6 else rng.randrange(50)}"
    with (folder / "labels.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["author", PET, "__proto__", "born"])
        for n in range(200):
            born = synthetic.facts_of(f"known-{n}")["born"]
            rows.writerow([f"known-{n}", CAT if n % 2 else DOG, f"state {n // 4}", born])
    inputs = synthetic.write_posts(folder / "posts.jsonl", posts), "--labels", folder / "labels.csv"
    wanted = [f"--attribute={name}" for name in (PET, "__proto__", "born")]
    byline("train", *inputs, *wanted, "--out", folder / "model")
    return model_file.load(folder / "model")


def say(app, authors, words):
    posts = [(author, json.dumps({"author": author, "text": words}).encode()) for author in authors]
    app.write(app.topic, *posts)


def push(app, model):
    Shelf(app.cluster).push(model_file.dumps(model), model, "push")


def look_up(browser, name):
    browser.enter("#name", name)
    browser.shows("#tracks", PET)


def test_a_worker_from_its_wait_for_a_model_to_its_end(app, browser, odd_model):
    worker = app.worker(None, *EVERY, "--token", TOKEN, "--min-probability", 0.6, "--partitions", 2)
    worker.says("waiting for a model")
    browser.open(worker.address)
    browser.enter("#token", "wrong")
    browser.shows(".refusal:not([hidden])", "not this worker’s token")
    browser.enter("#token", TOKEN)
    browser.shows("#state", "Waiting for a model")
    assert (browser.driver.current_url, browser.run("return document.cookie")) == (
        f"http://{worker.address}/",
        "",
    )
    assert [each for each in browser.complaints() if "status of 401" not in each] == []

    push(app, odd_model)
    browser.shows("#summary", "is the only worker")
    browser.shows("#model", odd_model.name)
    say(app, ODD, "purr nap yarn whiskers")
    browser.shows("#rate-note", f"{len(ODD)} posts")
    browser.shows("#spread-note", f"The latest {len(ODD)}.")
    wait_until(lambda: browser.texts("#rate") not in (["0"], ["–"]))
    assert browser.texts("#lag") == ["0"]

    # Names are text, and each can be looked up.
    assert browser.texts(".spread h3") == [PET, "__proto__", "born"]
    assert browser.texts(".spread:first-child tr") == [f"{CAT}100.0%", f"{DOG}0.0%"]
    for name in ODD[::-1]:
        look_up(browser, name)
        shown = name.replace("\u202e", "U+202E").replace("\u2069", "U+2069")
        assert browser.texts("#watched-name") == [shown]
    assert browser.texts("#turns li") == []

    # Fifty classes fold away, behind the updates with no label.
    assert browser.texts(".spread:nth-child(2) tr")[0] == "no label100.0%"
    assert len(browser.texts(".spread:nth-child(2) tr")) == 8
    browser.find(".spread:nth-child(2) button").send_keys(Keys.SPACE)
    assert len(browser.texts(".spread:nth-child(2) tr")) == 51

    # The probability moves, and the label changes.
    browser.shows(".track:first-child .verdict", CAT)
    say(app, [MARKUP] * 30, "bark fetch walk bone")
    browser.shows(".track:first-child .verdict", DOG)
    assert len(browser.texts(".track:first-child path.line")) >= 2
    browser.shows("#turns li:first-child", f"→{DOG}")
    browser.shows("#turns li", f"{MARKUP}{PET}:{CAT} →")
    assert set(browser.texts("#turns button")) == {MARKUP}
    assert browser.run("return [document.images.length, document.body.dataset.run]") == [0, None]

    # The keyboard reaches the list, which holds still, but not against an erasure.
    browser.find("#firsts").send_keys(Keys.TAB)
    browser.shows("#held:not([hidden])", "Held")
    browser.press(Keys.ENTER)
    assert browser.run("return document.activeElement.id") == "watched"
    browser.shows("#tracks", DOG)
    browser.find("#firsts").send_keys(Keys.SPACE, Keys.TAB)
    app.run("forget", MARKUP)
    assert "onerror" not in worker.get("/page/pulse", **BEARER)[1]
    browser.shows("#watched-trouble", "erased")
    wait_until(lambda: MARKUP not in browser.texts("#turns button"))
    assert (browser.texts(".track"), len(browser.texts("#turns li")) > 0) == ([], True)

    push(app, other := model_file.named(odd_model.amended(None, 5000)))
    browser.shows("#model-note", f"in place of {odd_model.name}")
    assert browser.texts("#model") == [other.name]
    browser.shows("#spread-note", f"Another model made {len(ODD) - 1}")
    fetched = browser.run("return performance.getEntriesByType('resource').map(e => e.name)")
    assert set(fetched) == {f"http://{worker.address}/page/{end}" for end in ("pulse", "author")}
    assert browser.complaints() == []

    browser.open(worker.address, width=320, scheme="dark")
    look_up(browser, ODD[-1])
    browser.find("#firsts").click()
    browser.shows("#turns", "new →")
    assert browser.run("return document.documentElement.scrollWidth") == 320
    assert (
        browser.run("return getComputedStyle(document.body).backgroundColor") == "rgb(20, 24, 27)"
    )
    browser.find("#sign-out button").click()
    browser.shows("label", "Token")
    browser.enter("#token", TOKEN)
    browser.shows("#state", "Live")

    worker.stop()
    browser.shows("#state", "No answer")
    assert browser.texts(".figure") == ["–"] * 3
    assert browser.texts("#turns li, .spread") == []
    assert TOKEN not in worker.log


def test_each_of_two_workers_shows_its_share_and_looks_up_anyone(app, browser, model_path):
    authors = [f"author {n}" for n in range(8)]
    assert {partition_of(author, 2) for author in authors} == {0, 1}
    options = "--partitions", 2, "--standbys", 0
    first = app.worker(model_path, *options, state="a").ready()
    say(app, authors, "purr")
    browser.open(first.address)
    browser.shows("#spread-note", "The latest 8.")

    # Half of those authors move, and their new owner might erase them.
    second = app.worker(model_path, *options, state="b")
    browser.shows("#summary", "one of 2 workers, with 1 of the 2 partitions")
    assert "author " not in first.get("/page/pulse")[1]

    wait_until(lambda: first.roles() == second.roles() == (1, 0))
    say(app, authors * 5, "bark fetch walk bone")

    def changed():
        pulses = [json.loads(worker.get("/page/pulse")[1]) for worker in (first, second)]
        return sorted(turn["author"] for pulse in pulses for turn in pulse.get("turns", []))

    wait_until(lambda: changed() == authors)
    for author in authors:
        browser.enter("#name", author)
        browser.shows("#tracks", "dog")
    browser.enter("#name", "nobody")
    browser.shows("#watched-trouble", "No state.")

    browser.find("#pause").click()
    assert browser.texts("#state") == ["Paused"]
    browser.find("#pause").click()
    browser.shows("#state", "Live")
    assert browser.complaints() == []
