"""Every private name of Numba that we use. With a release that lacks one, kernels only compile or run slower."""

from __future__ import annotations

import pickle
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

from spark_fim.kernels import cache, processors


def known_options(options: dict[str, Any]) -> dict[str, Any]:
    with suppress(ImportError, AttributeError):
        known = import_module("numba.core.cpu").CPUTargetOptions
        return {name: value for name, value in options.items() if hasattr(known, name)}
    return {name: value for name, value in options.items() if name in ("nogil", "error_model")}


def use_our_cache(dispatcher: Any, function: Callable[..., Any]) -> None:
    with suppress(ImportError, AttributeError):
        base = import_module("numba.core.caching").NullCache
        dispatcher._cache = type("KernelCache", (_Cache, base), {})(f"{function.__module__}.{function.__qualname__}")


def ignore_stored_code() -> None:
    _Cache.loads = False


class _Cache:
    """Any failure here only costs a compile."""

    loads = True

    def __init__(self, name: str) -> None:
        self._name = name

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):
            # All that loaded code needs of the context's `refresh`, which takes a second.
            import_module("numba.core.runtime").rtsys.initialize(context)
            triple, *own = context.codegen().magic_tuple()
            for processor in [tuple(own), *processors.runnable()] if self.loads else ():
                if stored := cache.read(self._name, (str(signature), triple, *processor)):
                    return import_module("numba.core.compiler").CompileResult._rebuild(context, *pickle.loads(stored))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            stored = import_module("numba.core.serialize").dumps(compiled._reduce())
            cache.write(self._name, (str(signature), *compiled.codegen.magic_tuple()), stored)
