"""Sixteen logistic regressions at once, by stochastic gradient descent.

The time goes on fetching features' weights from memory, and sixteen fill one fetch. So the fits
for every fold and learning rate, each in its own *lane*, cost little more than one.
"""

import math
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from byline.arrays import Ints, Rows, Singles, compiled

LANES = 16
WEIGHTS, STEPS = range(2)
_LINE = 64  # bytes
_BIAS_RATE = 0.002


class Examples(NamedTuple):
    """Each is a span of the features: consecutive posts by one author."""

    starts: Ints
    ends: Ints
    authors: Ints
    scales: Singles  # by which its features are multiplied
    importance: Singles


class Lanes(NamedTuple):
    """Every array ends in an axis of lanes."""

    table: Singles  # for each feature, its WEIGHTS and its learning rates, STEPS
    bias: Singles
    targets: Singles  # for each author, a probability
    taught: Singles  # for each author, 1 in the lanes that learn from them


def aligned(*shape: int) -> Singles:
    """Zeros, with each row of lanes on a cache line of its own."""
    size = math.prod(shape) * LANES
    memory = np.zeros(size + _LINE, np.float32)
    start = -memory.ctypes.data % _LINE // memory.itemsize
    return memory[start : start + size].reshape(*shape, LANES)


def descend(features: Any, examples: Examples, lanes: Lanes) -> None:
    """Take a step for each example, in order."""
    ones, errors = aligned(2)
    ones += 1
    _descend(features, examples, lanes, ones, errors)


def sums_of(features: Any, offsets: Ints, weights: Singles) -> Singles:
    """For the features between each two offsets, the sum of their weights in each lane."""
    sums = aligned(len(offsets) - 1)
    _sum_each(features, offsets, weights, aligned() + 1, sums)
    return sums


@intrinsic  # type: ignore[untyped-decorator]
def _add_product(context: Any, total: Any, left: Any, right: Any) -> Any:
    """`total += left * right` on rows of lanes, as vectors: a plain loop takes twice as long."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), LANES).as_pointer()
        rows = zip(map(context.make_array, signature.args), arguments, strict=True)
        places = [builder.bitcast(row(context, builder, each).data, vector) for row, each in rows]
        total, left, right = (builder.load(place, align=4) for place in places)
        builder.store(builder.fadd(total, builder.fmul(left, right)), places[0], align=4)

    return numba.void(total, left, right), generate


@compiled
def _descend(
    features: Rows, examples: Examples, lanes: Lanes, ones: Singles, errors: Singles
) -> None:
    table, bias, targets, taught = lanes
    for example in range(len(examples.authors)):
        own = features[examples.starts[example] : examples.ends[example]]
        author, scale = examples.authors[example], examples.scales[example]
        errors[:] = 0
        for feature in own:
            _add_product(errors, table[feature, WEIGHTS], ones)
        for lane in range(LANES):
            error = targets[author, lane] - 1 / (1 + math.exp(-scale * errors[lane] - bias[lane]))
            error *= taught[author, lane] * examples.importance[example]
            bias[lane] += _BIAS_RATE * error
            errors[lane] = error * scale if abs(error) > 1e-12 else 0  # tiny floats are slow
        for feature in own:
            _add_product(table[feature, WEIGHTS], errors, table[feature, STEPS])


@compiled
def _sum_each(
    features: Rows, offsets: Ints, weights: Singles, ones: Singles, sums: Singles
) -> None:
    for row in range(len(sums)):
        for feature in features[offsets[row] : offsets[row + 1]]:
            _add_product(sums[row], weights[feature], ones)
