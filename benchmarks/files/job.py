"""What the peers share: reading posts, a dictionary of authors, and a command line like byline's.

It imports nothing of byline, so a peer pays only for its own start.
"""

import argparse
import csv
import json
import math
import string
from pathlib import Path

import msgspec

_BLOCK = 1 << 21  # bytes
_SIGNS = (string.punctuation.translate(str.maketrans("", "", "#@_")) + "\n\r").encode()
_TIDY = bytes.maketrans(
    string.ascii_uppercase.encode() + _SIGNS, string.ascii_lowercase.encode() + b" " * len(_SIGNS)
)


class Post(msgspec.Struct, gc=False):
    author: str
    text: str


class _User(msgspec.Struct, gc=False):
    id_str: str


class _Tweet(msgspec.Struct, gc=False):
    user: _User
    text: str

    @property
    def author(self):
        return self.user.id_str


FORMS = {"plain": Post, "v1.1": _Tweet}


def tidied(text):
    """Lower case and no punctuation, in one pass: far quicker than a regular expression."""
    return text.encode().translate(_TIDY)


def read(path, form="plain"):
    """Authors and their texts, a block at a time."""
    decode = msgspec.json.Decoder(FORMS[form]).decode_lines
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            posts = decode(block + file.readline())
            yield [post.author for post in posts], [post.text for post in posts]


def tally(peer, batches):
    """A row for each author: their label, its probability and their posts, by mean log-odds."""
    totals = {}
    for authors, texts in batches:
        for author, log_odds in zip(authors, peer.log_odds(texts), strict=True):
            total, posts = totals.get(author, (0.0, 0))
            totals[author] = total + log_odds, posts + 1
    return (
        (author, peer.classes[total > 0], round(1 / (1 + math.exp(-abs(total) / posts)), 4), posts)
        for author, (total, posts) in totals.items()
    )


def _labelled(path, labels):
    for authors, texts in read(path):
        pairs = zip(map(labels.get, authors), texts, strict=True)
        yield from ((label, text) for label, text in pairs if label)


def main(kind):
    parser = argparse.ArgumentParser(description=kind.__doc__)
    parser.add_argument("command", choices=("train", "replay"))
    for path in ("posts", "--labels", "--model", "--out"):
        parser.add_argument(path, type=Path)
    parser.add_argument("--attribute")
    parser.add_argument("--form", choices=FORMS, default="plain")
    parser.add_argument("--setting", type=json.loads, default=kind.tuned)
    options = parser.parse_args()
    if options.command == "train":
        with options.labels.open(newline="") as file:
            labels = {row["author"]: row[options.attribute] for row in csv.DictReader(file)}
        kind.train(list(_labelled(options.posts, labels)), options.out, **options.setting)
        return
    with options.out.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("author", "label", "probability", "posts"))
        writer.writerows(tally(kind(options.model), read(options.posts, options.form)))
