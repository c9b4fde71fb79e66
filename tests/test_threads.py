"""Work on several cores: its order, its errors, and how far it runs ahead."""

import threading

import pytest

from byline import model_file, threads
from byline.threads import ahead, side_by_side
from byline.training.train import train
from tests.support.synthetic import batch_of, make_posts, pet_of


def test_an_error_comes_after_the_items_before_it():
    items = ahead(1 / number for number in (1, 2, 0, 4))
    assert [next(items), next(items)] == [1, 0.5]
    with pytest.raises(ZeroDivisionError):
        next(items)


def test_items_that_are_false_or_errors_are_items():
    items = [None, 0, (), ValueError("only an item")]
    assert list(ahead(items)) == items


def test_only_one_item_is_made_ahead_and_the_thread_ends():
    source, before = iter(range(100)), set(threading.enumerate())
    items = ahead(source)
    assert next(items) == 0
    items.close()
    assert next(source) == 2
    assert set(threading.enumerate()) <= before


def test_ending_does_not_wait_for_an_item_that_is_stuck():
    freed = threading.Event()
    items = ahead(number and freed.wait(60) for number in range(2))
    assert next(items) == 0
    before = set(threading.enumerate())
    items.close()
    assert set(threading.enumerate()) >= before
    freed.set()


def test_an_error_in_any_work_is_raised():
    with pytest.raises(ZeroDivisionError):
        side_by_side(lambda number: 1 / number, [1, 0, 2])


def test_a_model_is_the_same_on_any_number_of_cores(monkeypatch):
    posts, saved = make_posts("a", 30, 900), set()
    truth = {post["author"]: pet_of(post["author"]) for post in posts}
    for count in (1, 2, 4):
        monkeypatch.setattr(threads, "THREADS", count)
        saved.add(model_file.dumps(train([batch_of(posts)], {"pet": truth})))
    assert len(saved) == 1
