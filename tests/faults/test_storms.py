"""Each kind of fault once, under load, with the changelog being compacted all the while."""

import signal
import sys
from contextlib import closing

import pytest
from confluent_kafka.admin import ConfigResource

from byline_agents.kafka.topics import ensure_models_topic, ensure_topic
from tests.faults import doomed
from tests.faults.storm import FOLDERS, Storm
from tests.support.application import Application, replayed, wait_until
from tests.support.brokers import local_cluster, local_node


@pytest.fixture(scope="module")
def node(java):
    with local_node() as node:
        yield node


@pytest.fixture
def storm(node, model_path, tmp_path):
    storms = []

    def begin(seed, **options):
        storms.append(Storm(app, [node], model_path, seed, **options))
        return storms[-1]

    with closing(Application(node.address, tmp_path)) as app:
        yield begin
        storms[-1].feed.stop()


def test_a_kill_between_each_two_steps(storm):
    storm = storm(1)
    storm.forget()
    for number, step in enumerate(doomed.WORKING + doomed.STARTING[1:]):
        storm.kill(step, FOLDERS[number * 3 // 9])
    storm.check()


def test_kills_at_random_and_scaling_with_standbys(storm):
    storm = storm(2, partitions=4)
    storm.scale()
    for folder in FOLDERS:
        storm.kill(folder=folder)
    storm.check()


def test_a_worker_frozen_past_its_session_writes_nothing(storm):
    storm = storm(3)
    storm.freeze("states sent")
    storm.freeze("about to fence")
    storm.check()
    assert any("another worker has taken it over" in cause for cause in storm.stops)


def test_a_worker_slow_to_fence_does_not_shut_out_one_that_joins_meanwhile(
    node, model_path, stream_file, tmp_path
):
    (orders := tmp_path / "orders").write_text("about to fence:0")
    with closing(Application(node.address, tmp_path)) as app:
        slow = app.worker(model_path, command=[sys.executable, doomed.__file__, orders])
        wait_until(lambda: not orders.exists())
        later = app.worker(model_path, state="later")
        wait_until(lambda: slow.roles() == later.roles() == (4, 4))
        app.publish(stream_file)
        app.drain(later)
        assert app.updates() == replayed(model_path, stream_file)


def test_a_broker_restart_and_a_full_disk(storm):
    storm = storm(4, partitions=4)
    storm.restart_broker(signal.SIGKILL)
    storm.fill_disk()
    storm.check()


def test_posts_keyed_otherwise_and_in_transactions_come_to_the_same_states(storm):
    storm = storm(5, keyed=False)
    storm.kill("some evidence sent", "stale")
    storm.freeze("some evidence sent")
    storm.check()


def test_three_brokers_keep_three_copies_and_can_lose_one(java, model_path, tmp_path):
    with local_cluster(3) as nodes, closing(Application(nodes[0].address, tmp_path)) as app:
        storm = Storm(app, nodes, model_path, seed=6)
        try:
            for node in nodes[1:]:
                storm.restart_broker(signal.SIGKILL, node)
            storm.check()
        finally:
            storm.feed.stop()
        nodes[2].stop()
        wait_until(lambda: len(app.cluster.metadata().brokers) == 2)
        ensure_topic(app.cluster, "made-in-an-outage", 1, {})
        ensure_models_topic(app.cluster)
        for name in (*app.cluster.topics, "made-in-an-outage"):
            partitions = app.cluster.metadata().topics[name].partitions.values()
            (found,) = app.cluster.admin.describe_configs([ConfigResource("topic", name)]).values()
            assert {len(each.replicas) for each in partitions} == {3}
            assert found.result()["min.insync.replicas"].value == "2"
