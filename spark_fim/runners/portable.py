"""Arrays as plain bytes, so that any versions of NumPy and PyArrow can pass them to one another.

NumPy 2 pickles an array under module names that NumPy 1 lacks, and Arrow pickles a slice with all of its parent.
"""

from __future__ import annotations

from collections.abc import Callable
from pickle import PickleBuffer
from typing import Any

import numpy as np
import pyarrow as pa

Recipe = tuple[Callable[..., Any], tuple[Any, ...]]
"""A function of this module, and the plain values from which it builds an object again."""


def recipe_for(value: Any) -> Recipe | None:
    if type(value) is np.ndarray:
        if value.dtype.hasobject:
            return object_array, (value.shape, value.ravel().tolist())
        flat = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
        return array, (np.lib.format.dtype_to_descr(value.dtype), value.shape, PickleBuffer(flat.data))
    if isinstance(value, np.generic):
        return number, (np.asarray(value),)
    if isinstance(value, pa.Array):
        return arrow_array, (pa.record_batch([value], ["values"]),)
    if isinstance(value, pa.ChunkedArray):
        return arrow_array, (pa.table([value], ["values"]),)
    if isinstance(value, pa.RecordBatch | pa.Table):
        with pa.ipc.new_stream(sink := pa.BufferOutputStream(), value.schema) as writer:
            writer.write(value)
        return arrow_batch if isinstance(value, pa.RecordBatch) else arrow_table, (PickleBuffer(sink.getvalue()),)
    return None


def array(dtype: Any, shape: tuple[int, ...], data: bytes) -> np.ndarray:
    return np.frombuffer(data, np.lib.format.descr_to_dtype(dtype)).reshape(shape)


def object_array(shape: tuple[int, ...], values: list[Any]) -> np.ndarray:
    return np.fromiter(values, object, len(values)).reshape(shape)


def number(alone: np.ndarray) -> Any:
    return alone[()]


def arrow_array(columns: pa.RecordBatch | pa.Table) -> pa.Array | pa.ChunkedArray:
    return columns.column(0)


def arrow_batch(data: bytes) -> pa.RecordBatch:
    return pa.ipc.open_stream(pa.py_buffer(data)).read_next_batch()


def arrow_table(data: bytes) -> pa.Table:
    return pa.ipc.open_stream(pa.py_buffer(data)).read_all()


BUILDERS = (array, object_array, number, arrow_array, arrow_batch, arrow_table)
