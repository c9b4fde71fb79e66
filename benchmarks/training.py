"""Time and peak memory of `train` and `evaluate`, on a data set and on ten times its posts."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import inputs
from benchmarks.timing import time_command


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of posts with a labels.csv")
    parser.add_argument("attributes", nargs="+")
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 10])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        known = inputs.write_split(options.data, "train", scratch / "train.csv")
        model = scratch / "model"
        wanted = [word for each in options.attributes for word in ("--attribute", each)]
        for copies in options.copies:
            posts = inputs.write_posts(options.data, scratch / "posts.jsonl", copies=copies)
            judged = "--labels", options.data / "labels.csv", "--model", model
            for command in (
                ("train", posts, "--labels", known, *wanted, "--out", model),
                ("evaluate", posts, *judged, "--report", scratch / "report.html"),
            ):
                seconds, memory = time_command(*command)
                print(f"{copies:2} × {command[0]:9} {seconds:6.1f} s {memory / 1e9:5.2f} GB")
            print(f"{copies:2} × model     {model.stat().st_size / 1e6:6.1f} MB", flush=True)


if __name__ == "__main__":
    main()
