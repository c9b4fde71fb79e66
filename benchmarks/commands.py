"""Time and peak memory of `replay` and `publish`, from a hundred posts to ten times a data set."""

import argparse
import statistics
import tempfile
from pathlib import Path

from benchmarks import inputs
from benchmarks.timing import time_command
from tests.support.brokers import local_broker

SHAPES = {
    "100 posts": {"limit": 100},
    "the data set": {},
    "ten times": {"copies": 10},
    "ten times, a million authors": {"copies": 10, "authors": 1_000_000},
}


def measure(*arguments):
    """The median wall seconds of three runs, and the most resident bytes."""
    seconds, memory = zip(*(time_command(*arguments) for _ in range(3)), strict=True)
    return f"{arguments[0]} {statistics.median(seconds):5.1f} s, {max(memory) / 1e6:3.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of posts with a labels.csv")
    parser.add_argument("attribute")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, local_broker() as broker:
        scratch = Path(name)
        model = inputs.train(options.data, options.attribute, scratch)
        for shape, settings in SHAPES.items():
            posts = inputs.write_posts(options.data, scratch / "posts.jsonl", **settings)
            outputs = "--out", scratch / "authors.csv", "--updates", scratch / "updates.jsonl"
            replay = measure("replay", posts, "--model", model, *outputs)
            print(f"{shape:30}", replay, measure("publish", posts, "--broker", broker), sep="   ")


if __name__ == "__main__":
    main()
