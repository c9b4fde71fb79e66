"""publish, worker and watch on Apache Kafka."""

import json

import pytest

from byline.choices import Codec
from byline.strings import Strings
from byline_agents.kafka import group
from byline_agents.kafka.murmur import partitions_of
from byline_agents.kafka.topics import describe, ensure_topic, trim_evidence
from tests.support.application import EVERY, by_author, byline, replayed, wait_until, work_off
from tests.support.synthetic import make_posts, write_posts


def send(app, values, settings=None, **options):
    producer = app.cluster.producer(settings or {})
    for value in values:
        producer.produce(app.topic, value, **options)
    assert producer.flush(60) == 0


def encoded(posts):
    return [json.dumps(post).encode() for post in posts]


@pytest.mark.parametrize("codec", Codec)
def test_updates_equal_replays_with_or_without_ids(app, model_path, stream, tmp_path, codec):
    for post in stream[::3]:
        del post["id"], post["time"]
    posts = write_posts(tmp_path / "posts.jsonl", [*stream, {"author": "mute", "text": "zzz"}])
    app.publish(posts)
    work_off(app, model_path, "--codec", codec, *EVERY)
    assert app.updates() == replayed(model_path, posts, "--codec", codec, *EVERY)


def test_topics_are_keyed_as_java_would_and_hold_no_text(app, model_path, stream_file):
    ensure_topic(app.cluster, app.topic, 3, {})
    worker = app.worker(model_path, "--partitions", 5).ready()
    other = app.worker(model_path, "--partitions", 5, state="other")
    wait_until(lambda: all((each.roles() or [0])[0] in (2, 3) for each in (worker, other)))
    app.publish(stream_file)
    app.drain(worker)
    for each in (worker, other):
        each.stop()
    assert app.updates() == replayed(model_path, stream_file)
    for topic, partitions in ((app.topic, 3), (app.cluster.labels, 5)):
        records = app.records(topic)
        keys = [record.key().decode() for record in records]
        assert keys == [json.loads(record.value())["author"] for record in records]
        assert [r.partition() for r in records] == partitions_of(
            Strings.of(keys), partitions
        ).tolist()
    states = {r.key(): r.value() for r in app.records(app.cluster.changelog) if r.key()[0] != 0xFF}
    assert (len(states), set(map(len, states.values()))) == (300, {2})
    stored = [record.value() for record in app.records(app.cluster.evidence)]
    assert stored
    trim_evidence(app.cluster, app.committed(app.ends(app.cluster.evidence)))
    assert app.records(app.cluster.evidence) == []
    stored += [path.read_bytes() for path in (app.folder / "state").rglob("*") if path.is_file()]
    assert not any(b"whiskers" in each for each in [*stored, worker.log.encode()])


def test_state_comes_back_from_the_folder_or_the_changelog(app, model_path, stream, tmp_path):
    parts = [write_posts(tmp_path / f"{n}.jsonl", stream[n * 1500 :][:1500]) for n in range(4)]
    for part, state in zip(parts, ["a", "a", "b", "a"], strict=True):
        app.publish(part, "--partitions", 3)
        work_off(app, model_path, *EVERY, state=state)
    assert app.records(app.cluster.evidence) == []  # a worker alone has no need of it
    assert app.updates() == replayed(model_path, *parts, *EVERY)


def test_sigterm_in_a_backlog_finishes_the_batch_and_leaves_the_group(app, model_path, tmp_path):
    posts = write_posts(tmp_path / "posts.jsonl", make_posts("new", 500, 150_000))
    app.publish(posts, "--partitions", 1)
    worker = app.worker(model_path, "--partitions", 1)
    wait_until(lambda: worker.metrics().get(("byline_updates_total",)), interval=0.01)
    worker.stop()
    assert group.workers(app.cluster) == []
    marks = {
        r.key(): int(r.value()) for r in app.records(app.cluster.changelog) if b"mark" in r.key()
    }
    mark = marks[b"\xffmark " + describe(app.cluster, app.topic).source(0).encode()]
    assert app.committed([(app.topic, 0)]) == {(app.topic, 0): mark + 1}
    assert app.records(app.cluster.evidence) == []
    work_off(app, model_path)
    assert app.updates() == replayed(model_path, posts)


def test_posts_keyed_otherwise_and_in_transactions(app, model_path, stream, stream_file):
    ensure_topic(app.cluster, app.topic, 3, {})
    producer = app.cluster.producer({"transactional.id": app.name})
    producer.init_transactions()
    for end in (
        producer.abort_transaction,
        producer.commit_transaction,
        producer.abort_transaction,
    ):
        producer.begin_transaction()
        for number, value in enumerate(encoded(stream)):
            producer.produce(app.topic, value, str(number) if number % 2 else None)
        producer.flush()
        end()
    work_off(app, model_path, "--codec", "exact", *EVERY)
    expected, found = replayed(model_path, stream_file, "--codec", "exact", *EVERY), app.updates()
    assert found.keys() == expected.keys()
    for author, updates in found.items():
        ours, theirs = json.loads(updates[-1]), json.loads(expected[author][-1])
        assert (len(updates), ours["evidence"]) == (len(expected[author]), theirs["evidence"])
        assert ours["labels"]["pet"] == pytest.approx(theirs["labels"]["pet"], abs=2e-4)


@pytest.mark.parametrize("compression", ["none", "gzip", "snappy", "zstd"])
def test_bad_records_go_to_dead_letters_and_neighbours_are_scored(
    app, model_path, stream, tmp_path, compression
):
    ensure_topic(app.cluster, app.topic, 2, {"max.message.bytes": 8_000_000})
    bad = [b"secret", None, b'{"text": "secret"}', b"\xff\xfe", b"x" * 2_000_000, b"y" * 5_000_000]
    values = [value for pair in zip(bad, encoded(stream), strict=False) for value in pair]
    send(app, values, {"compression.type": compression}, key=b"key", partition=1)
    worker = work_off(app, model_path, *EVERY)
    assert app.updates() == replayed(model_path, write_posts(tmp_path / "good", stream[:6]), *EVERY)

    letters = app.records(app.cluster.dead_letters)
    assert [(r.key(), r.value()) for r in letters] == [(b"key", v and v[:3_000_000]) for v in bad]
    causes = ["malformed", "empty", "`author`", "malformed", "malformed", "copy is cut"]
    for number, (letter, cause) in enumerate(zip(letters, causes, strict=True)):
        facts = {k.removeprefix("__connect.errors."): v.decode() for k, v in letter.headers()}
        assert (facts["topic"], facts["partition"], facts["offset"]) == (
            app.topic,
            "1",
            str(2 * number),
        )
        assert cause in facts["exception.message"]
    assert "dead-letters" in worker.log
    assert "secret" not in worker.log


def test_watch_prints_committed_updates(app, model_path, stream_file):
    assert "a worker with --app" in byline("watch", *app.options, "--once", check=False).stderr
    app.publish(stream_file)
    work_off(app, model_path)

    def watch(*arguments):
        return by_author(byline("watch", *app.options, "--once", *arguments).stdout.splitlines())

    assert watch() == (expected := replayed(model_path, stream_file))
    assert watch("new-7") == {"new-7": expected["new-7"]}
    assert watch("--new") == {}


def test_publish_paces_by_post_time(app, stream, tmp_path):
    app.publish(write_posts(tmp_path / "posts", [stream[0], stream[120]]), "--speed", 60)
    first, second = sorted(record.timestamp()[1] for record in app.records(app.topic))
    assert second - first >= 1990
