"""Run byline and its peers in turns on one Apache Kafka node, and print Markdown tables.

A run counts only if its updates agree with those of `byline replay`. Progress goes to stderr.
"""

import argparse
import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.stream.bench import Bench
from benchmarks.stream.cases import CASES, Cache, Size
from benchmarks.stream.engines import ENGINES
from benchmarks.stream.export import check_fits_peers
from benchmarks.stream.parts import PARTS
from tests.support.brokers import local_broker


def count(text):
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse():
    parser = argparse.ArgumentParser("python -m benchmarks.stream", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="a folder of posts with a labels.csv")
    add("attribute", help="one of two classes")
    add("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    add("--engines", nargs="+", choices=ENGINES, help="in place of each part's own")
    add("--cases", nargs="+", choices=CASES, help="in place of each part's own")
    add("--rounds", type=count, default=3, help="of the parts `throughput` and `python`")
    add("--other-rounds", type=count, default=1, help="of the other parts")
    add("--posts", type=count, default=2_000_000, help="that are timed")
    add("--warm-up", type=count, default=400_000, help="posts before those")
    add("--prefix", type=count, default=40_000, help="posts that the part `python` times")
    add("--whole", action="store_true", help="give the part `python` every post and case")
    add("--paced", type=count, default=500_000, help="posts that the part `latency` sends")
    add("--rate", type=count, help="posts a second for `latency`, in place of half the peak")
    add("--broker", help="HOST:PORT of a single node on this machine; by default, start one")
    add("--cache", type=Path, help="a folder that keeps the model and inputs for the next time")
    options = parser.parse_args()
    options.size = Size(options.warm_up, options.posts)
    options.cases = [CASES[name] for name in options.cases or ()]
    return options


def main():
    options = parse()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that engines and topics are removed
    with ExitStack() as stack:
        folder = options.cache or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        cache = Cache(folder, options.data, options.attribute)
        check_fits_peers(cache.model)
        bench = Bench(options.broker or stack.enter_context(local_broker()), cache)
        for part in options.parts:
            PARTS[part](bench, options)


if __name__ == "__main__":
    main()
