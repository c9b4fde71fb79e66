"""Records of the posts topic to posts."""

import asyncio
from typing import NamedTuple

import numpy as np

from byline.arrays import Ints
from byline.posts.batch import BadRecord, Posts
from byline_agents.kafka.publish import POSITION_HEADER
from byline_agents.kafka.values import Values
from byline_agents.runtime import Batch


class Account(NamedTuple):
    """What became of a batch's records."""

    offsets: Ints  # of each post; those of a page share one
    skipped: int
    bad: list[BadRecord]


async def read_posts(batch: Batch, values: Values) -> tuple[Posts, Account]:
    records = batch.records
    offsets = np.array([record.offset for record in records], np.int64)
    given = [record.value or b"" for record in records], offsets.copy()
    posts, rows, skipped, bad = (
        await asyncio.to_thread(values.decode, *given) if values.registry else values.decode(*given)
    )
    for post in np.flatnonzero(~posts.has_id).tolist():
        line = dict(records[rows[post]].headers).get(POSITION_HEADER)
        if line and line.isdigit() and len(line) < 19:
            posts.positions[post] = int(line)
    return posts, Account(offsets[rows], skipped, bad)
