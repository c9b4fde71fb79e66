"""The models topic, and workers that follow it, on Apache Kafka."""

import json
import signal
import sys
from dataclasses import replace

import msgspec
import pytest
from confluent_kafka.admin import ConfigResource

from byline import model_file
from byline.choices import Codec
from byline.errors import BylineError
from byline_agents.kafka.topics import describe, ensure_models_topic, ensure_topic
from byline_agents.shelf import records
from byline_agents.shelf.records import MANIFESTS, PARTS
from byline_agents.shelf.shelf import KEPT, Shelf
from tests.support.application import EVERY, by_author, byline, replayed, wait_until
from tests.support.synthetic import few_of, write_few, write_posts
from tests.support.variants import variant

DIES_MID_PUBLISH = """
import os
from itertools import islice
from byline_agents.cli import main
from byline_agents.kafka.sending import Sender
from byline_agents.shelf import records

def send(self, topic, parts, whole=Sender.send, **options):
    whole(self, topic, islice(parts, 3), **options)
    self.flush()
    os.kill(os.getpid(), 9)

records.PART, Sender.send = 1000, send
main()
"""


def push(app, model):
    Shelf(app.cluster).push(model_file.dumps(model), model, "push")
    return model.name


def listed(app):
    rows = map(json.loads, app.models("list", "--json").stdout.splitlines())
    return [(row["model"], row["status"]) for row in rows]


def test_a_worker_waits_and_then_swaps_with_no_post_or_state_lost(app, model, stream, tmp_path):
    big = variant(model, 0.5, padding=1_800_000)
    files = {name: tmp_path / f"{name}.byline" for name in ("small", "big")}
    model.save(files["small"])
    big.save(files["big"])
    assert files["big"].stat().st_size > 20_000_000
    parts = [write_posts(tmp_path / f"{n}.jsonl", stream[n::3]) for n in range(3)]

    worker = app.worker(None, *EVERY)
    worker.says("waiting for a model")
    app.publish(parts[0])
    statuses = map(worker.status, ("/healthz", "/readyz", "/authors/new-1"))
    assert (list(statuses), app.updates()) == ([200, 503, 503], {})
    app.models("push", files["small"])
    app.drain(worker.ready())
    for command, name, posts in [
        (("push", files["big"]), big.name, parts[1]),
        (("rollback",), model.name, parts[2]),
    ]:
        app.models(*command)
        wait_until(lambda name=name: worker.model() == name)
        app.publish(posts)
        app.drain(worker)
    assert worker.log.count("ready, with partitions") == 1
    worker.stop()

    expected = []
    for posts, name in zip(parts, ("small", "big", "small"), strict=True):
        outputs = "--state-dir", tmp_path / "replay", "--updates", "-", "--out", tmp_path / "o.csv"
        done = byline("replay", posts, "--model", files[name], *outputs, *EVERY)
        expected += done.stdout.splitlines()
    assert app.updates() == by_author(expected)
    assert listed(app) == [(model.name, "current"), (big.name, "withdrawn")]


def test_bad_models_are_refused_with_the_reason_and_the_old_one_goes_on(
    app, model, model_path, rich, stream_file
):
    push(app, model)
    worker, topic = app.worker(None).ready(), app.cluster.models

    def offer(other, tamper=lambda saved: saved):
        saved = tamper(model_file.dumps(other))
        return records.write_parts(app.cluster, saved, other, "push")

    change = msgspec.structs.replace
    partial = offer(variant(model, 2))
    corrupt = change(offer(variant(model, 3)), sha256="f" * 64)
    app.write(topic, (corrupt.keys[0], b"x" * corrupt.size), partition=PARTS)
    exact = model_file.named(replace(model, card=change(model.card, codec=Codec.EXACT)))
    for manifest, reason in [
        (change(partial, size=partial.size + records.PART), "lacks 1 of its 2 parts"),
        (corrupt, "its checksum does not match; push it again"),
        (offer(variant(model, 4), lambda saved: saved[:-9]), "the model is damaged"),
        (change(offer(variant(model, 5)), model="0123abcd"), "is not what its manifest says"),
        (offer(model_file.load(rich.model)), "but application"),
        (offer(exact), "exact codec, but application"),
        (change(partial, version=2), "format 2, but this byline reads 1; upgrade byline"),
    ]:
        records.write_manifest(app.cluster, manifest)
        worker.says(reason)
    app.write(topic, (None, b"\xff"), (b"key", None), partition=MANIFESTS)
    wait_until(lambda: worker.metrics()["byline_refused_models_total",] == 9)

    refused = app.models("push", rich.model, check=False)
    assert (refused.returncode, "holds states for pet (cat/dog)" in refused.stderr) == (1, True)
    assert "not a byline model" in app.models("push", stream_file, check=False).stderr
    assert [status for _, status in listed(app)] == ["refused"] * 6 + ["current"]
    assert app.worker(None, state="late").ready().model() == worker.model() == model.name
    app.publish(stream_file)
    app.drain(worker)
    assert app.updates() == replayed(model_path, stream_file)


def test_a_trainer_killed_mid_publish_changes_nothing(app, training_files, tmp_path):
    app.publish(training_files[0], "--labels", write_few(tmp_path / "few.csv", few_of(6)))
    app.train_once()
    model, worker = Shelf(app.cluster).current(), app.worker(None).ready()
    app.publish("--labels", write_few(tmp_path / "few.csv", few_of(10)))
    doomed = app.trainer(command=[sys.executable, "-c", DIES_MID_PUBLISH])
    assert doomed.process.wait(200) == -signal.SIGKILL, doomed.log
    assert app.ends(app.cluster.models)[app.cluster.models, PARTS] == 1 + 3
    assert (listed(app), worker.model()) == ([(model.name, "current")], model.name)

    assert "published model" in app.train_once()
    newer = Shelf(app.cluster).current()
    wait_until(lambda: worker.model() == newer.name != model.name)
    assert newer.layout() == model.layout()
    assert "refused" not in worker.log

    app.models("rollback")
    app.publish(write_posts(tmp_path / "more", [{"author": "known-1", "text": "purr"}]))
    assert "no label has changed since the rollback" in app.train_once()
    app.publish("--labels", write_few(tmp_path / "few.csv", few_of(12)))
    assert "published model" in app.train_once()


def test_a_waiting_worker_and_a_trainer_outlast_a_reset(app, training_files, tmp_path):
    app.publish(training_files[0], "--labels", write_few(tmp_path / "few.csv", few_of(6)))
    (worker := app.worker(None)).says("waiting for a model")
    app.run("reset", "--yes")
    trainer = app.trainer()
    app.drain(worker.ready())
    worker.stop()
    app.run("reset", "--yes")
    trainer.says("it is the first", times=2)


def test_a_new_model_brings_its_policy_but_takes_the_applications_limit(app, model, tmp_path):
    limits = {Codec.COMPACT: 1.0, Codec.RESERVOIR: 1.0}
    push(app, variant(model, limits=limits))
    worker = app.worker(None).ready()
    push(app, variant(model, policy=0.9))
    worker.says("caps its surest labels")
    app.publish(write_posts(tmp_path / "ann", [{"author": "ann", "text": "purr nap yarn"}] * 50))
    app.drain(worker)
    for answer in (app.run("lookup", "ann").stdout, worker.get("/authors/ann")[1]):
        assert json.loads(answer)["labels"]["pet"] == {"label": None, "probability": 0.731}


def test_latest_is_when_a_worker_first_waited(app, model, model_path, stream, tmp_path):
    before, after = (write_posts(tmp_path / f"{n}.jsonl", stream[n::2]) for n in range(2))
    app.publish(before)
    (first := app.worker(None, "--start", "latest")).says("waiting for a model")
    first.stop()
    app.publish(after)
    second = app.worker(None, "--start", "latest", "--codec", "exact")
    second.says("waiting for a model")
    push(app, model)
    app.drain(second.ready())
    assert app.updates() == replayed(model_path, after, "--codec", "exact")
    newer = push(app, variant(model, 2))
    wait_until(lambda: second.model() == newer)


def test_rollbacks_go_back_one_by_one_or_to_a_named_model(app, model):
    assert "has no model" in app.models("list").stderr
    with pytest.raises(BylineError, match="has no usable model"):
        Shelf(app.cluster).roll_back(None)
    a, b, c = (push(app, variant(model, factor)) for factor in (1, 2, 3))
    assert [Shelf(app.cluster).roll_back(None) for _ in range(2)] == [(c, b), (b, a)]
    for name, reason in [(None, "from before"), (a, "is the current"), ("zz", "has no model zz")]:
        with pytest.raises(BylineError, match=reason):
            Shelf(app.cluster).roll_back(name)
    app.models("rollback", c)
    assert listed(app) == [(c, "current"), (a, "withdrawn"), (b, "withdrawn")]
    assert f"{c}   current" in app.models("list").stdout
    app.run("reset", "--yes")
    assert not describe(app.cluster, app.cluster.models)


def test_only_the_last_models_are_kept(app, model):
    names = [push(app, variant(model, 1 + n)) for n in range(KEPT + 2)]
    assert len(app.records(app.cluster.models)) == 2 * KEPT
    assert Shelf(app.cluster).roll_back(names[2]) == (names[-1], names[2])
    assert [each.manifest.model for each in Shelf(app.cluster).entries][1:] == names[:2:-1]


def test_a_topic_that_another_client_made_or_copied_serves_too(app, model):
    topic = ensure_topic(app.cluster, app.cluster.models, 1, {"retention.ms": 1000}).name
    assert ensure_models_topic(app.cluster).partitions == 2
    (found,) = app.cluster.admin.describe_configs([ConfigResource("topic", topic)]).values()
    assert found.result()["retention.ms"].value == "-1"
    manifest = records.write_parts(app.cluster, model_file.dumps(model), model, "push")
    records.write_manifest(app.cluster, msgspec.structs.replace(manifest, first=500))
    assert Shelf(app.cluster).current().name == model.name
