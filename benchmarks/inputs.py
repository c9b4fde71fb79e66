"""Data sets for the benchmarks.

A data set is a folder of posts with a `labels.csv`, whose column `split` is `train` or `test`.
"""

import csv
from itertools import islice

import numpy as np

from byline.posts import plain
from byline.posts.reader import Reader
from tests.support.application import byline


def write_split(folder, split, path):
    with (folder / "labels.csv").open(newline="") as source, path.open("w", newline="") as out:
        rows = csv.DictReader(source)
        writer = csv.DictWriter(out, rows.fieldnames)
        writer.writeheader()
        writer.writerows(row for row in rows if row["split"] == split)
    return path


def training_arguments(folder, attribute, scratch):
    """The arguments of `byline` that train on the training authors; the last is the model."""
    labels = write_split(folder, "train", scratch / "train.csv")
    model = scratch / "model.byline"
    return ["train", folder, "--labels", labels, "--attribute", attribute, "--out", model]


def train(folder, attribute, scratch):
    arguments = training_arguments(folder, attribute, scratch)
    byline(*arguments)
    return arguments[-1]


def write_posts(folder, path, limit=None, authors=None, copies=1):
    """Copy the posts, under new ids after the first time, and perhaps dealt to new authors."""
    random = np.random.default_rng(0)
    with path.open("wb") as out:
        for copy in range(copies):
            posts = (post for batch in Reader([folder]) for post in batch.records)
            for post in islice(posts, limit):
                post.id += f"-{copy}" if copy else ""
                if authors:
                    post.author = str(10**17 + 7_919_000_003 * int(random.integers(authors)))
                out.write(plain.encode(post) + b"\n")
    return path
