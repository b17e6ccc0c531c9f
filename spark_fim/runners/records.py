"""Stored objects as JSON and raw buffers. Unlike a pickle, a record can only describe data, never a call.

A record is the length of its JSON, the JSON, and the buffers. In the JSON, `[name, *parts]` is an object to build.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import cache, partial
from importlib import import_module
from pickle import PickleBuffer
from typing import Any

import pyarrow as pa

from spark_fim.errors import FimError
from spark_fim.runners import portable

_LENGTH_BYTES = 8
_PACKAGE = "spark_fim."
_SEQUENCES, _MAPPINGS = (list, tuple, set, frozenset), (dict, Counter)
_BUFFERS: dict[str, Callable[[memoryview], Any]] = {"bytes": bytes, "bytearray": bytearray}
_BUILDERS: dict[str, Callable[..., Any]] = {
    **{kind.__name__: partial(lambda kind, *parts: kind(parts), kind) for kind in _SEQUENCES},
    **{kind.__name__: partial(lambda kind, *pairs: kind(dict(pairs)), kind) for kind in _MAPPINGS},
    **{builder.__name__: builder for builder in portable.BUILDERS},
    "scalar": lambda alone: alone[0].as_py(),
}


def dumps(value: Any) -> bytes:
    buffers = _Buffers()
    text = json.dumps(_described(value, buffers), separators=(",", ":")).encode()
    return b"".join([len(text).to_bytes(_LENGTH_BYTES, "little"), text, *buffers])


def loads(record: Any) -> Any:
    view = memoryview(record)
    start = _LENGTH_BYTES + int.from_bytes(view[:_LENGTH_BYTES], "little")
    return _built(json.loads(bytes(view[_LENGTH_BYTES:start])), view[start:])


class _Buffers(list[memoryview]):
    size = 0


def _described(value: Any, buffers: _Buffers) -> Any:
    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) in (PickleBuffer, bytes, bytearray):
        buffers.append(view := memoryview(value))
        buffers.size += view.nbytes
        return ["bytes" if view.readonly else "bytearray", buffers.size - view.nbytes, buffers.size]
    name, parts = _taken_apart(value)
    return [name, *(_described(part, buffers) for part in parts)]


def _built(node: Any, buffers: memoryview) -> Any:
    if not isinstance(node, list):
        return node
    name, *parts = node
    if name in _BUFFERS:
        return _BUFFERS[name](buffers[slice(*parts)])
    return (_BUILDERS.get(name) or _own_builder(name))(*(_built(part, buffers) for part in parts))


def _taken_apart(value: Any) -> tuple[str, Any]:
    kind = type(value)
    if kind in _SEQUENCES or kind in _MAPPINGS:
        return kind.__name__, value.items() if kind in _MAPPINGS else value
    if recipe := portable.recipe_for(value):
        return recipe[0].__name__, recipe[1]
    if isinstance(value, date | time | timedelta | Decimal):
        return "scalar", [pa.array([value])]
    if kind.__module__.startswith(_PACKAGE):
        name = f"{kind.__module__}:{kind.__name__}"
        if isinstance(value, tuple | FimError):
            return name, value if isinstance(value, tuple) else value.args
        if isinstance(value, Enum):
            return name, [value.value]
        if is_dataclass(value):
            return name, [getattr(value, field.name) for field in fields(value)]
    raise TypeError(f"A {kind.__name__} cannot be stored. Use arrays, plain values, or a NamedTuple of spark_fim's.")


@cache
def _own_builder(name: str) -> Callable[..., Any]:
    module, _, attribute = name.partition(":")
    kind = getattr(import_module(module), attribute, None) if module.startswith(_PACKAGE) else None
    if isinstance(kind, type) and kind.__module__ == module:
        if issubclass(kind, tuple | FimError | Enum):
            return kind
        if is_dataclass(kind):
            return partial(_filled, kind)
    raise FimError(f"A working file names {name}, which spark_fim never stores. Another program has changed it.")


def _filled(kind: Any, *values: Any) -> Any:
    instance = object.__new__(kind)
    for field, value in zip(fields(kind), values, strict=True):
        object.__setattr__(instance, field.name, value)
    return instance
