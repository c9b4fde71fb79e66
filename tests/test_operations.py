"""forget, lookup, seed, reset and the settings of a new application, on Apache Kafka."""

import json
import subprocess
import time
from datetime import UTC, datetime
from types import SimpleNamespace
from unittest.mock import Mock

import psutil
import pytest

from byline.errors import BylineError
from byline.posts.batch import LONGEST_NAME
from byline.store import archive as archives
from byline_agents.kafka.topics import Topic, describe, ensure_topic, trim_evidence
from byline_agents.operations.seed import seed
from tests.support.application import BYLINE, EVERY, byline, replayed, wait_until, work_off
from tests.support.synthetic import write_posts

NAME = "Zoë/the erasable"


def standing(update):
    return {key: json.loads(update)[key] for key in ("author", "labels", "evidence")}


def on_disk(folder):
    try:
        return any(b"erasable" in each.read_bytes() for each in folder.glob("*/*/*"))
    except FileNotFoundError:  # RocksDB is at work
        return True


@pytest.fixture
def halves(stream, tmp_path):
    posts = [post | {"author": NAME} if post["author"] == "new-7" else post for post in stream]
    return write_posts(tmp_path / "early", posts[:3000]), write_posts(
        tmp_path / "late", posts[3000:]
    )


def test_forget_erases_an_author_everywhere_and_for_good(app, model_path, halves):
    early, late = halves
    owner, standby = (app.worker(model_path, *EVERY, state=name) for name in "ab")
    wait_until(lambda: owner.roles() == standby.roles() == (4, 4))
    app.publish(early)
    app.drain(owner)
    expected = replayed(model_path, early, *EVERY)
    assert json.loads(app.run("lookup", NAME).stdout) == standing(expected[NAME][-1])
    wait_until(lambda: on_disk(app.folder / "a") and on_disk(app.folder / "b"))

    said = app.run("forget", NAME, "nobody").stderr
    assert f"erased {NAME!r}" in said
    assert "there was no state for 'nobody'" in said
    expected[NAME].append(None)
    assert app.updates() == expected
    assert "no state" in app.run("lookup", NAME, check=False).stderr
    wait_until(lambda: not on_disk(app.folder / "a") and not on_disk(app.folder / "b"))

    owner.stop()
    standby.stop()
    trim_evidence(app.cluster, app.committed(app.ends(app.cluster.evidence)))
    app.compact(app.cluster.changelog, keep_tombstones=False)
    for topic in (app.cluster.evidence, app.cluster.changelog):
        assert not any(b"erasable" in (r.key() or r.value()) for r in app.records(topic))
    recovered = app.worker(model_path, *EVERY, state="c").ready()
    assert "no state" in byline("lookup", NAME, "--worker", recovered.address, check=False).stderr
    app.publish(late)
    app.drain(recovered)
    assert app.updates()[NAME] == expected[NAME] + replayed(model_path, late, *EVERY)[NAME]


def test_forget_waits_for_the_posts_already_published(app, model_path, halves):
    assert "no application" in app.run("forget", NAME, check=False).stderr
    worker = app.worker(model_path, *app.hasten(60)).ready()
    process = psutil.Process(worker.process.pid)
    process.suspend()
    app.publish(*halves)
    with subprocess.Popen(
        [*BYLINE, "forget", NAME, *app.options], stderr=subprocess.PIPE
    ) as forget:
        assert b"6,000 records behind" in forget.stderr.readline()
        process.resume()
        assert forget.wait() == 0
    app.drain(worker)
    assert app.updates()[NAME][-1] is None

    worker.stop()
    assert "The erasure is queued" in app.run("forget", "new-8", check=False).stderr
    work_off(app, model_path)
    assert app.updates()["new-8"][-1] is None


def test_history_and_live_posts_add_up(app, model_path, halves, tmp_path):
    early, late = halves
    mute = write_posts(tmp_path / "mute", [{"author": "mute", "text": "zzz"}])
    byline("replay", early, mute, "--model", model_path, "--state-dir", tmp_path / "archive")
    assert "300 authors seeded" in app.run("seed", tmp_path / "archive", "--partitions", 3).stderr
    assert "exists" in app.run("seed", tmp_path / "archive", check=False).stderr
    app.publish(early)
    app.run("forget", "nobody", check=False)  # neither this nor a wrong topic may use up --start
    app.worker(model_path, "--start", "latest", "--topic", f"{app.topic}-typo").ready().stop()
    worker = app.worker(model_path, *EVERY, "--start", "latest").ready()
    app.publish(late)
    app.drain(worker)

    history, whole = replayed(model_path, early, *EVERY), replayed(model_path, *halves, *EVERY)
    found = app.updates()
    assert found.keys() == whole.keys()
    for author, (seeded, *live) in found.items():
        assert json.loads(seeded) == json.loads(history[author][-1]) | {"post": None, "time": None}
        assert live == whole[author][len(history[author]) :]


def test_workers_refuse_half_a_seed(app, model_path, stream_file, tmp_path):
    byline("replay", stream_file, "--model", model_path, "--state-dir", tmp_path / "archive")
    with archives.reading(tmp_path / "archive") as opened, pytest.raises(BylineError):
        seed(app.cluster, *opened, 2, Mock(side_effect=BylineError))
    assert "not fully seeded" in app.worker(model_path).failure()
    app.run("reset", "--yes")
    app.run("seed", tmp_path / "archive")
    assert len(app.states()) == 300


def test_reset_asks_and_then_makes_way_for_a_new_layout(app, model_path, stream_file):
    app.publish(stream_file)
    app.drain(worker := app.worker(model_path).ready())
    assert "stop them first" in app.run("reset", "--yes", check=False).stderr
    worker.stop()
    for answer in ("n\n", "\n", ""):
        done = app.run("reset", input=answer, check=False)
        assert (done.returncode, app.cluster.changelog in done.stderr) == (1, True)
    assert len(app.states()) == 300

    (old,) = (app.folder / "state").iterdir()
    app.run("reset", input="y\n")
    assert not any(describe(app.cluster, topic) for topic in app.cluster.topics)
    work_off(app, model_path, "--codec", "exact", "--partitions", 3)
    assert app.updates() == replayed(model_path, stream_file, "--codec", "exact")
    assert not old.exists()
    app.run("reset", "--yes", "--state-dir", app.folder / "state")
    assert list((app.folder / "state").iterdir()) == []


@pytest.mark.parametrize("start", ["latest", "a time"])
def test_only_a_new_application_takes_a_start(app, model_path, stream, tmp_path, start):
    parts = [write_posts(tmp_path / f"{n}.jsonl", stream[n::3]) for n in range(3)]
    app.publish(parts[0])
    if start == "a time":
        time.sleep(0.01)
        start = datetime.now(UTC).isoformat()
        app.publish(parts[1])
    work_off(app, model_path, *EVERY, "--start", start)
    if start == "latest":
        app.publish(parts[1])
    app.publish(parts[2])
    app.cluster.admin.delete_consumer_groups([app.name])[app.name].result()  # as after a week idle
    work_off(app, model_path, *EVERY, "--start", "latest")
    assert app.updates() == replayed(model_path, *parts[1:], *EVERY)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--start", "yesterday"], "give earliest, latest, or a time"),
        (["--start", "2999-01-01"], "in the future"),
        (["--advertise", "a b:c"], "--advertise: give HOST:PORT"),
        (["--token", "two words"], "printable ASCII"),
        (["--replication-factor", 3], "only 1 broker(s) are registered"),
    ],
)
def test_a_setting_that_cannot_hold_is_refused(app, model_path, arguments, message):
    assert message in app.worker(model_path, *arguments).failure()


@pytest.mark.parametrize(
    ("alive", "known", "asked", "expected"),
    [(1, 1, None, (1, "1")), (2, 3, None, (3, "2")), (9, 9, None, (3, "2")), (9, 9, 2, (2, "1"))],
)
def test_topics_get_three_copies_even_while_a_broker_is_down(
    monkeypatch, alive, known, asked, expected
):
    topics = {"other": SimpleNamespace(partitions={0: SimpleNamespace(replicas=range(known))})}
    cluster = Mock(replicas=asked, admin=Mock(create_topics=Mock(return_value={"new": Mock()})))
    cluster.metadata.return_value = SimpleNamespace(brokers=range(alive), topics=topics)
    made = Topic("new", "id", 1)
    monkeypatch.setattr("byline_agents.kafka.topics.describe", Mock(side_effect=[None, made]))
    ensure_topic(cluster, "new", 1, {})
    ((new,),) = cluster.admin.create_topics.call_args.args
    assert (new.replication_factor, new.config["min.insync.replicas"]) == expected


def test_forget_waits_for_posts_behind_an_open_transaction(app, model_path):
    worker = app.worker(model_path, "--partitions", 1).ready()
    other = app.cluster.producer({"transactional.id": f"{app.name}-other"})
    other.init_transactions()
    other.begin_transaction()
    other.produce(app.topic, b"never committed")
    other.flush()
    app.write(app.topic, ("ann", b'{"author": "ann", "text": "purr"}'))
    with subprocess.Popen(
        [*BYLINE, "forget", *app.options, "ann"], stderr=subprocess.PIPE
    ) as forget:
        assert b"Waiting for the workers" in forget.stderr.readline()
        other.abort_transaction()
        assert b"erased 'ann'" in forget.stderr.read()
    app.drain(worker)
    assert app.states() == {}


@pytest.mark.parametrize("command", ["lookup", "forget"])
def test_an_author_may_be_as_long_as_in_a_post(command, tmp_path):
    def outcome(length):
        return byline(command, "é" * length, "--state-dir", tmp_path, check=False).stderr

    assert "holds no replay" in outcome(LONGEST_NAME)
    assert f"an author is 1 to {LONGEST_NAME} characters" in outcome(LONGEST_NAME + 1)
