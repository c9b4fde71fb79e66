import os
import re
import signal
import subprocess

import psutil
import pytest

from byline_agents.demo import addresses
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
    assert done.stderr == ""
    assert list(tmp_path.iterdir()) == []


def test_ctrl_c_leaves_nothing_behind(sandbox, tmp_path):
    demo = subprocess.Popen([*BYLINE, "demo"], stderr=subprocess.PIPE, text=True, **sandbox)
    wait_until(lambda: list(tmp_path.rglob("CURRENT")))  # the worker has opened its tables
    assert psutil.Process(demo.pid).children() == []
    demo.send_signal(signal.SIGINT)
    assert "Traceback" not in demo.communicate(timeout=60)[1]
    assert demo.returncode == 130
    assert list(tmp_path.iterdir()) == []
