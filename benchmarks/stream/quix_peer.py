"""byline's job in Quix Streams, exactly once.

python -m benchmarks.stream.quix_peer BROKER APP TOPIC MODEL FOLDER keyed|unkeyed plain|v1.1
"""

import gc
import sys

from quixstreams import Application
from quixstreams.state.rocksdb import RocksDBOptions

from benchmarks.stream.step import Step

broker, name, topic, model, folder, keying, form = sys.argv[1:]
step = Step(model, form)
app = Application(
    broker,
    consumer_group=name,
    auto_offset_reset="earliest",
    processing_guarantee="exactly-once",
    commit_interval=1.0,
    state_dir=folder,
    rocksdb_options=RocksDBOptions(use_fsync=False),
    consumer_extra_config={"fetch.queue.backoff.ms": 10, "fetch.wait.max.ms": 100},
    producer_extra_config={"compression.type": "lz4", "linger.ms": 100},
    broker_availability_timeout=0,  # a check after every record
    loglevel="WARNING",
)
RAW = {
    f"{part}_{way}": "bytes" for part in ("key", "value") for way in ("serializer", "deserializer")
}


def label(record, author, _time, _headers, state):
    if post := step.decode(record):
        return keep(state, *step.whole(author, post, state.get_bytes("s", b"")))
    return None


def weigh(record):
    """The author and the scored record, end to end: a key can be taken only from the value."""
    if (post := step.decode(record)) and (scored := step.weigh(post)):
        return post.author.encode() + b"\xff" + scored  # a byte that no UTF-8 has
    return None


def tally(scored, author, _time, _headers, state):
    scored = scored[len(author) + 1 :]
    return keep(state, *step.tally(author, scored, state.get_bytes("s", b"")))


def keep(state, new, update):
    if new:
        state.set_bytes("s", new)
    return update


posts = app.dataframe(app.topic(topic, **RAW))
if keying == "keyed":
    updates = posts.apply(label, stateful=True, metadata=True)
else:
    scored = app.topic(f"{name}-scored", **RAW)
    posts.apply(weigh).filter(bool).to_topic(scored, key=lambda both: both.partition(b"\xff")[0])
    updates = app.dataframe(scored).apply(tally, stateful=True, metadata=True)
updates.filter(bool).to_topic(app.topic(f"{name}.labels", **RAW))
gc.freeze()
app.run()
