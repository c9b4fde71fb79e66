"""Labelling through the Python interface, beside `byline replay` on the same posts."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import pandas as pd

import byline
from benchmarks import inputs
from benchmarks.timing import time_command

SHAPES = {"100 posts": {"limit": 100}, "the data set": {}, "200,000 authors": {"authors": 200_000}}


def label(model, posts):
    started = time.monotonic()
    labeller = byline.Labeller(model)
    labeller.update(posts)
    labeller.to_pandas()
    return time.monotonic() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of posts with a labels.csv")
    parser.add_argument("attribute")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        model = byline.load(path := inputs.train(options.data, options.attribute, Path(name)))
        for shape, settings in SHAPES.items():
            file = inputs.write_posts(options.data, Path(name) / "posts.jsonl", **settings)
            dicts = list(byline.read_posts(file))
            ways = {"data frame": pd.DataFrame(dicts), "dicts": dicts, "file": file}
            times = {way: [label(model, posts) for _ in range(3)] for way, posts in ways.items()}
            times["replay"] = [time_command("replay", file, "--model", path)[0] for _ in range(3)]
            print(
                f"{shape:16}",
                *(f"{k} {statistics.median(v):.3f} s" for k, v in times.items()),
                sep="   ",
            )


if __name__ == "__main__":
    main()
