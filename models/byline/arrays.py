"""Array types, and the decorator for the loops that run over them."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from byline.machine import copy

Flags: TypeAlias = NDArray[np.bool_]
Bytes: TypeAlias = NDArray[np.uint8]
Chars: TypeAlias = NDArray[np.uint32]
Hashes: TypeAlias = NDArray[np.uint64]
Ints: TypeAlias = NDArray[np.int64]
Rows: TypeAlias = NDArray[np.int32]
Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]

_Array = TypeVar("_Array", bound=NDArray[Any])
_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function) -> _Function:
    """Compile a function on first use, and keep the machine code on disk.

    The function cannot allocate, so callers pass in its output arrays. That spares it reference
    counting, which would cost an atomic operation for each array in each call.
    """
    return _jit(function, forceinline=False)


def inlined(function: _Function) -> _Function:
    """Compile a function into each of its callers: a call costs seven arguments for each array."""
    return _jit(function, forceinline=True)


def _jit(function: _Function, forceinline: bool) -> _Function:
    jit = numba.njit(nogil=True, error_model="numpy", forceinline=forceinline, _nrt=False)(function)
    with suppress(RuntimeError):  # with no folder that it may write to, compile on every run
        jit.enable_caching()
    return cast(_Function, jit)


def offsets_of(lengths: NDArray[Any]) -> Ints:
    """Where each of some consecutive pieces starts, and where the last one ends.

    >>> offsets_of(np.array([2, 0, 3])).tolist()
    [0, 2, 2, 5]
    """
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def gather(data: _Array, offsets: NDArray[Any], rows: NDArray[Any]) -> tuple[_Array, Ints]:
    """Some of an array's consecutive pieces, end to end, and the offsets between them.

    >>> [each.tolist() for each in gather(np.arange(5), np.array([0, 2, 5]), np.array([1, 0]))]
    [[2, 3, 4, 0, 1], [0, 3, 5]]
    """
    starts = offsets[rows]
    between = offsets_of(offsets[rows + 1] - starts)
    pieces = cast(_Array, np.empty(between[-1], data.dtype))
    _gather(np.ascontiguousarray(data), starts, pieces, between)
    return pieces, between


@compiled
def _gather(source: NDArray[Any], starts: Ints, data: NDArray[Any], offsets: Ints) -> None:
    for row in range(len(starts)):
        copy(source, starts[row], data, offsets[row], offsets[row + 1] - offsets[row])
