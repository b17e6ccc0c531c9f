"""What runs inside a Python task: a stage's steps, and the pickling of objects into binary cells and back."""

from __future__ import annotations

import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from spark_fim.engine.keys import plain_lists
from spark_fim.engine.report import describe_left_out
from spark_fim.engine.run import logger
from spark_fim.engine.worker import acknowledge_input, make_next_task_cheap
from spark_fim.errors import FimError

Step = Callable[[Iterator[Any]], Iterable[Any]]


def write_batches(steps: Sequence[Step], batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for each in _run(steps, batches):
        if isinstance(each, pa.RecordBatch):
            yield pa.RecordBatch.from_arrays([plain_lists(column) for column in each.columns], each.schema.names)
        elif isinstance(each, Counter):  # A reader's losses. Outside `mine`, only the task's log can show them.
            logger.warning(" ".join(describe_left_out(each)))


# A deliberate error travels as data, and is raised by whoever reads it. Raised in the task, it would be
# retried in vain and reach the user wrapped in a JVM stack trace.
def write_rows(
    steps: Sequence[Step], columns: Sequence[str], batches: Iterator[pa.RecordBatch], token: str = ""
) -> Iterator[pa.RecordBatch]:
    try:
        for row in _run(steps, batches):
            yield pa.RecordBatch.from_arrays([_cell(value) for value in row], list(columns))
    except FimError as error:
        yield pa.RecordBatch.from_arrays([_cell(error)] * len(columns), list(columns))


def write_keyed(steps: Sequence[Step], keys: list[int], batches: Iterator[pa.RecordBatch]) -> Iterator[Any]:
    def row(key: int, value: Any) -> pa.RecordBatch:
        return pa.RecordBatch.from_arrays([pa.array([key], pa.int32()), _cell(value)], ["key", "payload"])

    try:
        for task, value in _run(steps, batches):
            yield row(keys[task], value)
    except FimError as error:
        yield from (row(key, error) for key in keys)


def read_rows(column: str, batches: Iterator[pa.RecordBatch]) -> Iterator[Any]:
    for batch in batches:
        for cell in batch.column(column).drop_null():
            yield load(cell.as_buffer())


def load(blob: Any) -> Any:
    value = pickle.loads(blob)
    if isinstance(value, FimError):
        raise value
    return value


def _cell(value: Any) -> pa.Array:
    if value is None:
        return pa.nulls(1, pa.binary())
    blob = pickle.dumps(value, protocol=5)
    offsets = pa.py_buffer(np.array([0, len(blob)], np.int32))
    return pa.Array.from_buffers(pa.binary(), 1, [None, offsets, pa.py_buffer(blob)])


def _run(steps: Sequence[Step], batches: Iterator[pa.RecordBatch]) -> Iterator[Any]:
    acknowledge_input()
    objects: Iterator[Any] = batches
    for step in steps:
        objects = iter(step(objects))
    yield from objects
    make_next_task_cheap()
