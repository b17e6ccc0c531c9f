"""The values of order lines, summed as whole numbers so that no order of adding changes the total."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from spark_fim.encoding.batches import list_lengths
from spark_fim.encoding.keys import Column
from spark_fim.errors import InputError
from spark_fim.kernels.jit import Array

_ROOM = 2.0**61
_CACHED_VALUES = 1 << 14  # So many at a time stay in the processor's cache.
_FINEST_DECIMALS, _NOISE = 6, 2.0**-50


def read_values(values: Column, items: Column, name: str) -> Array:
    """float64: one for each element of the item lists. A null list is all zeros."""
    lengths, is_given = list_lengths(items), np.asarray(values.is_valid())
    if len(odd := np.flatnonzero(is_given & (list_lengths(values) != lengths))):
        raise InputError(
            f"value_col={name!r} must have one value for each item, but a basket has {lengths[odd[0]]} items and "
            f"the values {values[int(odd[0])].as_py()}."
        )
    return fill_out(np.asarray(pc.list_flatten(values)), is_given, lengths)


def fill_out(numbers: Array, is_given: Array, lengths: Array) -> Array:
    """The numbers of the lists that are given, with zeros for the others."""
    if is_given.all():
        return numbers
    every = np.zeros(lengths.sum())
    every[np.repeat(is_given, lengths)] = numbers
    return every


class Extent(NamedTuple):
    """What the driver must know of a block's values."""

    lines: int
    largest: float
    decimals: float  # That they need at most: 2, 6 or infinitely many.


def compact(values: Array) -> tuple[Array, Extent]:
    """Whole cents as small integers, and anything else as doubles."""
    largest = max(float(values.max(initial=0)), -float(values.min(initial=0)))
    if (stored := _in_cents(values, largest)) is None:
        # A price times a quantity is off in its last bits, as 6 * 2.55 is 15.299999999999999.
        rounded = np.rint(values * 10**_FINEST_DECIMALS) / 10**_FINEST_DECIMALS
        is_close = np.abs(rounded - values) <= np.abs(values) * _NOISE
        values = np.where(is_close, rounded, values)
        if (stored := _in_cents(values, largest)) is None:
            return values, Extent(len(values), largest, _FINEST_DECIMALS if is_close.all() else math.inf)
    return stored, Extent(len(values), largest, 2)


def _in_cents(values: Array, largest: float) -> Array | None:
    """None unless all are whole cents. Values too large for an integer stay as they are."""
    fits = largest < 2**31 / 101
    stored = np.empty(len(values), np.int16 if largest < 327 else np.int32) if fits else values
    for start in range(0, len(values), _CACHED_VALUES):
        own = slice(start, start + _CACHED_VALUES)
        if not np.array_equal((cents := np.rint(values[own] * 100)) / 100, values[own]):
            return None
        if fits:
            stored[own] = cents
    return stored


class Scale(NamedTuple):
    """A value is a whole number of the first unit, and what that leaves is rounded to the second."""

    per_unit: tuple[float, ...]

    @classmethod
    def of(cls, extents: Iterable[Extent]) -> Scale:
        lines, sizes, needed = zip(Extent(1, 1e-100, 2), *extents, strict=True)
        most, largest = _ROOM / sum(lines), max(sizes)
        decimals = min(math.floor(math.log10(most / largest)), _FINEST_DECIMALS)
        if max(needed) <= decimals:
            return cls((10.0 ** max(needed),))
        return cls((10.0**decimals, 2.0 ** math.floor(math.log2(most / min(largest, 10.0**-decimals)))))

    def whole(self, part: int, stored: Array) -> Array:
        """int64: the stored values in one of the units."""
        if self.per_unit == (100,) and stored.dtype.kind == "i":
            return stored.astype(np.int64)
        values = stored / 100 if stored.dtype.kind == "i" else stored
        if part:
            values = values - np.rint(values * self.per_unit[0]) / self.per_unit[0]
        return np.rint(values * self.per_unit[part]).astype(np.int64)
