"""The error of `replay --summary`, on audiences drawn from a data set's test authors.

An audience has a given share of the attribute's commonest class. Each of its members is a test
author, drawn with replacement, and a run of their posts from a random place. With 0 for
the number of posts, members are different authors with up to 200.
"""

import argparse
import zlib
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

import byline
from byline.truth import read_truth

SHARES = 0.2, 0.5, 0.8
COLUMNS = "error", "counted", "bias 20", "bias 50", "bias 80", "reach", "coverage"


def audience(members, label, share, size, length, random):
    """Posts, and the true label of each author. `members` are pairs of a label and posts.

    With no `length`, authors have up to 200 posts and are drawn once at most, as many as can be.
    """
    sides = [[each for each in members if (each[0] == label) == side] for side in (True, False)]
    if not length:
        size = min(size, int(len(sides[0]) / share), int(len(sides[1]) / (1 - share)))
    posts, truth, first = [], {}, round(size * share)
    for side, count in zip(sides, (first, size - first), strict=True):
        for place in random.choice(len(side), count, replace=bool(length)):
            name, (own, written) = str(len(truth)), side[place]
            taken = min(length or 200, len(written))
            start, truth[name] = random.integers(len(written) - taken + 1), own
            posts += [(name, post.text) for post in written[start : start + taken]]
    return posts, truth


def measure(model, members, size, length, draws, codec=None):
    """The figures of COLUMNS for the commonest class, as shares. Coverage is of every class."""
    name, random = model.attributes[0].name, np.random.default_rng(0)
    ((label, _),) = Counter(own for own, _ in members).most_common(1)
    rows = []
    for share in np.repeat(SHARES, draws):
        posts, truth = audience(members, label, share, size, length, random)
        (labeller := byline.Labeller(model, codec=codec, emit=None)).update(posts)
        heard = labeller.to_arrow().to_pydict()
        known = Counter(
            truth[a] for a, n in zip(heard["author"], heard["evidence"], strict=True) if n
        )
        shares, true = labeller.summary().shares[name], known[label] / known.total()
        covered = [
            s.low <= known[c] / known.total() <= s.high for c, s in shares.items() if known[c]
        ]
        found = shares[label]
        reach = (found.high - found.low) / 2
        rows.append((found.share - true, found.counted - true, reach, np.mean(covered)))
    errors, counted, reach, covered = np.array(rows).T
    biases = errors.reshape(len(SHARES), draws).mean(axis=1)
    figures = np.abs(errors).mean(), np.abs(counted).mean(), *biases, reach.mean(), covered.mean()
    return dict(zip(COLUMNS, figures, strict=True))


def prepare(folder, name, count, tuning):
    """A model of the training authors, or of `count` of their labels; and the test authors."""
    table = read_truth(folder / "labels.csv", [name, "split"])
    training = {author for author, split in table["split"].items() if split == "train"}
    tested = table["split"].keys() - training
    if tuning:
        tested = {author for author in training if zlib.crc32(author.encode()) % 3 == 0}
    taught, written = training - tested, defaultdict(list)
    posts = [post for batch in byline.read_posts(folder).batches() for post in batch.records]
    for post in posts:
        if post.author in tested and post.author in table[name]:
            written[post.author].append(post)
    labels = {author: label for author, label in table[name].items() if author in taught}
    if count:
        random, classes = np.random.default_rng(0), sorted(set(labels.values()))
        members = ([author for author in labels if labels[author] == each] for each in classes)
        drawn = (random.choice(each, count // len(classes), replace=False) for each in members)
        labels = {str(author): labels[author] for each in drawn for author in each}
    known = ((post.author, post.text, post.id) for post in posts if post.author in taught)
    model = byline.train(known, labels, name)
    return model, [(table[name][author], own) for author, own in written.items()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("cells", nargs="+", metavar="SET:ATTRIBUTE[:LABELS]")
    parser.add_argument("--sizes", nargs="+", default=["143x2"], metavar="AUTHORSxPOSTS")
    parser.add_argument("--codecs", nargs="+", default=["compact"])
    parser.add_argument("--draws", type=int, default=100, help="at each share")
    parser.add_argument("--tuning", action="store_true", help="judge a third of training authors")
    options = parser.parse_args()
    print(f"{'':44}", *(f"{column:>8}" for column in COLUMNS))
    for cell in options.cells:
        folder, name, count, *_ = *cell.split(":"), 0
        model, members = prepare(options.data / folder, name, int(count), options.tuning)
        for size in options.sizes:
            for codec in options.codecs:
                found = measure(model, members, *map(int, size.split("x")), options.draws, codec)
                title = f"{cell} {size} {codec}"
                print(f"{title:44}", *(f"{100 * each:8.1f}" for each in found.values()), flush=True)
