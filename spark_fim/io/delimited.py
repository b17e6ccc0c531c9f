"""Delimited text as a table of strings, or directly as one basket a line."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql.types import ArrayType, DoubleType, StringType, StructField, StructType

from spark_fim.errors import InputError
from spark_fim.io import sniffing
from spark_fim.io.cells import Rows, holds, split_cells, strip, trimmed
from spark_fim.io.lines import Lines, TextFiles
from spark_fim.io.options import ReadOptions, option
from spark_fim.io.sniffing import Row
from spark_fim.kernels.baskets import offsets_of

_NUMBER = re.compile(r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_NO_VALUE = ("NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", "\\N")
_BASKETS = StructType([StructField("items", ArrayType(StringType()))])

Reader = Callable[[pa.Array, str], pa.Array]


def read_spmf(files: TextFiles) -> DataFrame:
    names: dict[str, str] = {}
    for line in files.matching("@ITEM="):
        code, _, name = map(strip, line.removeprefix("@ITEM=").partition("="))
        if names.setdefault(code, name) != name:
            raise InputError(f"Item {code} has two @ITEM names, {names[code]!r} and {name!r}. Keep one.")
    baskets = files.stage().then(_without_comments).then(split_cells, " ").then(_as_baskets, False)
    return baskets.then(
        _rename, pa.array(list(names), pa.string()), pa.array(list(names.values()), pa.string())
    ).to_frame(_BASKETS)


def _without_comments(stream: Iterator[Lines]) -> Iterator[Lines]:
    for text, starts_file in stream:
        yield Lines(text.filter(pc.invert(pc.match_substring_regex(text, "^[#%@]"))), starts_file)


def _rename(codes: pa.Array, names: pa.Array, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for (lists,) in (batch.columns for batch in batches):
        named = pc.coalesce(names.take(pc.index_in(lists.values, value_set=codes)), lists.values)
        yield pa.RecordBatch.from_arrays([pa.ListArray.from_arrays(lists.offsets, named)], ["items"])


def read_basket_lines(files: TextFiles, sep: str, options: ReadOptions) -> DataFrame:
    heads = [sniffing.split_rows(_without_hint(head), sep) for head in files.heads]
    has_hint = len(_without_hint(files.heads[0])) < len(files.heads[0])
    if options.layout is None and sep != " ":
        sniffing.check_rows_are_baskets([*heads[0], *(row for head in heads[1:] for row in head[1:])])
    skipped = sniffing.rows_above_baskets(heads[0], options) + has_hint
    # Item names all but never hold line breaks, so a file that starts with no quotes is not scanned for them.
    has_quotes = any('"' in line for line in files.heads[0])
    lines = files.stage(quoted=has_quotes, mark_files=skipped > 0)
    if options.sep is None and sep == " ":
        lines = lines.then(_check_undelimited, skipped > 0)
    return lines.then(split_cells, sep).then(_skip_top, skipped).then(_as_baskets, sep != " ").to_frame(_BASKETS)


def _without_hint(lines: list[str]) -> list[str]:
    return lines[1:] if lines and sniffing.EXCEL_HINT.fullmatch(lines[0].rstrip(" ")) else lines


def _check_undelimited(has_title: bool, stream: Iterator[Lines]) -> Iterator[Lines]:
    """Only the first lines were seen when spaces were taken for the separator."""
    for lines in stream:
        if holds(lines.text[10 * (has_title and lines.starts_file) :], ",;|"):
            raise InputError(
                f"The text begins space-separated, but later has commas, semicolons or bars. Give {option('sep')}."
            )
        yield lines


def _skip_top(count: int, stream: Iterator[Rows]) -> Iterator[Rows]:
    left = 0
    for cells, starts_file in stream:
        left = count if starts_file else left
        yield Rows(cells[left:], starts_file)
        left = max(left - len(cells), 0)


def _as_baskets(trim: bool, stream: Iterator[Rows]) -> Iterator[pa.RecordBatch]:
    for cells, _ in stream:
        if len(cells):
            yield pa.RecordBatch.from_arrays([without_blanks(cells, trim=trim)], ["items"])


def without_blanks(lists: pa.Array, *, trim: bool = True) -> pa.Array:
    """Lists of trimmed cells, with the empty ones gone."""
    values = lists.flatten()
    if not trim and pc.min(pc.binary_length(values)).as_py():
        return lists
    values = trimmed(values)
    offsets = offsets_of(np.asarray(pc.list_value_length(lists).fill_null(0)))
    if values.null_count:
        offsets, values = offsets_of(np.asarray(values.is_valid()))[offsets], values.drop_null()
    return pa.ListArray.from_arrays(offsets.astype(np.int32), values)


@dataclass(frozen=True)
class TextTable:
    """Delimited text with fixed columns."""

    files: TextFiles
    sep: str
    columns: list[str]
    header: Row | None
    title_rows: int
    sample: list[Row]

    @classmethod
    def open(cls, files: TextFiles, sep: str, options: ReadOptions) -> TextTable:
        rows = [row for row in sniffing.split_rows(files.heads[0], sep) if row]
        if not rows:
            raise InputError(f"{files.path} is empty, so it has no columns.")
        names = options.column_names
        has_header = options.header if options.header is not None else _has_header(rows, options, names)
        start = sniffing.find_header(rows, names) if names and has_header else None
        start = sniffing.table_start(rows, has_header=has_header) if start is None else start
        header, sample = (rows[start], rows[start + 1 :]) if has_header else (None, rows[start:])
        width = len(header) if header else max(map(len, sample))
        columns = [(header[at] if header else "") or f"_c{at}" for at in range(width)]
        return cls(files, sep, columns, header, start, sample)

    def column(self, at: int) -> list[str]:
        return [row[at] for row in self.sample if at < len(row) and row[at]]

    def _holds_codes(self, at: int) -> bool:
        """Among order numbers, NA means that one is missing. Among countries it is Namibia."""
        return all(re.search(r"\d", cell) or cell in _NO_VALUE for cell in self.column(at))

    def to_frame(self, options: ReadOptions) -> DataFrame:
        """Only the columns that the options use. Those that only `where` uses are numbers if they look it."""
        named = {self.columns.index(str(name)) for name in options.named_columns}
        condition = (options.where or "").casefold()
        tested = {at for at, name in enumerate(self.columns) if name.casefold() in condition} - named
        numeric = {at for at in tested if self.column(at) and all(map(_NUMBER.fullmatch, self.column(at)))}
        uses_all = options.item_col is None and options.items_col is None
        kept = list(range(len(self.columns))) if uses_all else sorted(named | tested)
        numeric -= set(kept) if options.layout == "basket" and uses_all else set()
        names = [self.columns[at] for at in kept]
        if repeated := [name for name, n in Counter(names).items() if n > 1]:
            raise InputError(f"Two columns are called {repeated[0]!r}. Rename one.")
        rows = self.files.stage(quoted=self.sep != " ", mark_files=bool(self.header or self.title_rows)).then(
            split_cells, self.sep
        )
        rows = rows.then(_below_header, self.header) if self.header else rows.then(_skip_top, self.title_rows)
        needed = max(named) + 1 if options.layout == "long" else 2 * (options.layout == "onehot")
        coded_keys = {at for at in map(self.columns.index, options.basket_col) if self._holds_codes(at)}
        readers = {at: _numbers if at in numeric else _keys if at in coded_keys else _as_typed for at in kept}
        stage = rows.then(_to_columns, dict(zip(kept, names, strict=True)), readers, needed, len(self.columns))
        types = [DoubleType() if at in numeric else StringType() for at in kept]
        return stage.to_frame(StructType([StructField(*each) for each in zip(names, types, strict=True)]))


def _has_header(rows: list[Row], options: ReadOptions, names: list[str]) -> bool:
    """Names imply a header. With positions alone, the first row must show which it is."""
    if names or options.layout == "onehot":
        return True
    first, *body = rows[sniffing.table_start(rows, has_header=True) :]
    for at, cell in enumerate(first):
        below = [row[at] for row in body if at < len(row) and row[at]]
        if cell and below and (cell in below or _NUMBER.fullmatch(cell)):
            return False
    for at, cell in enumerate(first):
        below = [row[at] for row in body if at < len(row) and row[at]]
        if cell and below and all(re.search(r"\d", each) for each in below):
            return not re.search(r"\d", cell)
    raise InputError(
        f"The first row ({', '.join(first)[:200]}) may or may not be a header. Give --header (header=True) or "
        "--no-header (header=False)."
    )


def _folded(row: Row) -> list[str]:
    cells = [strip(cell).casefold() for cell in row]
    return cells[: sniffing.filled(cells)]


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
) -> Iterator[Any]:
    for cells, _ in stream:
        lengths = np.diff(np.asarray(cells.offsets))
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
            yield Counter({"rows too short to hold the named columns": int((lengths < needed).sum())})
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
        raise InputError(f"Column {name!r} begins with numbers, which `where` needs throughout. {error}") from None
