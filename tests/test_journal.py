"""What a worker remembers for its live page, and how it sums that up."""

import gc
from collections import Counter

import pytest

from byline import model_file
from byline.choices import Emit
from byline.state.bands import NEW, NO_LABEL
from byline.state.layout import Attribute, Policy
from byline.tally import Tally
from byline.updates import Estimate, Label, Update
from byline_agents.web.spread import spread
from byline_agents.worker.journal import TURNS, UPDATES, Journal
from tests.support.synthetic import batch_of, make_rich_posts

POSTS = make_rich_posts("new", 120, 4500, seed=1)


def journals(model, emit, size, least=0.0):
    """The journal after every third batch, with all the updates so far."""
    tally, journal, states, updates = Tally(model.layout(), emit, Policy(least)), Journal(), {}, []
    for start in range(0, len(POSTS), size):
        evidence = model.weigh(batch_of(POSTS[start : start + size], start))
        changes, trace = tally.fold(evidence, lambda authors: list(map(states.get, authors)))
        states.update(changes)
        journal.note([news := tally.news(evidence, trace)], [])
        updates += news.updates
        if start // size % 3 == 0:
            yield journal, updates


def plain_turns(attributes, updates):
    """What a subscriber would find by comparing each update with its author's last."""
    last, turns = {}, []
    for update in updates:
        for place, attribute in enumerate(attributes):
            if update.author not in last:
                turns.append((update, place, NEW))
            elif attribute.classes:
                old = last[update.author].labels[attribute.name].label
                if old != update.labels[attribute.name].label:
                    turns.append((update, place, attribute.classes.index(old) if old else NO_LABEL))
        last[update.author] = update
    return turns[::-1]


@pytest.fixture(scope="module")
def model(rich):
    return model_file.load(rich.model)


@pytest.mark.parametrize("emit", Emit)
@pytest.mark.parametrize(("size", "least"), [(40, 0.0), (40, 0.75), (4500, 0.75)])
def test_turns_are_the_latest_real_changes_and_first_labels(model, emit, size, least):
    formers = set()
    for journal, updates in journals(model, emit, size, least):
        kept, turns = journal.read()
        assert kept == updates[-UPDATES:]
        expected = plain_turns(model.attributes, updates)
        for is_first in (True, False):
            found = [turn[2:] for turn in turns if (turn.former == NEW) == is_first]
            assert found == [turn for turn in expected if (turn[2] == NEW) == is_first][:TURNS]
        formers |= {turn.former for turn in turns}
    assert max(formers) >= 0
    assert (NO_LABEL in formers) == bool(least)


def test_an_erased_author_is_nowhere_in_memory(model):
    *_, (journal, _) = journals(model, Emit.EVERY, 1200)
    authors = {turn.update.author for turn in journal.read()[1]}
    others = [each for each in journal.read()[0] if each.author not in authors]
    journal.note([], [author.encode() for author in authors])
    assert journal.read() == (others, [])
    assert {each.author for each in updates_in(journal)} == {each.author for each in others}
    assert journal.purges == 1


def test_a_journal_that_nobody_reads_does_not_grow(model):
    *_, (journal, updates) = journals(model, Emit.EVERY, 30)
    assert len(updates) > 4 * UPDATES
    assert len(updates_in(journal)) < 2 * (UPDATES + TURNS)


def updates_in(journal):
    held, found = [vars(journal)], {}
    while held := [each for each in gc.get_referents(*held) if not isinstance(each, type)]:
        found |= {id(each): each for each in held if isinstance(each, Update)}
    return list(found.values())


def updates_of(verdicts):
    return [Update("ann", {"it": verdict}, 1, "model", None, None) for verdict in verdicts]


def test_classes_keep_their_order_and_no_label_comes_last():
    attribute, labels = Attribute("it", ("a", "b", "null")), ["null", None, "a", "null"]
    updates = updates_of(Label(label, 0.5) for label in labels)
    assert spread(attribute, updates) == [("a", 1), ("b", 0), ("null", 2), (None, 1)]
    assert spread(attribute, []) == [("a", 0), ("b", 0), ("null", 0)]


@pytest.mark.parametrize(
    ("unit", "values"),
    [
        (10, [1961.4]),
        (10, [1940.0, 1950.0, 1999.9, 2000.0]),
        (0.5, [-0.3, 0.0, 0.3, 0.1]),
        (1e6, [-3e6, 4e9]),
        (1e-4, [1e-5, 3.3e-4]),
    ],
)
def test_each_value_is_in_one_of_a_few_ranges(unit, values):
    ranges = spread(Attribute("it", (), 0, unit), updates_of(map(Estimate, values)))
    assert len(ranges) <= 8
    ends = {name: tuple(map(float, name.split(" to "))) for name, _ in ranges}
    found = Counter(name for v in values for name, (low, high) in ends.items() if low <= v < high)
    assert (found, found.total()) == (Counter(dict(ranges)), len(values))
