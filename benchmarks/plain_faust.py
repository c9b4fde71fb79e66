"""The peer: the same job as a plain Faust app, with an event for each post.

It has byline's decoder, scorer and fold, behind one compiled call for each post. It is spared
two things that byline does: it needs posts keyed by author, and it is at-least-once.

    python -m benchmarks.plain_faust BROKER APP TOPIC MODEL FOLDER
"""

import math
import sys
from pathlib import Path

import faust
import msgspec
import numba
import numpy as np

from byline import model_file, updates
from byline.hashing import START, absorb, mix, pair
from byline.posts.batch import Post
from byline.state.bands import Bands
from byline.state.coder import Coder, Grids, States
from byline.state.fold import Rules, Scores, Trace, fold_each
from byline.text.alphabet import Alphabet
from byline.text.ngrams import Scratch, Style
from byline.text.scorer import Lookup, score_each

broker, name, topic, model_path, folder = sys.argv[1:]
model = model_file.load(Path(model_path))
(attribute,), coder, room = model.attributes, Coder(model.layout()), 100_000
codec, mean_grid, count_grid = coder.grids
alphabet, style, *lookup = model.scorer.lookup
once, pieces, symbols = style
rules = Rules.of(model.prior, model.card.policy)
most_counted, least_odds = rules[2:4]
# Flat arrays are what numba takes in fastest.
ARRAYS = (
    *(*alphabet, *lookup),
    *(np.empty(room, np.uint32), np.empty((room, 2), np.int64), np.empty((3, room), np.uint64)),
    *(np.empty(room, np.int32), mean_grid, count_grid, np.array(rules[:2]), *coder.bands),
)


@numba.njit
def hash_of(data):
    state = START
    for byte in data:
        state = absorb(state, byte)
    return mix(state)


@numba.njit
def step(author, post, text, state, arrays):
    """The new state's two bytes, whether there was evidence and an update is due, and figures."""
    table, pool, slots, rows, weights, chars, spans, hashes, found = arrays[:9]
    mean_grid, count_grid, prior, starts, steps = arrays[9:]
    scores = Scores(np.zeros((1, 1), np.float32), np.zeros(1, np.int64), np.zeros(1, np.uint64))
    scores.seeds[0] = pair(hash_of(author), hash_of(post))
    data, offsets = np.frombuffer(text, np.uint8), np.array([0, len(text)])
    lookup = Lookup(Alphabet(table, pool), Style(once, pieces, symbols), slots, rows, weights)
    scratch = Scratch(chars, spans, hashes[0], hashes[1], hashes[2])
    score_each(data, offsets, lookup, scratch, found, scores.sums, scores.counts)

    states = States(np.zeros((1, 1)), np.zeros(1), np.array([len(state) > 0]))
    if len(state):
        states.means[0, 0], states.counts[0] = state[0], state[1]
    trace = Trace(np.zeros((1, 1)), np.zeros(1), np.zeros(1, np.bool_))
    grids = Grids(codec, mean_grid, count_grid)
    rules = Rules(prior[0], prior[1], most_counted, least_odds, 0)
    fold_each(grids, Bands(starts, steps), rules, scores, np.zeros(1, np.int64), states, trace)
    codes = int(states.means[0, 0]), int(states.counts[0])
    return codes, scores.counts[0] > 0, trace.due[0], trace.means[0, 0], trace.counts[0]


app = faust.App(
    name,
    broker=f"kafka://{broker}",
    store="rocksdb://",
    datadir=folder,
    key_serializer="raw",
    value_serializer="raw",
    topic_disable_leader=True,
    broker_commit_interval=1.0,
    producer_linger=0.02,
    web_enabled=False,
)
labels = app.topic(f"{name}.labels")
authors = app.Table(
    "authors", key_type=bytes, value_type=bytes, partitions=8, options={"driver": "rocksdict"}
)
decode = msgspec.json.Decoder(Post).decode


@app.agent(app.topic(topic))
async def label(stream):
    async for record in stream:
        post = decode(record)
        author = post.author.encode()
        old = authors.get(author) or b""
        codes, telling, due, mean, count = step(
            author, post.id.encode(), post.text.encode(), old, ARRAYS
        )
        if telling and (new := bytes(codes)) != old:
            authors[author] = new
        if due:
            probability = min(int(1e4 / (1 + math.exp(-abs(mean)))), 9999) / 1e4
            verdict = {attribute.name: updates.Label(attribute.classes[mean > 0], probability)}
            update = updates.Update(
                post.author, verdict, max(round(count), 1), model.name, post.id, post.time or None
            )
            await labels.send(key=author, value=updates.encode(update))


@app.task
async def announce():
    print("ready", flush=True)


step(b"", b"", b"", b"", ARRAYS)
faust.Worker(app, loglevel="ERROR", quiet=True, redirect_stdouts=False).execute_from_commandline()
