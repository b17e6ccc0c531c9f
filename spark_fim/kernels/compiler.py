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


def popcount(word: Any) -> int:
    return _popcount(word)


def lowest_bit(word: Any) -> int:
    return _lowest_bit(word)


def prefetch(array: Any, index: int) -> None:
    _prefetch(array, index)
