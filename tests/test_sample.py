"""The bounded sample that training holds."""

import numpy as np
import pytest

from byline.training import sample as samples
from byline.training.sample import Sample
from tests.support.synthetic import batch_of, make_posts


@pytest.fixture(autouse=True)
def small(monkeypatch):
    for name, size in {"MOST_EACH": 20_000, "MOST_IN_ALL": 150_000, "_TRIM_EVERY": 30_000}.items():
        monkeypatch.setattr(samples, name, size)


def gathered(posts, size=500, bounded=True):
    batches = (batch_of(posts[at : at + size], at) for at in range(0, len(posts), size))
    return Sample.gather(batches, {post["author"] for post in posts} | {"absent"}, bounded)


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
    samples = [gathered(posts, 77), gathered(posts, 9000), gathered(posts, bounded=False).bounded()]
    assert len({(each.seeds.tobytes(), each.texts.data.tobytes()) for each in samples}) == 1
    assert len(samples[0].seeds) < 3000
