"""Values that are framed for a Schema Registry."""

import json
from contextlib import closing
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from byline.errors import BylineError
from byline.posts.batch import Post
from byline_agents.kafka import registry as client
from byline_agents.kafka.properties import Properties
from byline_agents.kafka.topics import ensure_topic
from byline_agents.kafka.values import Values
from byline_agents.shelf.shelf import Shelf
from tests.support.application import EVERY, replayed
from tests.support.platforms import NOON, plain, tweet_v1
from tests.support.registry import Registry, avro, record_of

TIME = {"type": "long", "logicalType": "timestamp-millis"}
POST = record_of("Post", author="string", text="string", id=["null", "long"], time=TIME)


def as_avro(post):
    return avro(POST, post | {"id": int(post["id"]), "time": datetime.fromisoformat(post["time"])})


@pytest.fixture
def registry():
    with closing(Registry()) as server:
        yield server


def decode(url, *values):
    return Values(registry=client.Registry.at(url, Properties())).decode(
        values, np.arange(len(values))
    )


def test_json_needs_no_registry_and_avro_says_that_it_does():
    frame = b"\0\0\0\0\7"
    decoded = decode(None, frame + json.dumps(tweet_v1()).encode(), frame + as_avro(plain()))
    assert decoded.posts.records == [Post("7", "hi", "1", NOON)]
    assert "--schema-registry" in decoded.bad[0].cause


def test_a_platforms_record_in_avro_with_a_schema_that_refers_to_another(registry):
    user, fields = record_of("User", id_str="string"), {"text": "bytes", "photo": "bytes"}
    registry.register(user)
    frame = registry.register(record_of("Tweet", user="User", **fields), uses=["User"])
    tweet = {"user": {"id_str": "7"}, "text": b"R&amp;D", "photo": b"\xff"}
    value = frame + avro(record_of("Tweet", user=user, **fields), tweet)
    assert decode(registry.url, *[value] * 9).posts.records == [Post("7", "R&D")] * 9
    assert len(registry.requests) == 2


def test_values_that_cannot_be_read_are_bad_and_are_not_quoted(registry):
    frame, other = registry.register(POST), registry.register({}, "PROTOBUF")
    endless = registry.register(record_of("Loop", next=["null", "Loop"])) + b"\2" * 100_000
    good = frame + as_avro(plain(text="secret"))
    values = good[:-3], b"\0\0\0\0\x63secret", b"\0\0\0\0\x63", b"\0", other + b"secret", endless
    posts, _, _, bad = decode(registry.url, *values, good)
    causes = "does not fit", "no schema 99", "no schema 99", "no schema", "neither", "does not fit"
    assert all(cause in each.cause for cause, each in zip(causes, bad, strict=True))
    assert (len(posts), "secret" in str(bad), registry.requests.count("/schemas/ids/99")) == (
        1,
        False,
        1,
    )


def test_mangled_avro_is_a_post_or_bad(registry):
    frame, value = registry.register(POST), as_avro(plain())
    values = Values(registry=client.Registry.at(registry.url, Properties()))

    @given(st.integers(0, len(value)), st.binary(max_size=10))
    def check(at, junk):
        decoded = values.decode([frame + value[:at] + junk + value[at + 1 :]], np.arange(1))
        assert len(decoded.posts) + len(decoded.bad) == 1

    check()


@pytest.mark.parametrize("status", [401, 404, 503])
def test_a_registry_that_fails_is_never_taken_for_a_bad_record(registry, monkeypatch, status):
    monkeypatch.setitem(client._RETRIES, "max.retries", 0)
    value, registry.failures = registry.register(POST) + as_avro(plain()), [status]
    with pytest.raises(BylineError, match=f"at {registry.url} gave no schema .*{status}"):
        decode(registry.url.replace("//", "//ann:secret@"), value)


def test_a_worker_and_a_trainer_read_avro_and_json_schema(
    app, registry, model_path, trainers_weights, training_files, tmp_path
):
    path, labels = training_files
    for_avro, for_json = registry.register(POST), registry.register({"type": "object"}, "JSON")
    values = [
        (for_avro + as_avro(json.loads(line)), for_json + line, line)[number % 3]
        for number, line in enumerate(path.read_bytes().splitlines())
    ]
    ensure_topic(app.cluster, app.topic, 1, {})
    app.write(app.topic, *((None, value) for value in values))
    registry.login = "ann:secret"
    assert "HTTP status 401" in app.worker(model_path, "--schema-registry", registry.url).failure()

    (config := tmp_path / "client.properties").write_text(
        f"schema.registry.url={registry.url}\nbasic.auth.user.info={registry.login}\n"
    )
    registry.failures = [503]
    app.drain(app.worker(model_path, "--kafka-config", config, *EVERY).ready())
    assert app.updates() == replayed(model_path, path, *EVERY)
    assert app.records(app.cluster.dead_letters) == []

    app.publish("--labels", labels)
    app.train_once("--kafka-config", config)
    assert Shelf(app.cluster).current().scorer.weights.tobytes() == trainers_weights
