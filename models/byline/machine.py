"""What a processor does in an instruction or two and numba has no word for, in portable LLVM.

Only compiled code can call these.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16  # items that `outside` reads at once

_INT = ir.IntType(32)
_instruction: Callable[[Any], Callable[..., int]] = intrinsic


@_instruction
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start to bring `array[at]` into the cache, without waiting. Any `at` is safe."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = _address(context, builder, array, values, ir.IntType(8))
        form = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, form, "llvm.prefetch.p0")
        to_read, into_nearest_cache, as_data = _INT(0), _INT(3), _INT(1)
        builder.call(function, [address, to_read, into_nearest_cache, as_data])

    return types.void(array, types.intp), generate


@_instruction
def outside(_: Any, array: Any, at: Any, mask: Any, least: Any, most: Any) -> Any:
    """A bit for each of `array[at:at + LANES]`, set unless `least <= item & mask <= most`.

    The array must be contiguous, and must have all of those items.
    """
    if array.layout != "C":
        raise TypeError("the array is not contiguous; pass it through np.ascontiguousarray")

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        item = context.get_data_type(array.dtype)
        lanes = ir.VectorType(item, LANES)
        mask, least, most = (_repeat(builder, value, lanes) for value in values[2:])
        items = builder.load(_address(context, builder, array, values, lanes), align=1)
        excess = builder.sub(builder.and_(items, mask), least)
        flags = builder.icmp_unsigned(">", excess, builder.sub(most, least))
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(array, types.intp, array.dtype, array.dtype, array.dtype), generate


@_instruction
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set. One must be."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.int64), generate


@_instruction
def copy(_: Any, source: Any, at: Any, into: Any, to: Any, count: Any) -> Any:
    """`into[to:to + count] = source[at:at + count]`, for two contiguous arrays of one type."""
    if source.layout != "C" or into.layout != "C":
        raise TypeError("an array is not contiguous; pass it through np.ascontiguousarray")

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        item = context.get_data_type(source.dtype)
        start = _address(context, builder, source, values, item)
        place = _address(context, builder, into, values[2:], item)
        cgutils.raw_memcpy(builder, place, start, values[4], context.get_abi_sizeof(item))

    return types.void(source, types.intp, into, types.intp, types.intp), generate


def _address(context: Any, builder: Any, array: Any, values: Any, of: Any) -> Any:
    """Where `array[at]` begins, given the values of those two."""
    view, at = context.make_array(array)(context, builder, values[0]), values[1]
    indices = [at, *[at.type(0)] * (array.ndim - 1)]
    item = cgutils.get_item_pointer(context, builder, array, view, indices)
    return builder.bitcast(item, of.as_pointer())


def _repeat(builder: Any, value: Any, lanes: Any) -> Any:
    first = builder.insert_element(lanes(None), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))
