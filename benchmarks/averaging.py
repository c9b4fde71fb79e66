"""The paper's synthetic experiment: how well does a reservoir of a few bits hold a mean?"""

import argparse
from pathlib import Path

import numba
import numpy as np

from byline.evaluation.report.drawing import BLUE, GREEN, GREY, ORANGE, figure
from byline.state import morris, reservoir
from byline.state.rounding import uniform

BITS = {4: ORANGE, 8: BLUE, 12: GREEN}
LIMIT, VALUES, STREAMS = 100.0, 1000, 1000
COUNTS = morris.counts(base=2.0, unit=1)


@numba.njit
def estimate(values, seeds, size):
    sample, count = 0, 0
    for value, seed in zip(values, seeds):  # noqa: B905 - numba's zip takes no `strict`
        sample = reservoir.add(float(sample), COUNTS[count], value, 1, LIMIT, seed, 1, size)
        count = morris.add(COUNTS, count, 1, uniform(seed, 0))
    return LIMIT * (2 * sample / size - 1)


def run(streams=STREAMS):
    """The streams' true means, and their estimates by the reservoir's bits."""
    random = np.random.default_rng(0)
    signs = np.where(random.random((streams, VALUES)) < random.random((streams, 1)), 1, -1)
    values = signs * random.uniform(0, LIMIT, signs.shape)
    seeds = random.integers(2**64, size=signs.shape, dtype=np.uint64)
    pairs = list(zip(values, seeds, strict=True))
    estimates = {bits: np.array([estimate(*each, 2**bits - 1) for each in pairs]) for bits in BITS}
    return values.mean(axis=1), estimates


@figure
def picture(axes, truth, estimates):
    for bits, colour in BITS.items():
        axes.scatter(
            truth[:300], estimates[bits][:300], 8, color=colour, linewidths=0, label=f"{bits} bits"
        )
    axes.plot([-55, 55], [-55, 55], color=GREY, linestyle="--", linewidth=1)
    axes.set(xlabel="true mean", ylabel="estimate")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", type=Path, help="an SVG to write")
    options = parser.parse_args()
    truth, estimates = run()
    for bits, each in estimates.items():
        errors = each - truth
        print(f"{bits:2} bits: mean error {np.abs(errors).mean():5.2f}, bias {errors.mean():+.2f}")
    if options.picture:
        options.picture.write_bytes(picture(truth, estimates))


if __name__ == "__main__":
    main()
