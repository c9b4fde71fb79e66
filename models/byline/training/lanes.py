"""Eight logistic regressions at once, by stochastic gradient descent.

The time goes on fetching features from memory, and eight weights with their learning rates fill
one fetch. So eight fits, each in its own *lane*, cost little more than one.
"""

import math
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from byline.arrays import Ints, Rows, Singles, compiled
from byline.machine import prefetch

LANES = 8
WEIGHTS, STEPS = range(2)
_LINE = 64  # bytes
_BIAS_RATE = 0.002
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class Examples(NamedTuple):
    """Each is a span of the features: consecutive posts by one author."""

    starts: Ints
    ends: Ints
    authors: Ints
    scales: Singles  # by which its features are multiplied
    kinds: Rows  # of window, which sets its importance


class Lanes(NamedTuple):
    """Every array ends in an axis of lanes."""

    table: Singles  # for each feature, its WEIGHTS and its learning rates, STEPS
    bias: Singles
    targets: Singles  # for each author, a probability
    taught: Singles  # for each author, 1 in the lanes that learn from them
    importance: Singles  # for each kind of window


def aligned(*shape: int) -> Singles:
    """Zeros, with no row of lanes across two cache lines."""
    size = math.prod(shape) * LANES
    memory = np.zeros(size + _LINE, np.float32)
    start = -memory.ctypes.data % _LINE // memory.itemsize
    return memory[start : start + size].reshape(*shape, LANES)


def descend(features: Any, examples: Examples, lanes: Lanes) -> None:
    """Take a step for each example, in order."""
    _descend(features, examples, lanes, aligned())


def sums_of(features: Any, starts: Ints, ends: Ints, weights: Singles) -> Singles:
    """For each span of the features, the sums of their weights, in any number of columns."""
    sums, table = np.empty((len(starts), weights.shape[1]), np.float32), aligned(len(weights))
    some = aligned(len(starts))
    for first in range(0, weights.shape[1], LANES):
        width = min(LANES, weights.shape[1] - first)
        table[:, :width] = weights[:, first : first + width]
        _sum_each(features, starts, ends, table, some)
        sums[:, first : first + width] = some[:, :width]
    return sums


# numba has no vectors, and keeps a row's running sum in memory, which takes twice as long.
@intrinsic  # type: ignore[untyped-decorator]
def _sum_rows(context: Any, features: Any, total: Any, rows: Any) -> Any:
    """`total[:] = rows[features].sum(axis=0)`"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        features, total, rows = _arrays(context, builder, signature, arguments)
        running = cgutils.alloca_once_value(builder, _VECTOR(None))
        with cgutils.for_range(builder, features.nitems) as loop:
            row = builder.load(_row(builder, rows, features, loop.index), align=4)
            builder.store(builder.fadd(builder.load(running), row), running)
        builder.store(builder.load(running), _vector(builder, total.data), align=4)

    return numba.void(features, total, rows), generate


@intrinsic  # type: ignore[untyped-decorator]
def _step_rows(context: Any, features: Any, errors: Any, weights: Any, steps: Any) -> Any:
    """`weights[feature] += errors * steps[feature]`, for each feature in turn."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        features, errors, *tables = _arrays(context, builder, signature, arguments)
        errors = builder.load(_vector(builder, errors.data), align=4)
        with cgutils.for_range(builder, features.nitems) as loop:
            places = [_row(builder, table, features, loop.index) for table in tables]
            weights, steps = (builder.load(place, align=4) for place in places)
            builder.store(builder.fadd(weights, builder.fmul(errors, steps)), places[0], align=4)

    return numba.void(features, errors, weights, steps), generate


def _arrays(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    kinds = zip(map(context.make_array, signature.args), arguments, strict=True)
    return [kind(context, builder, each) for kind, each in kinds]


def _row(builder: Any, table: Any, features: Any, place: Any) -> Any:
    """The address of `table[features[place]]`."""
    stride = builder.extract_value(table.strides, 0)
    feature = builder.zext(builder.load(builder.gep(features.data, [place])), stride.type)
    start = builder.bitcast(table.data, cgutils.voidptr_t)
    return _vector(builder, builder.gep(start, [builder.mul(feature, stride)]))


def _vector(builder: Any, address: Any) -> Any:
    return builder.bitcast(address, _VECTOR.as_pointer())


@compiled
def _descend(features: Rows, examples: Examples, lanes: Lanes, errors: Singles) -> None:
    table, bias, targets, taught, importance = lanes
    weights, steps = table[:, WEIGHTS], table[:, STEPS]
    starts, ends, authors, scales, kinds = examples
    for example in range(len(authors)):
        own = features[starts[example] : ends[example]]
        author, scale, kind = authors[example], scales[example], kinds[example]
        _sum_rows(own, errors, weights)
        later = min(example + 2, len(authors) - 1)
        for at in range(starts[later], ends[later], _LINE // features.itemsize):
            prefetch(features, at)
        for lane in range(LANES):
            error = targets[author, lane] - 1 / (1 + math.exp(-scale * errors[lane] - bias[lane]))
            error *= taught[author, lane] * importance[kind, lane]
            bias[lane] += _BIAS_RATE * error
            errors[lane] = error * scale if abs(error) > 1e-12 else 0  # tiny floats are slow
        _step_rows(own, errors, weights, steps)


@compiled
def _sum_each(features: Rows, starts: Ints, ends: Ints, weights: Singles, sums: Singles) -> None:
    for span in range(len(sums)):
        _sum_rows(features[starts[span] : ends[span]], sums[span], weights)
