"""Numba itself, and the machine instructions that it does not expose. Imported at the first kernel call."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic, typeof_impl

from spark_fim.kernels import internals
from spark_fim.kernels.jit import Deferred

typeof_impl.register(Deferred, lambda deferred, _context: numba.typeof(deferred.compiled))


def dispatcher(function: Callable[..., Any], *, cached: bool, **options: Any) -> Any:
    known = internals.known_options({"error_model": "numpy", "no_cfunc_wrapper": True, **options})
    compiled = numba.njit(**known)(function)
    if cached:
        internals.use_our_cache(compiled, function)
    return compiled


@intrinsic
def _popcount(_typing_context: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda _context, builder, _signature, args: builder.ctpop(args[0])


@intrinsic
def _lowest_bit(_typing_context: Any, word: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(1))

    return numba.int64(numba.uint64), generate


@intrinsic
def _prefetch(_typing_context: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]`. An index out of bounds is harmless."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], function_type)
        address = builder.bitcast(builder.gep(data, [args[1]]), pointer)
        builder.call(function, [address, word(0), word(3), word(1)])  # Read, keep in cache, data.
        return context.get_dummy_value()

    return numba.void(array, numba.int64), generate


@intrinsic
def _insert_lanes(_typing_context: Any, source: Any, start: Any, item: Any, target: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.IntType(32), 16)

        def address(array: int, index: Any) -> Any:
            data = context.make_array(signature.args[array])(context, builder, args[array]).data
            return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())

        before, own = (builder.load(address(0, builder.add(args[1], args[1].type(n))), align=4) for n in (0, 1))
        first = builder.insert_element(vector(None), args[2], ir.IntType(32)(0))
        new = builder.shuffle_vector(first, first, vector(None))
        least = builder.select(builder.icmp_unsigned("<", own, new), own, new)
        builder.store(builder.select(builder.icmp_unsigned(">", before, least), before, least), address(3, args[4]), 4)
        return context.get_dummy_value()

    return numba.void(source, numba.int64, numba.uint32, target, numba.int64), generate


def insert_lanes(source: Any, start: int, item: int, target: Any, place: int) -> None:
    """For i below 16, `target[place + i] = max(source[start + i], min(source[start + i + 1], item))`, on uint32."""
    _insert_lanes(source, start, item, target, place)


def popcount(word: Any) -> int:
    return _popcount(word)


def lowest_bit(word: Any) -> int:
    return _lowest_bit(word)


def prefetch(array: Any, index: int) -> None:
    _prefetch(array, index)
