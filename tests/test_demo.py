import json
import os
import pty
import re
import signal
import subprocess
from itertools import islice
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest

from byline_agents.demo import addresses, encore
from tests.support.application import BYLINE, byline, wait_until


@pytest.fixture
def sandbox(tmp_path):
    return {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(tmp_path)}}


def test_no_president_is_on_both_sides():
    training, held_out = addresses.load()
    assert not {each.president for each in training} & {each.president for each in held_out}
    assert {each.era for each in held_out} == {"before 1914", "since 1914"}


def test_labels_settle_and_nothing_is_left(sandbox, tmp_path):
    done = byline("demo", **sandbox)
    right, total = map(int, re.findall(r"(\d+) of (\d+) addresses after", done.stdout)[-1])
    assert right >= 0.9 * total
    assert "live page is at http://127.0.0.1:" in done.stdout
    assert done.stderr == ""
    assert list(tmp_path.iterdir()) == []


def test_the_encore_reads_each_new_author_in_order():
    _, held_out = addresses.load()
    posts = [post for each in islice(encore.rounds(held_out, 20), 100) for post in each.records]
    first = [post.text for post in posts if post.author == posts[0].author]
    assert first == held_out[0].sentences[20:40]
    assert len({post.author for post in posts} - {each.name for each in held_out}) == 100


def test_on_a_terminal_the_page_stays_live_until_ctrl_c(sandbox, tmp_path):
    screen, terminal = pty.openpty()
    demo = subprocess.Popen([*BYLINE, "demo"], stdout=terminal, **sandbox)
    os.close(terminal)
    try:
        shown = b""
        while b"Ctrl-C" not in shown:
            shown += os.read(screen, 1 << 16)
        page = re.search(rb"http://127\.0\.0\.1:\d+/", shown)[0].decode()

        def latest_author():
            with build_opener(ProxyHandler({})).open(f"{page}page/pulse") as response:
                return json.load(response)["turns"][0]["author"]

        wait_until(lambda: latest_author().endswith(" part 2"))
        demo.send_signal(signal.SIGINT)
        assert demo.wait(60) == 0
    finally:
        demo.kill()
        os.close(screen)
    assert list(tmp_path.iterdir()) == []


def test_ctrl_c_leaves_nothing_behind(sandbox, tmp_path):
    demo = subprocess.Popen([*BYLINE, "demo"], stderr=subprocess.PIPE, text=True, **sandbox)
    wait_until(lambda: list(tmp_path.rglob("CURRENT")))  # the worker has opened its tables
    assert psutil.Process(demo.pid).children() == []
    demo.send_signal(signal.SIGINT)
    assert "Traceback" not in demo.communicate(timeout=60)[1]
    assert demo.returncode == 130
    assert list(tmp_path.iterdir()) == []
