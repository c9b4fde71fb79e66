"""Records of the posts topic to posts."""

import numpy as np

from byline.arrays import Ints
from byline.posts import plain
from byline.posts.batch import BadRecord, Posts
from byline_agents.kafka.publish import POSITION_HEADER
from byline_agents.runtime import Batch


def read_posts(batch: Batch) -> tuple[Posts, Ints, list[BadRecord]]:
    """A batch's posts, the offset of each, and the records that hold none."""
    records = batch.records
    offsets = np.array([record.offset for record in records], np.int64)
    posts, rows, bad = plain.decode([record.value or b"" for record in records], offsets.copy())
    for post in np.flatnonzero(~posts.has_id).tolist():
        line = dict(records[rows[post]].headers).get(POSITION_HEADER)
        if line and line.isdigit() and len(line) < 19:
            posts.positions[post] = int(line)
    return posts, offsets[rows], bad
