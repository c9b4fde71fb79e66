"""Every format on Apache Kafka: through `publish`, and written to the topic as it is."""

import csv
import json
import re

import pytest

from byline_agents.kafka.topics import ensure_topic
from byline_agents.shelf.shelf import Shelf
from tests.support import platforms
from tests.support.application import EVERY, by_author, byline, replayed
from tests.support.platforms import as_bytes, page, tweet_v1, tweet_v2
from tests.support.synthetic import write_labels, write_posts

# Posts, skipped and bad.
SAMPLES = {
    "bluesky-jetstream.jsonl": (17, 16, 0),
    "mastodon-statuses.jsonl": (12, 4, 0),
    "mastodon-timeline-page.json": (20, 0, 0),
    "reddit-comments.ndjson": (17, 13, 0),
    "reddit-submissions.ndjson": (15, 0, 0),
    "twitter-export": (7, 0, 0),
    "twitter-v1-rest.jsonl": (19, 4, 0),
    "twitter-v1-stream.jsonl": (22, 14, 0),
    "twitter-v2-flat.jsonl": (10, 10, 0),
    "twitter-v2-pages.jsonl": (17, 18, 0),
    "twitter-v2-stream.jsonl": (7, 0, 1),
}


def counts_in(report):
    found = re.search(r"Read (\d+) posts; (\d+) skipped.*, (\d+) bad", report)
    return tuple(map(int, found.groups()))


def owners_in(path):
    """For each record, its author and id, or None if it is no post; by a plain reading."""
    if path.is_dir():
        account, tweets = (
            json.loads((path / "data" / name).read_text().partition("=")[2])
            for name in ("account.js", "tweets.js")
        )
        return [(account[0]["account"]["accountId"], each["tweet"]["id_str"]) for each in tweets]
    records = []
    for line in path.read_bytes().split(b"\n")[:-1]:
        value = json.loads(line)
        value = value if isinstance(value, list) else value.get("data", value)
        records += value if isinstance(value, list) else [value]
    return list(map(owner_of, records))


def owner_of(record):
    match record:
        case {"retweeted_status": _} | {"reblog": dict()} | {"author": "[deleted]"}:
            return None
        case {"referenced_tweets": [{"type": "retweeted"}]}:
            return None
        case {"user": {"id_str": author}, "id_str": id} | {"author_id": author, "id": id}:
            return author, id
        case {"commit": {"record": {"$type": "app.bsky.feed.post"}, "rkey": id}, "did": author}:
            return author, id
        case {"account": {"acct": author}, "id": id}:
            return author.removesuffix("@example.com") + "@example.com", id
        case {"author": author, "id": id}:
            return author, id
    return None


@pytest.fixture(scope="module")
def samples(congress):
    return congress.parent / "formats"


@pytest.fixture(scope="module")
def knowing(samples, tmp_path_factory):
    """A model that knows the samples' words, so that their posts give updates."""
    folder = tmp_path_factory.mktemp("samples")
    texts = [post.text for post in platforms.read(*sorted(samples.iterdir()))[0]]
    posts = [
        {"author": f"a-{n}", "text": text + " purr" * (n % 2)}
        for n in range(12)
        for at, text in enumerate(texts)
        if (at + n) % 3
    ]
    inputs = write_posts(folder / "p", posts), "--labels", write_labels(folder / "l", posts)
    byline("train", *inputs, "--attribute", "pet", "--out", folder / "model")
    return folder / "model"


def test_every_sample_is_listed(samples):
    assert sorted(path.name for path in samples.iterdir()) == list(SAMPLES)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_gives_the_same_by_replay_and_by_publish_and_a_worker(
    app, samples, knowing, tmp_path, name
):
    path, out, (posts, skipped, bad) = samples / name, tmp_path / "authors.csv", SAMPLES[name]
    worker = app.worker(knowing, *EVERY, "--partitions", 2)
    owners = owners_in(path)
    assert (len({*owners} - {None}), len(owners)) == (posts, posts + skipped)

    replay = byline(
        "replay", path, "--model", knowing, "--out", out, "--updates", "-", *EVERY, check=False
    )
    for done in (replay, app.publish(path, "--partitions", 2, check=False)):
        assert (counts_in(done.stderr), done.returncode) == (SAMPLES[name], bad)
    app.drain(worker.ready())

    rows = list(csv.DictReader(out.read_text().splitlines()))
    assert {row["author"] for row in rows} == {owner[0] for owner in owners if owner}
    assert app.updates() == by_author(replay.stdout.splitlines())
    assert app.updates().keys() == {row["author"] for row in rows if row["pet"]} != set()
    assert worker.metrics()["byline_posts_total",] == posts


def test_samples_written_to_the_topic_as_they_are_give_what_replay_does(app, samples, knowing):
    # The worker counts repeats, which the reader would skip; and an export has no author.
    apart = "mastodon-statuses.jsonl", "twitter-export", "twitter-v2-flat.jsonl"
    paths = [samples / name for name in SAMPLES if name not in apart]
    ensure_topic(app.cluster, app.topic, 1, {})
    app.write(
        app.topic, *((None, line) for path in paths for line in path.read_bytes().splitlines())
    )
    app.drain(worker := app.worker(knowing, *EVERY).ready())
    outputs = "--updates", "-", "--out", app.folder / "authors.csv"
    replay = byline("replay", *paths, "--model", knowing, *outputs, *EVERY, check=False)
    assert app.updates() == by_author(replay.stdout.splitlines())
    names = "posts", "skipped", "dead_letters"
    assert tuple(worker.metrics()[f"byline_{name}_total",] for name in names) == counts_in(
        replay.stderr
    )


def test_the_same_posts_in_any_format_train_and_score_the_same(
    app, training_files, model_path, trainers_weights, tmp_path
):
    path, labels = training_files
    posts = [json.loads(line) for line in path.read_text().splitlines()]
    forms = [form for form in platforms.FORMS if form is not platforms.status]
    records = [forms[n % len(forms)](**post) for n, post in enumerate(posts[:3000])]
    records += [page(*(tweet_v2(**post) for post in posts[3000:])), tweet_v1(retweeted_status={})]
    mixed, model = write_posts(tmp_path / "mixed.jsonl", records), tmp_path / "model"
    byline("train", mixed, "--labels", labels, "--attribute", "pet", "--out", model)
    assert model.read_bytes() == model_path.read_bytes()

    ensure_topic(app.cluster, app.topic, 1, {})
    app.write(app.topic, *((None, value) for value in as_bytes(records)))
    app.drain(app.worker(model_path, *EVERY, "--partitions", 1).ready())
    assert (
        app.updates() == replayed(model_path, mixed, *EVERY) == replayed(model_path, path, *EVERY)
    )

    app.publish("--labels", labels)
    app.train_once()
    assert Shelf(app.cluster).current().scorer.weights.tobytes() == trainers_weights


def test_a_worker_reads_named_fields_and_what_publish_made_of_them(
    app, model_path, stream, tmp_path
):
    records = [
        {"by": {"name": post["author"]}, "said": post["text"], "id": post["id"]} for post in stream
    ]
    names = "--author-field", "by.name", "--text-field", "said"
    app.publish(write_posts(tmp_path / "first", records[:3000]), *names, "--partitions", 1)
    app.write(app.topic, *((None, value) for value in as_bytes([*records[3000:], [5, 6]])))
    app.drain(app.worker(model_path, *names).ready())
    assert app.updates() == replayed(model_path, write_posts(tmp_path / "all", records), *names)
    assert [each.value() for each in app.records(app.cluster.dead_letters)] == [b"[5, 6]"]
