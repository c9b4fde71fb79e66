"""The job for one post, for the Python peers: byline's scorer and fold behind one compiled call."""

import struct
from pathlib import Path

import msgspec
import numba
import numpy as np

from byline import model_file, updates
from byline.hashing import START, absorb, mix, pair
from byline.posts.batch import Post
from byline.posts.formats.twitter import TweetV1
from byline.state.coder import Coder
from byline.state.fold import Rules, Scores, fold, fold_each
from byline.strings import Strings
from byline.text.scorer import score_each

_LONGEST = 100_000  # bytes of text
_SCORED = struct.Struct("<fIH")  # the sum, the count and the id's length; then the id and the time


@numba.njit
def _hash_of(data):
    state = START
    for byte in data:
        state = absorb(state, byte)
    return mix(state)


@numba.njit
def _weigh(held, text):
    lookup, desk, offsets, sums, counts = held[0]
    if len(text) > _LONGEST:
        raise ValueError("a text is longer than this peer has room for")
    offsets[1] = len(text)
    score_each(np.frombuffer(text, np.uint8), offsets, lookup, desk, sums, counts)
    return sums[0, 0], counts[0]


@numba.njit
def _tally(held, author, post, total, known, state):
    """The new state's two codes, and whether an update is due."""
    grids, bands, rules, scores, rows, states, trace = held[0]
    scores.sums[0, 0], scores.counts[0] = total, known
    scores.seeds[0] = pair(_hash_of(author), _hash_of(post))
    states.known[0], trace.due[0] = len(state) > 0, False
    states.means[0, 0], states.counts[0] = (state[0], state[1]) if len(state) else (0, 0)
    fold_each(grids, bands, rules, scores, rows, states, trace)
    return int(states.means[0, 0]), int(states.counts[0]), trace.due[0]


@numba.njit
def _both(weighing, tallying, author, post, text, state):
    total, known = _weigh(weighing, text)
    return _tally(tallying, author, post, total, known, state) if known else (-1, -1, False)


def _direct(function, *example):
    """The machine code for such arguments, without numba's dispatch on each call."""
    return function.compile(tuple(map(numba.typeof, example)))


class Step:
    """`whole` is for posts that are keyed by author. `weigh` and `tally` are its two halves."""

    def __init__(self, path, form):
        model = self._model = model_file.load(Path(path))
        coder, rules = Coder(model.layout()), Rules.of(model.prior, model.card.policy)
        desk = model.scorer.desk_for(Strings.of([" " * _LONGEST]))
        offsets = np.zeros(2, np.int64)
        scores = Scores(np.zeros((1, 1), np.float32), np.zeros(1, np.int64), np.zeros(1, np.uint64))
        rows, states = np.zeros(1, np.int64), coder.fresh(1)
        trace = fold(coder, rules, scores, rows, states)
        # A typed list crosses into compiled code as one pointer, however many arrays it holds.
        weighing = self._weighing = numba.typed.List(
            [(model.scorer.lookup, desk, offsets, scores.sums, scores.counts)]
        )
        tallying = self._tallying = numba.typed.List(
            [(coder.grids, coder.bands, rules, scores, rows, states, trace)]
        )
        self._weigh = _direct(_weigh, weighing, b"")
        self._tally = _direct(_tally, tallying, b"", b"", 0.0, 0, b"")
        self._both = _direct(_both, weighing, tallying, b"", b"", b"", b"")
        means, policy = coder.grids.means.T, model.card.policy
        self._labels = updates.labels_of(model.attributes, means, policy)
        self._evidence = updates.evidence_of(coder.grids.counts)
        self.decode = _decode_post if form == "plain" else _decode_tweet

    def whole(self, author, post, old):
        """The state to store and the update to send; either may be None."""
        text = post.text.encode()
        codes = self._both(self._weighing, self._tallying, author, post.id.encode(), text, old)
        return self._outcome(*codes, old, post.author, post.id, post.time)

    def weigh(self, post):
        """The small record to repartition, or None."""
        text, id = post.text.encode(), post.id.encode()
        total, known = self._weigh(self._weighing, text)
        return _SCORED.pack(total, known, len(id)) + id + post.time.encode() if known else None

    def tally(self, author, scored, old):
        total, known, size = _SCORED.unpack_from(scored)
        id, time = scored[_SCORED.size : _SCORED.size + size], scored[_SCORED.size + size :]
        codes = self._tally(self._tallying, author, id, total, known, old)
        return self._outcome(*codes, old, author.decode(), id.decode(), time.decode())

    def _outcome(self, mean, count, due, old, author, id, time):
        if mean < 0:
            return None, None
        state, update = bytes((mean, count)), None
        if due:
            standing = author, self._labels[mean], self._evidence[count]
            update = updates.encode(updates.Update(*standing, self._model.name, id, time or None))
        return None if state == old else state, update


_decode_post = msgspec.json.Decoder(Post).decode
_read_tweet = msgspec.json.Decoder(TweetV1).decode


def _decode_tweet(record):
    return _read_tweet(record).found()
