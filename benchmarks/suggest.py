"""Accuracy when the authors to label are those that `byline suggest` names, or random ones.

Each draw starts from one random author of each class, and adds four at a time. An author who turns
out to have no label is not counted.
"""

import argparse

import numpy as np

from benchmarks.few_labels import load, options_of, tabulate
from byline.training.few.suggest import suggest
from byline.training.plan import Plan

ROUND = 4


def one_draw(options, cell, seed):
    folder, name, way, count = cell.split(":")
    authors = load(options.data / folder, name, options.tuning)
    labels = authors.draw(len(set(authors.labels.values())), seed)
    order = np.random.default_rng(seed).permutation(authors.pool).tolist()
    while wanted := min(ROUND, int(count) - len(labels)):
        if way == "suggest":
            order = suggest(authors.posts, {name: labels}, 50)
        fresh = [each for each in order if each in authors.labels and each not in labels]
        labels |= {author: authors.labels[author] for author in fresh[:wanted]}
    return authors.judge(labels, Plan())


if __name__ == "__main__":
    cells = "A cell is SET:ATTRIBUTE:WAY:LABELS, where the way is suggest or random."
    tabulate(options_of(argparse.ArgumentParser(description=__doc__, epilog=cells)), one_draw)
