"""Run byline, fastText and scikit-learn in turns on the same files, and print Markdown tables."""

import argparse
import tempfile
from contextlib import nullcontext
from pathlib import Path

from benchmarks.files.engines import OURS
from benchmarks.files.parts import PARTS, USUAL
from benchmarks.files.store import Store
from benchmarks.stream.__main__ import count
from benchmarks.timing import cost_of


def parse():
    parser = argparse.ArgumentParser("python -m benchmarks.files", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="a folder of posts with a labels.csv")
    add("attribute", help="one of two classes")
    add("--parts", nargs="+", choices=PARTS, default=[part.__name__ for part in USUAL])
    add("--rounds", type=count, default=3)
    add("--posts", type=count, default=2_400_000, help="in a plain file")
    add("--prefix", type=count, default=240_000, help="posts for scikit-learn, and of v1.1")
    add("--held", type=count, default=400_000, help="posts in memory, for the part `python`")
    add("--whole", action="store_true", help="give scikit-learn and `python` every plain post")
    add("--cache", type=Path, help="a folder that keeps the models and inputs for the next time")
    options = parser.parse_args()
    if options.whole:
        options.held = options.posts
    return options


def main():
    options = parse()
    with nullcontext(options.cache) if options.cache else tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder), options.data, options.attribute)
        cost_of(OURS.replay(store.file(0, 1000), store.model_path, store.out))  # compiles
        for part in options.parts:
            PARTS[part](store, options)


if __name__ == "__main__":
    main()
