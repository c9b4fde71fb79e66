"""What docs/subscribers.md promises: the schema of an update, and the two examples."""

import json
import os
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from confluent_kafka import Producer
from jsonschema import Draft202012Validator

from byline_agents.kafka.cluster import Cluster
from byline_agents.kafka.topics import ensure_topic
from tests.support import synthetic
from tests.support.application import EVERY, replayed
from tests.support.brokers import ROOT
from tests.support.skipping import missing

SCHEMA = json.loads((ROOT / "docs/update.schema.json").read_text())
VALIDATOR = Draft202012Validator(SCHEMA)
PYTHON, JAVA = ROOT / "examples/subscriber.py", ROOT / "examples/Subscriber.java"


def pet(label, probability=0.9, **more):
    return {"pet": {"label": label, "probability": probability, **more}}


def update(**changes):
    usual = {"author": "ann", "labels": pet("cat"), "evidence": 3, "model": "9f2c41d7"}
    return usual | {"post": "1", "time": None} | changes


def test_the_schema_is_a_schema():
    Draft202012Validator.check_schema(SCHEMA)


def test_real_updates_fit_the_schema(model_path, stream, tmp_path):
    text, longest = " ".join(post["text"] for post in stream[:20]), "é" * 256
    odd = [
        {"author": "bare", "text": text},
        {"author": 7, "text": text, "id": 8, "time": "last Tuesday"},
        {"author": longest, "text": text, "id": longest, "time": longest},
    ]
    posts = synthetic.write_posts(tmp_path / "posts.jsonl", stream[:1000] + odd)
    updates = replayed(model_path, posts, *EVERY)
    assert {"bare", "7", longest} < updates.keys()
    for lines in updates.values():
        for real in map(json.loads, lines):
            VALIDATOR.validate(real)
            assert real.keys() == SCHEMA["properties"].keys()


def test_the_schema_is_open_to_added_fields():
    VALIDATOR.validate(update(added=1, labels=pet("cat", added=1)))


@pytest.mark.parametrize("labels", [pet(None), pet("cat", 0.34), {"born": {"value": -1.5}}])
def test_empty_labels_many_classes_and_numbers_fit(labels):
    VALIDATOR.validate(update(labels=labels))


@pytest.mark.parametrize("field", update())
def test_every_field_is_required(field):
    assert not VALIDATOR.is_valid({key: value for key, value in update().items() if key != field})


@pytest.mark.parametrize(
    "wrong",
    [
        {"author": ""},
        {"author": 7},
        {"labels": {}},
        {"labels": {"pet": "cat"}},
        {"labels": {"pet": {"label": "cat"}}},
        {"labels": pet(7)},
        {"labels": pet("cat", 0)},
        {"labels": {"born": {"value": "1961"}}},
        {"labels": pet("cat", value=1961)},
        {"labels": pet("cat", 1)},
        {"evidence": 0},
        {"evidence": 1.5},
        {"model": "party.byline"},
        {"post": 1},
        {"time": 1609459200},
    ],
    ids=str,
)
def test_wrong_updates_do_not_fit(wrong):
    assert not VALIDATOR.is_valid(update(**wrong))


COMMITTED = {"ann": pet("dog", 0.7), "zoë": pet("chat ♥"), "back": pet("dog", 0.6)}
UNCOMMITTED = COMMITTED | {"ann": pet("aborted"), "ghost": pet("aborted"), "open": pet("cat")}


@pytest.fixture(scope="module")
def topic(broker):
    """Updates and tombstones, then an aborted transaction and an open one."""
    cluster = Cluster(broker, f"app-{uuid.uuid4().hex[:8]}")
    # With more partitions than authors, some are empty.
    name = ensure_topic(cluster, cluster.labels, 8, {"cleanup.policy": "compact"}).name
    settings = {"transactional.id": name, "transaction.timeout.ms": 600_000}
    producer = Producer(settings | {"bootstrap.servers": broker, "partitioner": "murmur2"})
    producer.init_transactions(60)

    def begin(**authors):
        producer.begin_transaction()
        for author, labels in authors.items():
            value = labels and json.dumps(update(author=author, labels=labels), ensure_ascii=False)
            producer.produce(name, value, author)
        assert producer.flush(60) == 0  # an abort would drop what is still unsent

    begin(ann=pet("cat"), erased=pet("cat"), back=pet("cat"))
    producer.commit_transaction(60)
    begin(erased=None, back=None, unheard_of=None)
    producer.commit_transaction(60)
    begin(**COMMITTED)
    producer.commit_transaction(60)
    begin(ann=pet("aborted"), ghost=pet("aborted"))
    producer.abort_transaction(60)
    # The broker takes this only once the earlier transactions' markers are written.
    begin(open=pet("cat"))
    yield name
    producer.abort_transaction(60)


@pytest.fixture(scope="module")
def java(broker):
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "byline"
    if not (fetched := sorted(cache.glob("kafka-*/complete"), key=lambda f: f.stat().st_mtime)):
        missing("needs Kafka's jars: run deploy/local-kafka/run once")
    modules = subprocess.run(["java", "--list-modules"], capture_output=True, text=True).stdout
    if "jdk.compiler" not in modules:
        missing("needs a Java that can run a source file: install a JDK")
    return "java", "-XX:TieredStopAtLevel=1", "-cp", fetched[-1].with_name("*")


def labels_from(*command):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def without_isolation_level(example, folder):
    lines = example.read_text().splitlines(keepends=True)
    kept = [line for line in lines if "isolation.level" not in line]
    assert len(kept) == len(lines) - 1
    (folder / example.name).write_text("".join(kept))
    return folder / example.name


def test_python_ends_with_the_committed_labels(broker, topic):
    assert labels_from(sys.executable, PYTHON, broker, topic) == COMMITTED


def test_python_sees_aborted_updates_if_it_reads_uncommitted(broker, topic):
    setting = "isolation.level=read_uncommitted"
    assert labels_from(sys.executable, PYTHON, broker, topic, setting) == UNCOMMITTED


def test_librdkafka_reads_committed_by_default(broker, topic, tmp_path):
    example = without_isolation_level(PYTHON, tmp_path)
    assert labels_from(sys.executable, example, broker, topic) == COMMITTED


def test_python_names_a_missing_topic(broker):
    command = sys.executable, PYTHON, broker, "absent.labels"
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (1, "")
    assert "cannot read absent.labels" in done.stderr


def test_java_ends_with_the_committed_labels(java, broker, topic):
    assert labels_from(*java, JAVA, broker, topic) == COMMITTED


def test_java_sees_aborted_updates_by_default(java, broker, topic, tmp_path):
    assert labels_from(*java, without_isolation_level(JAVA, tmp_path), broker, topic) == UNCOMMITTED
