"""When things go wrong, the worker gives the right result or stops and names the cause."""

import psutil
import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import NewPartitions

from byline_agents.kafka.topics import describe
from tests.support.application import EVERY, byline, replayed, wait_until, work_off
from tests.support.brokers import free_port
from tests.support.synthetic import write_posts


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


def test_a_worker_frozen_past_its_session_writes_nothing_stale(app, model_path, stream, tmp_path):
    parts = [write_posts(tmp_path / f"{n}.jsonl", stream[n::3]) for n in range(3)]
    app.publish(parts[0])
    frozen = psutil.Process(app.worker(model_path, *EVERY, state="a").ready().process.pid)
    frozen.suspend()
    app.publish(parts[1])
    app.drain(other := app.worker(model_path, *EVERY, state="b").ready())
    frozen.resume()
    app.publish(parts[2])
    app.drain(other)
    assert app.updates() == replayed(model_path, *parts, *EVERY)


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
