"""A table on either runner: a schema, and a plan for reading its columns as Arrow batches."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_fim.encoding.batches import conformed, join_batches, select
from spark_fim.encoding.sizes import within_bytes
from spark_fim.runners.protocol import Frame, Runner
from spark_fim.runners.stream import Stream

_BYTES_PER_SLICE, _MOST_BYTES_PER_SLICE = 1 << 24, 1 << 26
_BYTES_PER_TASK = 1 << 20  # Less is not worth another task.


@dataclass(frozen=True)
class Table:
    """Batches have the schema's names. Their columns may come dictionary-encoded, or with 64-bit offsets."""

    runner: Runner
    schema: pa.Schema
    read: Callable[[list[int]], Stream[pa.RecordBatch]]  # The columns at these positions.
    rows: int | None = None
    size: Callable[[], int | None] = lambda: None  # Roughly, in stored bytes.
    inputs: Callable[[], list[str]] = list  # The files behind it.
    may_refuse: bool = False  # Whether reading it can find bad input.
    reading: Mapping[str, Any] = field(default_factory=dict)  # What a reader took it to be, for the report.
    frame: Frame = None  # The runner's own table, if it came as one.

    @classmethod
    def of_stream(cls, stream: Stream[pa.RecordBatch], schema: pa.Schema, **known: Any) -> Table:
        return cls(stream.runner, schema, partial(_pick_columns, stream, len(schema)), **known)

    @classmethod
    def of_arrow(cls, runner: Runner, data: pa.Table, schema: pa.Schema | None = None) -> Table:
        """The tasks cast the data to `schema`."""
        schema = data.schema if schema is None else schema
        read = _InMemory(runner, data, schema)
        return cls(runner, schema, read, len(data), lambda: data.get_total_buffer_size() // 4)

    @property
    def columns(self) -> list[str]:
        return self.schema.names

    def batches(self, columns: Sequence[str] | None = None) -> Stream[pa.RecordBatch]:
        names = self.columns
        return self.read(list(range(len(names))) if columns is None else [names.index(name) for name in columns])

    def select(self, columns: Sequence[str], names: Sequence[str] | None = None) -> Table:
        """These columns, under new names if any are given."""
        return self.select_at([self.columns.index(name) for name in columns], names or columns)

    def select_at(self, positions: Sequence[int], names: Sequence[str]) -> Table:
        def read(wanted: list[int]) -> Stream[pa.RecordBatch]:
            own = [positions[at] for at in wanted]
            distinct = list(dict.fromkeys(own))
            return self.read(distinct).map(select, [*map(distinct.index, own)], [names[at] for at in wanted])

        fields = [self.schema[at].with_name(name) for at, name in zip(positions, names, strict=True)]
        return replace(self, schema=pa.schema(fields), read=read, frame=None)

    def derive(self, stream: Stream[pa.RecordBatch], schema: pa.Schema, *, may_refuse: bool = False) -> Table:
        """Another table made from this one."""
        known = {"size": self.size, "inputs": self.inputs, "reading": self.reading}
        return Table.of_stream(stream, schema, **known, may_refuse=self.may_refuse or may_refuse)

    def map(self, schema: pa.Schema, change: Callable[..., Any], *arguments: Any, may_refuse: bool = False) -> Table:
        """The table whose columns `change(*arguments, batch)` makes, row for row."""
        stream = self.batches().map(_changed, partial(change, *arguments), schema.names)
        return replace(self.derive(stream, schema, may_refuse=may_refuse), rows=self.rows)

    def count(self) -> int:
        if self.rows is not None:
            return self.rows
        return self.frame.count() if self.frame is not None else sum(self.read([0]).map(len).collect())

    def collect(self) -> pa.Table:
        return join_batches(self.schema, self.batches().collect())

    def head(self, rows: int) -> pa.Table:
        if isinstance(self.read, _InMemory):
            return join_batches(self.schema, self.read.data.slice(0, rows).to_batches())
        if self.frame is not None:
            return self.runner.table_in(self.frame.limit(rows)).collect()
        return join_batches(self.schema, _first_rows(rows, self.batches().then(_first_rows, rows).iterate()))


@dataclass(frozen=True, eq=False)
class _InMemory:
    """Reads a table that the driver holds."""

    runner: Runner
    data: pa.Table
    schema: pa.Schema

    def __call__(self, positions: list[int]) -> Stream[pa.RecordBatch]:
        chosen, own = self.data.select(positions), pa.schema([self.schema[at] for at in positions])
        size = chosen.get_total_buffer_size()
        tasks = max(min(self.runner.slots(), size // _BYTES_PER_TASK), 1)
        slices = tasks * math.ceil(size / tasks / _BYTES_PER_SLICE)
        even = chosen.to_batches(max(math.ceil(len(chosen) / max(slices, 1)), 1))
        batches = [part for batch in even for part in within_bytes(batch, _MOST_BYTES_PER_SLICE)]
        if self.runner.shares_memory:
            return self.runner.deal(batches, tasks).map(conformed, own)
        return self.runner.deal([conformed(own, batch) for batch in batches], tasks)  # Bad values are refused at once.


def _pick_columns(stream: Stream[pa.RecordBatch], width: int, positions: list[int]) -> Stream[pa.RecordBatch]:
    return stream if positions == list(range(width)) else stream.map(select, positions, None)


def _changed(change: Callable[..., Any], names: list[str], batch: pa.RecordBatch) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays(change(batch), names)


def _first_rows(rows: int, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    while rows and (batch := next(batches, None)) is not None:
        yield batch.take(np.arange(taken := min(rows, batch.num_rows)))
        rows -= taken
