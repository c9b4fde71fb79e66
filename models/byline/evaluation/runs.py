"""Runs: an author's posts, a few at a time, as a model meets them."""

from typing import NamedTuple

import numpy as np

from byline.arrays import Floats, Ints, offsets_of


class Runs(NamedTuple):
    """Run i is the posts from `offsets[i]` to `offsets[i + 1]`, all by `authors[i]`."""

    offsets: Ints
    authors: Ints

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def of_post(self) -> Ints:
        return np.repeat(np.arange(len(self.authors)), self.lengths)


def cut(authors: Ints, length: int) -> Runs:
    """Cut posts, sorted by author, into disjoint runs. An author's last run may be short.

    >>> cut(np.array([0, 0, 0, 1]), 2).offsets.tolist()
    [0, 2, 3, 4]
    """
    starts = np.flatnonzero(ranks(authors) % length == 0)
    return Runs(np.append(starts, len(authors)), authors[starts])


def ranks(authors: Ints) -> Ints:
    """For rows sorted by author, how many of the same author's come before each."""
    return np.arange(len(authors)) - offsets_of(np.bincount(authors))[authors]


def equal_shares(authors: Ints) -> Floats:
    """Weights for rows that sum to 1 and give each author the same total."""
    rows = np.bincount(authors)
    return 1 / (rows[authors] * np.count_nonzero(rows))
