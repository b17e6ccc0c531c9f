"""The decorators for compiled code. Numba takes most of a second to import, and a driver seldom needs it."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from typing import Any, TypeVar, cast

import numpy.typing as npt

Array = npt.NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

_COMPILER = "spark_fim.kernels.compiler"


class _Deferred:
    """Stands in for a Numba function until Python calls it, or Numba meets it in another."""

    def __init__(self, build: Callable[[Any], Any]) -> None:
        self._build = build

    @cached_property
    def compiled(self) -> Any:
        return self._build(import_module(_COMPILER))

    @cached_property
    def _numba_type_(self) -> Any:
        return import_module(_COMPILER).type_of(self.compiled)

    def __call__(self, *arguments: Any) -> Any:
        return self.compiled(*arguments)


def _defer(function: Function, **options: Any) -> Function:
    return cast(Function, _Deferred(lambda compiler: compiler.dispatcher(function, **options)))


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. For functions that Python calls."""
    return _defer(function, cached=True, nogil=True)


def helper(function: Function) -> Function:
    """For functions that only kernels call. Without a Python wrapper they compile faster."""
    return _defer(function, cached=False, no_cpython_wrapper=True)


def inner(function: Function) -> Function:
    """A helper that allocates nothing, so it can skip the reference counting that slows hot loops."""
    return _defer(function, cached=False, no_cpython_wrapper=True, _nrt=False)


popcount = _Deferred(lambda compiler: compiler.popcount)
lowest_bit = _Deferred(lambda compiler: compiler.lowest_bit)
prefetch = _Deferred(lambda compiler: compiler.prefetch)
