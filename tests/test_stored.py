"""Bytes that earlier releases stored must still mean the same.

`stored/v1` has a model trained on made-up posts and, for each codec, the topics of an
application that stopped in mid-stream: one record of evidence is tallied and one is not. Its
updates are those that should follow, once `later.jsonl` has been published too.
`archive` is a state folder in which that file has been replayed, with `archive.csv` as the result.

`stored/v2` has models of format 2, the updates that each gives `later.jsonl`, and one's layout.

`stored/v3` has a model of format 3 from six labels, its updates for that file, and its manifest.

`stored/v4` has a model of format 4 with a given share, and its updates.
"""

import hashlib
import json
import re
import shutil
from pathlib import Path

import msgspec
import pytest

from byline import model_file
from byline.choices import Codec
from byline.explain import explain
from byline.state.layout import Layout, Policy
from byline_agents.kafka.charter import Note, Source
from byline_agents.kafka.topics import ensure_models_topic, ensure_topics
from byline_agents.shelf.shelf import Shelf
from byline_agents.worker import wire
from byline_agents.worker.replica import ERASED, Replica
from tests.support.application import EVERY, by_author, byline, replayed

V1 = Path(__file__).parent / "stored" / "v1"
V2, V3 = V1.with_name("v2"), V1.with_name("v3")


def test_a_model_opens_with_the_same_ngrams():
    model = model_file.load(V1 / "pets.byline")
    explanation = explain(model, "PURR naïve 日本 😀")
    assert explanation.labels["pet"].label == "cat"
    assert {"purr", "naïve", "日", "本", "日 本", "😀"} <= explanation.pulls.keys()


def test_a_model_of_format_1_can_be_inspected_and_reported_on(rich, tmp_path):
    assert "held-out accuracy" in byline("inspect", V1 / "pets.byline").stdout
    options = "--labels", rich.all_labels, "--model", V1 / "pets.byline"
    assert "AUC" in byline("evaluate", rich.new, *options, "--report", tmp_path / "page").stdout
    assert "Weights met in the stream" in (tmp_path / "page").read_text()


@pytest.mark.parametrize(
    "name", [V2 / "rich", V2 / "paper", V3 / "few"], ids=lambda path: path.name
)
def test_a_model_of_format_2_or_3_gives_the_same_updates(name):
    updates = replayed(name.with_suffix(".byline"), V2 / "later.jsonl", *EVERY)
    assert updates == by_author(name.with_suffix(".jsonl").read_text().splitlines())


def test_a_models_topic_of_format_1_gives_its_model(app):
    saved, topic = (V3 / "few.byline").read_bytes(), ensure_models_topic(app.cluster).name
    app.write(topic, (f"{hashlib.sha256(saved).hexdigest()}/0", saved), partition=1)
    app.write(topic, (None, (V3 / "manifest.json").read_bytes()), partition=0)
    assert Shelf(app.cluster).current().name == model_file.loads(saved).name


def test_a_layout_of_many_classes_and_a_number_keeps_its_form():
    stored = msgspec.json.decode((V2 / "layout.json").read_bytes(), type=Layout)
    assert stored == model_file.load(V2 / "rich.byline").layout()


def test_a_table_keeps_its_offset_under_the_same_key(tmp_path):
    replica = Replica(tmp_path)
    replica.table.write({b"ann": b"\x80\x01", b"\xffchangelog offset": b"42"})
    assert (replica.offset, replica.missed_an_erasure) == (42, False)


@pytest.mark.parametrize("codec", Codec)
def test_an_application_carries_on(app, codec):
    stored = json.loads((V1 / "applications.json").read_text())[codec]
    topics = ensure_topics(app.cluster, app.topic, 1)
    producer = app.cluster.producer({})
    charter = stored["charter"] | {"evidence": topics.evidence.id, "changelog": topics.changelog.id}
    producer.produce(app.cluster.layout, json.dumps(charter))
    for topic, records in stored["topics"].items():
        for key, value in records:
            producer.produce(
                f"{app.name}.{topic}", bytes.fromhex(value), key and bytes.fromhex(key)
            )
    assert producer.flush(60) == 0
    app.publish(V1 / "later.jsonl")
    app.drain(app.worker(V1 / "pets.byline", "--codec", codec, "--emit", "every").ready())
    assert app.updates() == by_author(stored["updates"])


def test_a_replays_state_folder_knows_its_authors_files_and_repeats(tmp_path):
    state = shutil.copytree(V1 / "archive", tmp_path / "state")
    repeats = tmp_path / "repeats"
    repeats.write_bytes(b"".join((V1 / "later.jsonl").read_bytes().splitlines(True)[1:]))
    options = "--model", V1 / "pets.byline", "--state-dir", state
    done = byline("replay", V1 / "later.jsonl", repeats, *options)
    assert done.stdout == (V1 / "archive.csv").read_text()
    assert re.match(
        r"Read 0 posts; [1-9]\d* skipped \(\d+ as repeats\), 0 bad, \d+ counted", done.stderr
    )


def test_erasures_and_notes_keep_their_form():
    assert wire.unpack(b"\x02Zo\xc3\xab", 1) == wire.Erasure("Zoë")
    assert ERASED == b"\xfferased"
    stored = b'[{"seeded": true}, {"source": {"name": "posts", "id": "ab", "starts": [7]}}]'
    notes = [Note(seeded=True), Note(source=Source("posts", "ab", [7]))]
    assert msgspec.json.decode(stored, type=list[Note]) == notes
    stored = b'{"policy": {"min_probability": 0.9, "moving_mean": 500}}'
    assert msgspec.json.decode(stored, type=Note) == Note(policy=Policy(0.9, 500))
