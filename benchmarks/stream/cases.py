"""The streams of posts that the engines are given, and the cache that keeps them between runs."""

import html
import pickle
import tempfile
from datetime import datetime
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from benchmarks import dressing, inputs
from benchmarks.stream import checks, loading
from byline import model_file
from byline.files import replacing
from byline.posts.reader import Reader
from tests.support.application import byline

FIRST_ID = 10**18  # a post's id is this plus its place in the stream
_DEALT = 2_400_000  # so that a shorter stream is a prefix of the default one
_encode = msgspec.json.Encoder().encode


class Case(NamedTuple):
    authors: int  # 0 for the data set's own
    keying: str
    form: str

    def __str__(self):
        authors = {0: "own", 10**6: "million"}.get(self.authors, self.authors)
        return f"{authors}-{self.keying}-{self.form}"


CASES = {
    str(case := Case(authors, keying, form)): case
    for form, authors, keying in product(("plain", "v1.1"), (0, 10**6), ("keyed", "unkeyed"))
}


class Size(NamedTuple):
    warm_up: int
    posts: int

    @property
    def total(self):
        return self.warm_up + self.posts


class Cache:
    """Makes each input when it is first asked for, from one data set and attribute."""

    def __init__(self, folder, data, attribute):
        self.folder, self._data = folder.resolve() / f"{data.resolve().name}-{attribute}", data
        self.folder.mkdir(parents=True, exist_ok=True)
        self.model_path = self.folder / "model.byline"
        if not self.model_path.exists():
            inputs.train(data, attribute, self.folder)
        self.model = model_file.load(self.model_path)

    def file(self, authors, total, form="plain"):
        """Posts, a line each."""
        ending = "" if form == "plain" else f"-{form}"
        path = self.folder / f"posts-{authors}-{total}{ending}.jsonl"
        if not path.exists():
            with replacing(path) as file:
                records = self._records(self.authors_of(authors, total), form, 0, total)
                file.writelines(record + b"\n" for record in records)
        return path

    def expected(self, authors, total):
        """What `byline replay` says of these posts."""

        def replay():
            posts = self.file(authors, total)
            with tempfile.TemporaryDirectory() as scratch:
                updates, out = Path(scratch, "updates.jsonl"), Path(scratch, "authors.csv")
                outputs = "--updates", updates, "--out", out
                byline("replay", posts, "--model", self.model_path, *outputs)
                with updates.open("rb") as lines:
                    return checks.Digest.of_lines(lines)

        return self._kept(f"expected-{self.model.name}-{authors}-{total}", replay)

    def requests(self, case, start, stop, each=loading.POSTS_A_REQUEST):
        """A stretch of the stream as Kafka's record batches, `each` posts to a request."""

        def encode():
            authors = self.authors_of(case.authors, stop)
            keys = authors[start:] if case.keying == "keyed" else [None] * (stop - start)
            return loading.encode(keys, self._records(authors, case.form, start, stop), each)

        return self._kept(f"batches-{case}-{start}-{stop}-{each}", encode)

    def _kept(self, name, make):
        path = self.folder / f"{name}.v1.pickle"
        if not path.exists():
            with replacing(path) as file:
                pickle.dump(make(), file)
        with path.open("rb") as file:
            return pickle.load(file)

    @cached_property
    def posts(self):
        return [post for batch in Reader([self._data]) for post in batch.records]

    def authors_of(self, count, total):
        """Each of `count` authors posts once; the other posts go to them by Zipf's law."""
        if not count:
            return [self.posts[at % len(self.posts)].author for at in range(total)]
        random, shares = np.random.default_rng(0), 1 / np.arange(1, count + 1)
        more = random.choice(count, max(total, _DEALT) - count, p=shares / shares.sum())
        dealt = random.permutation(np.append(np.arange(count), more))[:total]
        return list(map(str, (10**17 + 7_919_000_003 * dealt).tolist()))

    @cached_property
    def _plain(self):
        template = b'{"author":%(author)b,"text":%(text)b,"id":"%(id)d","time":%(time)b}'
        return _split(template), [(_encode(post.text), _encode(post.time)) for post in self.posts]

    @cached_property
    def _tweets(self):
        def created(post):
            return datetime.fromisoformat(post.time).strftime("%a %b %d %H:%M:%S +0000 %Y")

        tweet = dressing.tweet_v1(id="%(id)d") | {"text": "%(text)b", "created_at": "%(time)b"}
        tweet["user"]["id_str"] = "%(author)b"
        template = _encode(tweet).replace(b'"%(', b"%(").replace(b')b"', b")b")
        texts = (html.escape(post.text, quote=False) for post in self.posts)
        fields = zip(map(_encode, texts), map(_encode, map(created, self.posts)), strict=True)
        return _split(template.replace(b"%(id)d", b'"%(id)d')), list(fields)

    def _records(self, authors, form, start, stop):
        """The data set's posts over and over, under new ids."""
        (head, tail), fields = self._plain if form == "plain" else self._tweets
        for at in range(start, stop):
            text, time = fields[at % len(fields)]
            author = _encode(authors[at])
            yield (
                head % {b"author": author, b"text": text, b"id": FIRST_ID + at, b"time": time}
                + tail
            )


def _split(template):
    """The part with fields to fill, and the rest, which formatting need not scan."""
    end = template.rindex(b")b") + 2
    return template[:end], template[end:]
