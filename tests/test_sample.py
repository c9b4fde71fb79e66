"""The bounded sample that training holds."""

import numpy as np
import pytest

from byline.training import gathering
from byline.training import sample as samples
from byline.training.gathering import gather
from tests.support.synthetic import batch_of, make_posts

ROOM = 150_000


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr(samples, "MOST_EACH", 20_000)
    sizes = {"MOST_IN_ALL": ROOM, "_TRIM_EVERY": 30_000, "UNLABELLED_TEXT": 60_000}
    for name, size in (sizes | {"MOST_UNLABELLED": 25}).items():
        monkeypatch.setattr(gathering, name, size)


def batches_of(posts, size=500):
    return (batch_of(posts[at : at + size], at) for at in range(0, len(posts), size))


def gathered(posts, size=500, bounded=True):
    return gather(batches_of(posts, size), {post["author"] for post in posts} | {"absent"}, bounded)


@pytest.mark.parametrize(("authors", "most"), [(3, 60_000), (20, 150_000)])
def test_ten_times_the_posts_are_held_in_the_same_room(authors, most):
    for count in (3000, 30_000):
        sample = gathered(make_posts("a", authors, count))
        assert 0.95 * most < sample.sizes.sum() < most + 200 * authors
        assert len(sample.names) == authors


def test_it_keeps_stretches_from_an_authors_whole_history_and_all_of_a_quiet_one():
    posts = [*make_posts("a", 1, 20_000), {"author": "quiet", "text": "hi"}]
    sample = gathered(posts)
    ranks = sample.ranks[sample.authors == 0]
    assert sample.texts.decoded() == [posts[rank]["text"] for rank in ranks] + ["hi"]
    assert np.mean(np.diff(ranks) == 1) > 0.95
    assert np.ptp(ranks) > 10_000


def test_it_is_the_same_whenever_it_is_trimmed():
    posts = make_posts("a", 12, 9000)
    whole = gathered(posts, bounded=False)
    samples = [gathered(posts, 77), gathered(posts, 9000), whole.bounded(ROOM)]
    assert len({(each.seeds.tobytes(), each.texts.data.tobytes()) for each in samples}) == 1
    assert len(samples[0].seeds) < 3000


def test_of_the_unlabelled_it_keeps_the_busiest_in_bounded_room():
    posts = make_posts("busy", 10, 6000) + make_posts("quiet", 5000, 6000, seed=1)
    posts = [*np.random.default_rng(0).permutation(posts), {"author": "known", "text": "hi"}]
    one, other = (
        gather(batches_of(posts, size), {"known"}, wants_others=lambda met: True)
        for size in (77, 5000)
    )
    assert (one.names, one.texts.decoded()) == (other.names, other.texts.decoded())
    assert len(one.names) == 26
    assert {"known", *(f"busy-{n}" for n in range(10))} <= {*one.names}
    assert one.sizes.sum() < 65_000


def test_the_unlabelled_are_dropped_once_they_are_not_wanted():
    batches, labelled = batches_of(make_posts("a", 20, 2000)), {"a-1", "a-2", "a-3"}
    assert {*gather(batches, labelled, wants_others=lambda met: len(met) < 3).names} == labelled
