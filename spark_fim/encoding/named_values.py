"""Values that users type, such as the items to exclude, as values of a column's own type."""

from __future__ import annotations

import datetime
import decimal
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def as_type(value: Any, data_type: pa.DataType) -> pa.Array | None:
    """An array of the one value, or None if no value of that type equals it."""
    with suppress(pa.ArrowException, ArithmeticError, ValueError):
        return _convert(value, data_type)
    return None


def _convert(value: Any, data_type: pa.DataType) -> pa.Array | None:
    if isinstance(value, np.generic) and not isinstance(value, np.datetime64):
        value = value.item()
    if pa.types.is_decimal(data_type) and isinstance(value, Real | str):
        return pa.array([decimal.Decimal(str(value))], data_type)
    typed = pa.array(np.array([value]) if isinstance(value, np.datetime64) else [value])
    if pa.types.is_timestamp(data_type) and data_type.tz:
        return _in_zone(typed, data_type)
    if pa.types.is_boolean(data_type) and isinstance(value, Real) and value not in (0, 1):
        return None
    if pa.types.is_date(data_type) and isinstance(value, datetime.datetime) and value.time() != datetime.time():
        return None
    return typed.cast(data_type)


def _in_zone(typed: pa.Array, data_type: pa.DataType) -> pa.Array:
    """A time with no zone is one on the column's own clock, which on Spark is the session's."""
    if not getattr(typed.type, "tz", None):
        with suppress(pa.ArrowInvalid):  # Text that names its offset.
            typed = typed.cast(pa.timestamp("us"))
        if pa.types.is_timestamp(typed.type):
            typed = pc.assume_timezone(typed, data_type.tz, ambiguous="earliest")
    return typed.cast(data_type)
