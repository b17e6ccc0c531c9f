"""Numba itself, and the machine instructions that it does not expose. Imported at the first kernel call."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from spark_fim.kernels.cache import KernelCache


def dispatcher(function: Callable[..., Any], *, cached: bool, **options: Any) -> Any:
    compiled = numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    if cached:
        compiled._cache = KernelCache(function)
    return compiled


def type_of(compiled: Any) -> Any:
    cpu_target.typing_context.refresh()
    return cpu_target.typing_context.resolve_value_type(compiled)


@intrinsic
def popcount(_typing_context: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda _context, builder, _signature, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(_typing_context: Any, word: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(1))

    return numba.int64(numba.uint64), generate


@intrinsic
def prefetch(_typing_context: Any, array: Any, index: Any) -> Any:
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
