"""Objects as the cells of a binary column. A large one takes several cells, or waits in a file."""

from __future__ import annotations

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spark_fim.runners import records
from spark_fim.runners.spark.shipping import pickled

PART_BYTES = 1 << 18  # The JVM copies a cell several times, which takes half as long while it fits a cache.


class _InFile(NamedTuple):
    path: str


class Form(NamedTuple):
    """How objects become cells."""

    dumps: Callable[[Any], bytes]
    loads: Callable[[Any], Any]
    in_parts: bool = True  # Only for rows that stay in order, in one task.
    in_lists: bool = False  # An object's parts share one row, as in files, which Spark may divide among tasks.
    folder: str | None = None  # On one machine, large objects wait in files here and the JVM holds their names.
    is_padded: bool = False  # Whether rows of nulls may come between, to keep the batches of Spark's cache small.

    def cells(self, value: Any) -> pa.Array:
        """A cell of exactly `PART_BYTES` goes on in the next."""
        blob = self.dumps(value)
        if self.folder and len(blob) > PART_BYTES:
            with suppress(FileNotFoundError):  # The folder was freed, and Spark is making its rows again.
                with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as file:
                    file.write(blob)
                blob = self.dumps(_InFile(file.name))
        blob = blob if len(blob) % PART_BYTES else blob + b"."
        starts = np.arange(0, len(blob), PART_BYTES if self.in_parts else len(blob))
        offsets = pa.py_buffer(np.append(starts, len(blob)).astype(np.int32))
        return pa.Array.from_buffers(pa.binary(), len(starts), [None, offsets, pa.py_buffer(blob)])

    def column(self, value: Any) -> pa.Array:
        """The rows of one object, or a null."""
        if value is None:
            return pa.nulls(1, pa.list_(pa.binary()) if self.in_lists else pa.binary())
        cells = self.cells(value)
        return pa.ListArray.from_arrays([0, len(cells)], cells) if self.in_lists else cells

    def objects(self, cells: Iterable[Any]) -> Iterator[Any]:
        parts = []
        for cell in cells:
            parts.append(cell)
            if len(cell) != PART_BYTES:
                value, parts = self.loads(b"".join(parts) if len(parts) > 1 else cell), []
                yield self.loads(Path(value.path).read_bytes()) if isinstance(value, _InFile) else value


SENT = Form(pickled, pickle.loads)
STORED = Form(records.dumps, records.loads)
