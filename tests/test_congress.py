"""Real tweets: members of the US Congress, labelled by party."""

import csv
from collections import defaultdict

import numpy as np
import pytest

from benchmarks import inputs, shares
from benchmarks.few_labels import Authors
from byline import model_file
from byline.choices import Emit
from byline.posts.reader import Reader
from byline.replay import Replay
from byline.training.plan import Plan
from tests.support.application import replayed, wait_until
from tests.support.synthetic import batch_of


@pytest.fixture(scope="module")
def party_model(congress, tmp_path_factory):
    return inputs.train(congress, "party", tmp_path_factory.mktemp("congress"))


@pytest.fixture(scope="module")
def unseen(congress):
    """Each test author's party and posts."""
    with (congress / "labels.csv").open() as file:
        parties = {r["author"]: r["party"] for r in csv.DictReader(file) if r["split"] == "test"}
    posts = defaultdict(list)
    for batch in Reader([congress]):
        for post in batch.records:
            if parties.get(post.author):
                posts[post.author].append(post)
    return [(parties[author], each) for author, each in posts.items()]


@pytest.mark.parametrize(("length", "least"), [(1, 0.83), (5, 0.968), (10, 0.985)])
def test_accuracy_and_calibration_on_test_authors(party_model, unseen, length, least):
    """Each run is replayed as an author of its own, and one with no label counts as wrong."""
    model, rows = model_file.load(party_model), []
    for party, posts in unseen:
        runs = len(posts) // length
        renamed = [
            {"author": f"{post.author}/{at // length}", "text": post.text, "id": post.id}
            for at, post in enumerate(posts[: runs * length])
        ]
        updates = Replay(model, emit=Emit.EVERY).update(batch_of(renamed))
        last = {update.author: update.labels["party"] for update in updates}
        rows += [(1 / runs, each.label == party, each.probability) for each in last.values()]
        rows += [(1 / runs, False, 0.5) for _ in range(runs - len(last))]
    weights, right, sureness = np.array(rows).T
    assert np.average(right, weights=weights) >= least
    gaps, _ = np.histogram(sureness, 10, (0.5, 1), weights=weights * (sureness - right))
    assert np.abs(gaps).sum() / weights.sum() <= 0.04


def test_shares_from_two_posts_each_are_within_three_points(party_model, unseen):
    """Audiences of 143, with 20, 50 and 80% of one party."""
    found = shares.measure(model_file.load(party_model), unseen, size=143, length=2, draws=100)
    assert found["error"] <= 0.03 < found["counted"]
    assert found["coverage"] >= 0.93
    assert found["reach"] <= 0.08


def test_every_tweet_through_kafka_equals_replay_across_a_restart(app, congress, party_model):
    assert "416,451 posts sent" in app.publish(congress).stderr
    first = app.worker(party_model).ready()
    wait_until(lambda: sum(app.ends(app.cluster.labels).values()), interval=0.02)
    first.stop()
    assert 0 < app.lag() < 416_451, "the restart must fall in mid-stream"
    second = app.worker(party_model).ready()
    app.drain(second)
    second.stop()
    assert app.lag() == 0
    assert app.records(app.cluster.dead_letters) == []
    assert app.updates() == replayed(party_model, congress)


def test_ten_labels_tell_the_party_and_claim_no_more_than_they_show(congress):
    authors = Authors(congress, "party", tuning=False)
    accuracy, _, sureness, *_ = authors.judge(authors.draw(10, 0), Plan())
    assert accuracy >= 0.97
    assert 0.6 < sureness <= 11 / 12
