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


class Deferred:
    """Stands in for a Numba function until Python calls it, or Numba meets it in another."""

    def __init__(self, build: Callable[[Any], Any]) -> None:
        self._build = build

    @cached_property
    def compiled(self) -> Any:
        return self._build(import_module(_COMPILER))

    def __call__(self, *arguments: Any) -> Any:
        return self.compiled(*arguments)


KERNELS: dict[str, Deferred] = {}


def _defer(function: Function, **options: Any) -> Function:
    return cast(Function, Deferred(lambda compiler: compiler.dispatcher(function, **options)))


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. For functions that Python calls."""
    deferred = _defer(function, cached=True, nogil=True)
    KERNELS[f"{function.__module__}.{function.__name__}"] = cast(Deferred, deferred)
    return deferred


def helper(function: Function) -> Function:
    """For functions that only kernels call. Without a Python wrapper they compile faster."""
    return _defer(function, cached=False, no_cpython_wrapper=True)


def inner(function: Function) -> Function:
    """A helper that allocates nothing, so it can skip the reference counting that slows hot loops."""
    return _defer(function, cached=False, no_cpython_wrapper=True, _nrt=False)


def _instruction(name: str) -> Deferred:
    return Deferred(lambda compiler: cast(Deferred, inner(getattr(compiler, name))).compiled)


popcount, lowest_bit = _instruction("popcount"), _instruction("lowest_bit")
prefetch, insert_lanes = _instruction("prefetch"), _instruction("insert_lanes")
