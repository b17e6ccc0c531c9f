"""Delimited text with fixed columns, as a table of strings."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.batches import list_lengths
from spark_fim.errors import InputError
from spark_fim.io.cells import Rows, skip_top, split_cells, strip, trimmed, without_blanks
from spark_fim.io.lines import TextFiles
from spark_fim.io.options import ReadOptions
from spark_fim.io.sniffing.headers import find_header, starts_with_header, table_start
from spark_fim.io.sniffing.rows import NUMBER, Row, column, filled, has_digit, split_rows
from spark_fim.runners.table import Table
from spark_fim.runners.task import leave_out

_NO_VALUE = ("NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", "\\N")

Reader = Callable[[pa.Array, str], pa.Array]


@dataclass(frozen=True)
class TextTable:
    files: TextFiles
    sep: str
    columns: list[str]
    header: Row | None
    title_rows: int
    sample: list[Row]

    @classmethod
    def open(cls, files: TextFiles, sep: str, options: ReadOptions) -> TextTable:
        rows = [row for row in split_rows(files.heads[0], sep) if row]
        if not rows:
            raise InputError(f"{files.path} is empty, so it has no columns.")
        names = options.column_names
        has_header = starts_with_header(rows, options)
        start = find_header(rows, names) if names and has_header else None
        start = table_start(rows, has_header=has_header) if start is None else start
        header, sample = (rows[start], rows[start + 1 :]) if has_header else (None, rows[start:])
        width = len(header) if header else max(map(len, sample))
        columns = [(header[at] if header else "") or f"_c{at}" for at in range(width)]
        return cls(files, sep, columns, header, start, sample)

    def column(self, at: int) -> list[str]:
        return column(self.sample, at)

    def _holds_codes(self, at: int) -> bool:
        """Among order numbers, NA means that one is missing. Among countries it is Namibia."""
        return all(has_digit(cell) or cell in _NO_VALUE for cell in self.column(at))

    def _is_compared_to_a_number(self, at: int, condition: str) -> bool:
        """Spark would cast the text "4.5" to an integer in `stars > 4`, so such a column is read as doubles."""
        name, number = rf"(?<!\w)`?{re.escape(self.columns[at])}`?(?!\w)", r"[-+]?\.?\d"
        comparison = rf"{name}\s*([<>=!]+|(not\s+)?(between|in\s*\())\s*{number}|{number}\s*[<>=!]+\s*{name}"
        fits = [NUMBER.fullmatch(cell) and not re.search(r"^-?\d{16}", cell) for cell in self.column(at)]
        return bool(re.search(comparison, condition, re.IGNORECASE)) and all(fits)

    def _reader(self, at: int, options: ReadOptions) -> Reader:
        if self.columns[at] in options.basket_col:
            return _keys if self._holds_codes(at) else _as_typed
        is_item = self.columns[at] in options.named_columns or (options.layout == "basket" and not options.items_col)
        return _numbers if not is_item and self._is_compared_to_a_number(at, options.where or "") else _as_typed

    def to_table(self, options: ReadOptions) -> Table:
        """Only the columns that the options use."""
        named = {self.columns.index(str(name)) for name in options.named_columns}
        tested = {at for at, name in enumerate(self.columns) if name.casefold() in (options.where or "").casefold()}
        uses_all = options.item_col is None and options.items_col is None
        kept = range(len(self.columns)) if uses_all else sorted(named | tested)
        names, readers = {at: self.columns[at] for at in kept}, {at: self._reader(at, options) for at in kept}
        if repeated := [name for name, n in Counter(names.values()).items() if n > 1]:
            raise InputError(f"Two columns are called {repeated[0]!r}. Rename one.")

        lines = self.files.lines(quoted=self.sep != " ", mark_files=bool(self.header or self.title_rows))
        rows = lines.then(split_cells, self.sep)
        rows = rows.then(_below_header, self.header) if self.header else rows.then(skip_top, self.title_rows, True)
        needed = max(named) + 1 if options.layout == "long" else 2 * (options.layout == "onehot")
        schema = pa.schema([(names[at], pa.float64() if readers[at] is _numbers else pa.string()) for at in kept])
        return self.files.table(rows.then(_to_columns, names, readers, needed, len(self.columns)), schema)


def _folded(row: Row) -> list[str]:
    cells = [strip(cell).casefold() for cell in row]
    return cells[: filled(cells)]


def _below_header(header: Row, stream: Iterator[Rows]) -> Iterator[Rows]:
    """Drop each file's title and header, and the header wherever it is repeated in files joined end to end."""
    expected = _folded(header)
    telling = len(expected) - 1
    for cells, starts_file in stream:
        if starts_file and len(cells):
            top = [_folded(row) for row in cells[:12].to_pylist()]
            if expected not in top:
                raise InputError(
                    f"The files have different headers: one begins {', '.join(top[0])[:200]!r}, and another "
                    f"{', '.join(expected)[:200]!r}. Read them separately, or make the columns agree."
                )
            cells = cells[top.index(expected) + 1 :]
        alike = pc.equal(pc.utf8_lower(_cells_at(cells, telling)), header[telling].lower()).fill_null(False)
        if repeats := [row for row in np.flatnonzero(alike).tolist() if _folded(cells[row].as_py()) == expected]:
            cells = cells.take(np.delete(np.arange(len(cells)), repeats))
        yield Rows(cells, starts_file)


def _cells_at(rows: pa.Array, at: int) -> pa.Array:
    offsets = np.asarray(rows.offsets)
    return trimmed(rows.values.take(pa.array(offsets[:-1] + at, mask=np.diff(offsets) <= at)))


def _to_columns(
    names: dict[int, str], readers: dict[int, Reader], needed: int, width: int, stream: Iterator[Rows]
) -> Iterator[pa.RecordBatch]:
    for cells, _ in stream:
        lengths = list_lengths(cells)
        if (lengths > width).any():
            wide = cells.filter(lengths > width)
            extra = pc.list_value_length(without_blanks(pc.list_slice(wide, width)))
            if pc.max(extra).as_py():
                row = wide[int(np.argmax(extra))].as_py()
                raise InputError(
                    f"The row {row!r:.200} has {len(row)} cells, but the table has {width} columns. Put quotes "
                    "around cells that hold the separator."
                )
        if (lengths < needed).any():
            leave_out("rows too short to hold the named columns", (lengths < needed).sum())
            cells = cells.filter(lengths >= needed)
        if len(cells):
            columns = [readers[at](_cells_at(cells, at), name) for at, name in names.items()]
            yield pa.RecordBatch.from_arrays(columns, list(names.values()))


def _as_typed(cells: pa.Array, _name: str) -> pa.Array:
    return cells


def _keys(cells: pa.Array, _name: str) -> pa.Array:
    return pc.if_else(pc.is_in(cells, pa.array(_NO_VALUE)), None, cells)


def _numbers(cells: pa.Array, name: str) -> pa.Array:
    try:
        return cells.cast(pa.float64())
    except pa.ArrowInvalid as error:
        advice = f"To skip such cells, use try_cast({name} AS DOUBLE)."
        raise InputError(f"`where` compares {name!r} to a number. {error}. {advice}") from None
