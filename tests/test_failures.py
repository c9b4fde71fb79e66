"""When things go wrong, the worker gives the right result or stops and names the cause."""

import subprocess
from contextlib import closing
from functools import partial

import psutil
import pytest
from confluent_kafka import Consumer, TopicPartition
from confluent_kafka.admin import NewPartitions

from byline_agents.kafka.sending import deliver
from byline_agents.kafka.topics import describe, ensure_topic, trim_evidence
from byline_agents.worker.wire import Erasure
from tests.support.application import (
    BYLINE,
    EVERY,
    Application,
    byline,
    replayed,
    wait_until,
    work_off,
)
from tests.support.brokers import free_port
from tests.support.skipping import missing
from tests.support.synthetic import make_posts, write_posts


def delete(app, topic):
    app.cluster.admin.delete_topics([topic])[topic].result()
    wait_until(lambda: not describe(app.cluster, topic))


def test_a_worker_that_does_not_fit_stops_and_leaves_the_first_alone(app, model_path):
    first = app.worker(model_path).ready()
    assert "its own --state-dir" in app.worker(model_path).failure()
    assert "exact codec" in app.worker(model_path, "--codec", "exact", state="b").failure()
    assert first.log.count("ready") == 1
    first.stop()
    for topic in (app.cluster.evidence, app.cluster.changelog):
        app.cluster.admin.create_partitions([NewPartitions(topic, 9)])[topic].result()
        wait_until(lambda topic=topic: describe(app.cluster, topic).partitions == 9)
    assert "had 8 partitions and now has 9" in app.worker(model_path).failure()


@pytest.mark.parametrize("offsets_expire_too", [False, True])
def test_posts_that_expire_unread_stop_the_worker(app, model_path, stream_file, offsets_expire_too):
    app.publish(stream_file)
    work_off(app, model_path)
    app.publish(stream_file)
    end = app.ends(app.topic)[app.topic, 0]
    for done in app.cluster.admin.delete_records([TopicPartition(app.topic, 0, end - 1)]).values():
        done.result()
    if offsets_expire_too:
        app.cluster.admin.delete_consumer_groups([app.name])[app.name].result()
    for _ in range(2):  # a restart must not make it pass
        assert "records expired unread" in app.worker(model_path).failure()


@pytest.mark.parametrize("meanwhile", ["stopped", "running", "paused"])
def test_a_posts_topic_made_anew_is_read_from_its_start(
    app, model_path, stream, tmp_path, meanwhile
):
    parts = write_posts(tmp_path / "old", stream[:40]), write_posts(tmp_path / "new", stream[40:])
    app.publish(parts[0])
    worker = app.worker(model_path, *EVERY).ready()
    app.drain(worker)
    process = psutil.Process(worker.process.pid)
    if meanwhile == "stopped":
        worker.stop()
    elif meanwhile == "paused":
        process.suspend()
    delete(app, app.topic)
    app.publish(parts[1])
    if meanwhile == "paused":
        process.resume()
    if meanwhile != "stopped":
        assert "was deleted under this worker" in worker.failure()
    work_off(app, model_path, *EVERY)
    assert app.updates() == replayed(model_path, *parts, *EVERY)


def test_lost_state_is_never_passed_over(app, model_path, stream_file):
    app.publish(stream_file)
    work_off(app, model_path)
    (current := next(app.folder.rglob("CURRENT"))).write_bytes(b"")
    assert f"{current.parent}: Corruption" in app.worker(model_path).failure()
    delete(app, app.cluster.changelog)
    assert "changelog was deleted" in app.worker(model_path, state="fresh").failure()


@pytest.mark.parametrize("offsets_expire_too", [False, True])
def test_evidence_that_is_deleted_unread_stops_the_worker(
    app, model_path, stream_file, offsets_expire_too
):
    app.publish(stream_file)
    worker, evidence = app.worker(model_path).ready(), app.cluster.evidence
    erase = partial(deliver, app.cluster, evidence, [(None, Erasure("ann").pack())], partition=0)
    erase()
    app.drain(worker)
    worker.stop()
    erase()
    trim_evidence(app.cluster, app.ends(evidence))
    if offsets_expire_too:
        app.cluster.admin.delete_consumer_groups([app.name])[app.name].result()
    assert "evidence[0] no longer has offset" in app.worker(model_path).failure()


def test_a_changelog_that_would_let_states_expire_is_refused(app, model_path):
    ensure_topic(app.cluster, app.cluster.changelog, 8, {"cleanup.policy": "compact,delete"})
    assert "set it to compact" in app.worker(model_path).failure()


def test_a_posts_topic_that_gains_partitions_is_read_whole(app, model_path, stream, tmp_path):
    parts = [write_posts(tmp_path / f"{n}.jsonl", stream[n::2]) for n in range(2)]
    app.publish(parts[0], "--partitions", 2)
    worker = app.worker(model_path, *EVERY, "--partitions", 2).ready()
    app.drain(worker)
    app.cluster.admin.create_partitions([NewPartitions(app.topic, 5)])[app.topic].result()
    wait_until(lambda: describe(app.cluster, app.topic).partitions == 5)
    app.publish(parts[1])
    app.drain(worker)
    assert app.updates() == replayed(model_path, *parts, *EVERY)


def test_a_folder_of_another_application_is_neither_used_nor_harmed(
    app, broker, model_path, stream_file
):
    app.publish(stream_file)
    work_off(app, model_path)
    before = {path: path.read_bytes() for path in app.folder.glob("state/*/*/*")}
    with closing(Application(broker, app.folder)) as other:
        other.publish(stream_file)
        work_off(other, model_path, "--codec", "exact")
        assert other.updates() == replayed(model_path, stream_file, "--codec", "exact")
    assert before
    assert before == {path: path.read_bytes() for path in before}


def test_a_disk_that_fills_stops_the_worker_and_loses_nothing(app, model_path, tmp_path):
    """The disk is 600 kB of memory, mounted where only this worker sees it."""
    if subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
        missing("needs user namespaces, to mount a small disk")
    posts = write_posts(tmp_path / "posts.jsonl", make_posts("new", 10**9, 60_000))
    app.publish(posts)
    (state := app.folder / "state").mkdir()
    script = (
        'mount -t tmpfs -o size=600k none "$0" && { "$@"; s=$?; cp -a "$0" "$0.full"; exit $s; }'
    )
    command = ["unshare", "-rm", "sh", "-c", script, state, *BYLINE]
    cause = app.worker(model_path, "--partitions", 2, command=command).failure()
    assert "No space left on device" in cause
    assert "Free some disk space" in cause
    work_off(app, model_path, state="state.full")
    assert app.updates() == replayed(model_path, posts)


def test_a_group_that_refuses_the_worker_stops_it(app, model_path):
    ensure_topic(app.cluster, app.topic, 1, {})
    stranger = Consumer({"bootstrap.servers": app.cluster.broker, "group.id": app.name})
    stranger.subscribe([app.topic])
    wait_until(lambda: stranger.poll(0.1) or stranger.assignment())
    assert "InconsistentGroupProtocol" in app.worker(model_path).failure()
    stranger.close()


def test_a_failure_in_an_agent_stops_the_worker_short_of_its_batch(app, model_path):
    worker = app.worker(model_path).ready()
    producer = app.cluster.producer({})
    producer.produce(app.cluster.evidence, b"junk", partition=2)
    producer.flush()
    assert "evidence[2], offset 0: not evidence" in worker.failure()
    assert app.lag() == 1


def test_an_unreachable_broker_gets_one_message(model_path):
    done = byline(
        "worker", "--model", model_path, "--broker", f"127.0.0.1:{free_port()}", check=False
    )
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert "no Kafka broker answers" in line
