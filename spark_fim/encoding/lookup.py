"""A few Python values at a time to their codes, where a call to Arrow would take longer than the work."""

from __future__ import annotations

import datetime
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np
import pyarrow as pa

from spark_fim.encoding.hierarchy import Hierarchy
from spark_fim.encoding.named_values import as_type
from spark_fim.encoding.types import describe
from spark_fim.encoding.vocabulary import Codebook
from spark_fim.errors import InputError

_PYTHON_TYPES: list[tuple[Any, Any]] = [
    (pa.types.is_string, str),
    (pa.types.is_binary, bytes),
    (pa.types.is_boolean, bool | np.bool_),
    (pa.types.is_integer, Integral),
    (pa.types.is_floating, Real),
    (pa.types.is_decimal, Real | Decimal),
    (pa.types.is_temporal, datetime.date | datetime.time | datetime.timedelta | np.datetime64),
]


class Lookup:
    def __init__(self, codebook: Codebook, values: pa.Array, group_values: Sequence[pa.Array]) -> None:
        """The codes must be in order of group."""
        self.values, self.group_count = _as_python(values), len(codebook.group_keys)
        self._type, self._group_types = values.type, [column.type for column in group_values]
        self._python_type = next((kind for test, kind in _PYTHON_TYPES if test(values.type)), object)
        self._needs_no_cast = self._python_type in (str, bytes, Integral)
        edges = np.searchsorted(codebook.groups, np.arange(self.group_count + 1)).tolist()
        tables = [dict(zip(self.values[a:b], range(a, b), strict=True)) for a, b in pairwise(edges)]
        self._first = tables[0] if tables else {}
        self._by_group = dict(zip(zip(*map(_as_python, group_values), strict=True), tables, strict=False))

    def codes(self, cart: list[Any], group: tuple[Any, ...] | None) -> list[int]:
        """The distinct codes of the known items, in the first group if none is named."""
        table = self._first if group is None else self._of_group(group)
        codes = set()
        for item in cart:
            try:
                code = table.get(item)
            except TypeError:  # It cannot be hashed.
                code = None
            if code is None:
                code = table.get(self._typed(item))
            if code is not None:
                codes.add(code)
        return list(codes)

    def _typed(self, item: Any) -> Any:
        if item is None:
            return None
        if not isinstance(item, self._python_type):
            if isinstance(item, float) and (math.isnan(item) or (item.is_integer() and self._python_type is Integral)):
                return None  # pandas has NaN for a missing value, and so turns whole numbers into floats.
            raise InputError(
                f"The rules' items are {describe(self._type)}, but the cart has {item!r:.80}, of type "
                f"{type(item).__name__}. Convert the cart's items."
            )
        return item if self._needs_no_cast else _nearest(item, self._type)

    def _of_group(self, group: tuple[Any, ...]) -> dict[Any, int]:
        if group not in self._by_group:
            typed = tuple(map(_nearest, group, self._group_types))
            for own, value, data_type in zip(group, typed, self._group_types, strict=True):
                if value is None and own is not None:
                    raise InputError(f"The group {own!r:.80} is no {describe(data_type)}, as the rules' groups are.")
            group = typed
        return self._by_group.get(group, {})


class Ancestry:
    """`Hierarchy.extend` for one cart, whose items may also be spelt as recommendations are."""

    def __init__(self, hierarchy: Hierarchy) -> None:
        self._hierarchy, self._names = hierarchy, _as_python(hierarchy.names)
        self._places = {name: at for at, name in enumerate(self._names)}
        self._prefixes = tuple(f"{column}=" for column in hierarchy.columns)

    def extend(self, cart: list[Any]) -> list[str]:
        (offsets, lineages), extended = self._hierarchy.lineages, []
        for item in cart:
            if not (text := str(item) if type(item) in (str, int) else _nearest(item, pa.string())):
                continue
            extended.append(name := text if text.startswith(self._prefixes) else self._prefixes[0] + text)
            if (at := self._places.get(name)) is not None:
                extended += [self._names[each] for each in lineages[offsets[at] : offsets[at + 1]].tolist()]
        return extended


def as_cart(items: Any) -> list[Any]:
    if items is not None and (isinstance(items, str | bytes) or not isinstance(items, Iterable)):
        raise InputError(f"A cart is a list of items, such as [{items!r:.80}].")
    return [] if items is None else list(items)


def _as_python(values: pa.Array) -> list[Any]:
    """Every NaN is one object, so that a dict finds it."""
    if pa.types.is_floating(values.type):
        return [math.nan if value != value else value for value in values.to_pylist()]
    is_plain = pa.types.is_string(values.type) or (pa.types.is_integer(values.type) and not values.null_count)
    return values.to_numpy(zero_copy_only=False).tolist() if is_plain else values.to_pylist()  # NumPy's is faster.


def _nearest(value: Any, data_type: pa.DataType) -> Any:
    return None if (typed := as_type(value, data_type)) is None else _as_python(typed)[0]
