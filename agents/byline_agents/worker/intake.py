"""Records of the posts topic to evidence."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from byline.arrays import Ints
from byline.evidence import Evidence
from byline.model import Model
from byline.posts.batch import Posts
from byline.posts.columns import Gatherer
from byline_agents.kafka.publish import POSITION_HEADER
from byline_agents.kafka.values import Values
from byline_agents.runtime import Batch
from byline_agents.runtime.batch import Record

_BYTES, _FEWEST, _MOST = 1 << 19, 64, 400  # records that are decoded at once: their size and number


class Weighed(NamedTuple):
    """What became of a batch's records."""

    evidence: Evidence
    offsets: Ints  # of each post; those of a page share one
    skipped: int
    bad: list[tuple[Record, str]]  # each with its first cause


def weigh_batch(batch: Batch, values: Values, model: Model) -> Weighed:
    unread, gatherer = iter(batch.records), Gatherer()
    sources, skipped, letters = [np.empty(0, np.int64)], 0, []
    count = _FEWEST
    while records := list(islice(unread, count)):
        offsets, given = _offsets(records), [record.value or b"" for record in records]
        count = min(max(_BYTES // (len(given[-1]) + 1), _FEWEST), _MOST)
        posts, rows, more_skipped, bad = values.decode(given, offsets.copy())
        if not all(posts.field("id")):
            _restore_positions(posts, [records[row] for row in rows.tolist()])
        gatherer.add(posts)
        sources.append(offsets[rows])
        skipped += more_skipped
        letters += [(records[row], cause) for row, cause in sorted(dict(reversed(bad)).items())]
    return Weighed(model.weigh(gatherer.batch()), np.concatenate(sources), skipped, letters)


def _offsets(records: list[Record]) -> Ints:
    """Only transactions and compaction leave gaps."""
    first, end = records[0].offset, records[-1].offset + 1
    if end - first == len(records):
        return np.arange(first, end)
    return np.array([record.offset for record in records])


def _restore_positions(posts: Posts, records: list[Record]) -> None:
    for row, record in enumerate(records):
        line = dict(record.headers).get(POSITION_HEADER)
        if line and line.isdigit() and len(line) < 19:
            posts.positions[row] = int(line)
