"""Accuracy from a few labelled authors, with the other training authors unlabelled.

Each figure is a mean over draws of equally many authors from each class. Other authors' posts are
streamed through the compact codec.
"""

import argparse
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import byline
from byline.choices import Codec, Views, Weak
from byline.evaluation import study
from byline.evaluation.measures import judge
from byline.training.few import learner
from byline.training.few.ridge import Ridge
from byline.training.few.spectral import Lesson, Spectral, balanced
from byline.training.plan import Plan
from byline.training.train import train
from byline.truth import read_truth

COLUMNS = "accuracy", "worst", "balanced", "mean p", "1 post", "5 posts", "10 posts"


class Authors:
    """A data set, with its posts in memory. With `tuning`, no test author is read."""

    def __init__(self, folder, name, tuning):
        table = read_truth(folder / "labels.csv", [name, "split", "person"], optional=["person"])
        training = {author for author, split in table["split"].items() if split == "train"}
        tested = table["split"].keys() - training
        if tuning:
            people = table.get("person", {})
            tested = {a for a in training if zlib.crc32(people.get(a, a).encode()) % 3 == 0}
        self.name, self.labels = name, table[name]
        self.pool = sorted((training - tested) & self.labels.keys())
        self.answers = {author: self.labels[author] for author in tested & self.labels.keys()}
        batches = list(byline.read_posts(folder).batches())
        self.posts, self.tested_posts = (_by(who, batches) for who in (training - tested, tested))

    def draw(self, count, seed):
        random, classes = np.random.default_rng([count, seed]), sorted(set(self.labels.values()))
        members = ([a for a in self.pool if self.labels[a] == label] for label in classes)
        drawn = (random.choice(each, count // len(classes), replace=False) for each in members)
        return {str(author): self.labels[author] for each in drawn for author in each}

    def judge(self, labels, plan):
        """The figures of COLUMNS, but for the worst. A refusal counts as a blind guess."""
        try:
            model = train(self.posts, {self.name: labels}, plan)
        except byline.BylineError as error:
            print(f"refused: {error}")
            return (1 / len(set(self.labels.values())),) * (len(COLUMNS) - 1)
        (found,) = study.of_model(self.tested_posts, {self.name: self.answers}, model, {})
        last = judge(None, said := found.after(Codec.COMPACT, None), found.truth)
        early = (judge(n, found.after(Codec.COMPACT, n), found.truth).accuracy for n in (1, 5, 10))
        return last.accuracy, last.balanced_accuracy, said.sureness.mean(), *early


def _by(authors, batches):
    rows = (np.flatnonzero([post.author in authors for post in each.records]) for each in batches)
    return [posts[some] for posts, some in zip(batches, rows, strict=True) if len(some)]


class RidgeAlone(Spectral):
    """The best supervised method for very few labels. Unlabelled authors only centre it."""

    def __init__(self, usage):
        self.ridge = Ridge(usage)

    def teach(self, known, shares):
        return Lesson(
            self.ridge.weights(self.ridge.fit_some(balanced(known), known.unlabelled == 0))
        )


load = lru_cache(1)(Authors)


def one_draw(options, cell, seed):
    folder, name, method, count = cell.split(":")
    authors = load(options.data / folder, name, options.tuning)
    method, _, detail = method.partition("+")
    learner.Spectral = RidgeAlone if method == "ridge" else Spectral
    plan = {"weak": Weak.SPECTRAL if method == "ridge" else Weak(method)}
    if detail == "share":
        labels = [authors.labels[author] for author in authors.pool]
        plan["shares"] = {name: {each: labels.count(each) / len(labels) for each in set(labels)}}
    elif detail:
        plan["views"] = Views(detail)
    return authors.judge(authors.draw(int(count), seed), Plan(**plan))


def options_of(parser):
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("cells", nargs="+", metavar="CELL")
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--tuning", action="store_true", help="judge a third of training authors")
    return parser.parse_args()


def tabulate(options, measure):
    print(f"{'':48}", *(f"{name:>9}" for name in COLUMNS))
    with ProcessPoolExecutor(options.processes, None, threadpool_limits, [1]) as processes:
        for cell in options.cells:
            found = 100 * np.array(
                list(processes.map(partial(measure, options, cell), range(options.draws)))
            )
            figures = np.insert(found.mean(axis=0), 1, found[:, 0].min())
            print(f"{cell:48}", *(f"{figure:9.1f}" for figure in figures), flush=True)


if __name__ == "__main__":
    cells = (
        "A cell is SET:ATTRIBUTE:METHOD:LABELS. A method is a value of --weak, or ridge. "
        "+share gives it the true shares, and +type or +greedy gives co-training those views."
    )
    tabulate(options_of(argparse.ArgumentParser(description=__doc__, epilog=cells)), one_draw)
