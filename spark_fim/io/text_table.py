"""Delimited text with columns, as a grid of strings."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.batches import list_array, list_lengths
from spark_fim.encoding.columns import find_column
from spark_fim.errors import InputError
from spark_fim.io import wide
from spark_fim.io.basket_lines import ITEMS
from spark_fim.io.cells import Rows, cells_at, strip, trimmed, without_blanks
from spark_fim.io.conditions import columns_in, filter_text
from spark_fim.io.delimited import Delimited, folder_cells
from spark_fim.io.options import ReadOptions
from spark_fim.io.questions import AmbiguousInputError, Reading
from spark_fim.io.sniffing import headers
from spark_fim.io.sniffing.rows import MAX_TITLE_ROWS, Row, column, filled
from spark_fim.io.values import NO_VALUE, has_digit, is_flag, number, without
from spark_fim.kernels.jit import Array
from spark_fim.kernels.sets import offsets_of
from spark_fim.runners.table import Table
from spark_fim.runners.task import leave_out

_SPREAD = "spark_fim_items"
_TOTAL = r"^(grand |sub-?)?(totals?|sum|summe|gesamt)\b"


@dataclass(frozen=True)
class TextGrid:
    source: Delimited
    header: Row | None
    above: int  # Rows of title, or with a header, of units below it.
    body: list[Row]

    @classmethod
    def open(cls, source: Delimited, options: ReadOptions) -> TextGrid:
        if not (rows := source.rows):
            raise InputError(f"{source.text.files.path} is empty, so it has no columns.")
        start = headers.find_header(rows, source.names) if source.names else None
        if start is None:
            start = headers.header_position(rows) if options.skip_rows is None else 0
        has_header = options.header
        if has_header is None:
            is_named = bool(source.names) or options.units_row is not None
            has_header = is_named or headers.is_header(rows[start], rows[start + 1 :])
        if has_header is None:
            raise headers.header_question(rows[start])
        if not has_header:
            options.refuse(["units_row"], "text with no header")
            title = headers.title_above_data(rows) if options.skip_rows is None else 0
            return cls(source, None, title, rows[title:])
        header, *body = rows[start:]
        if options.units_row is None and body and headers.may_be_units(body[0], body[1:]):
            readings = [Reading("it gives units", {"units_row": True}), Reading("it is data", {"units_row": False})]
            raise AmbiguousInputError(
                f"The row under the header ({', '.join(body[0])[:200]}) may give units.", readings
            )
        units = int(bool(options.units_row))
        return cls(source, header, units, [row for row in body[units:] if row != header and not _is_total(row, False)])

    @cached_property
    def in_file(self) -> list[str]:
        width = len(self.header) if self.header else max(map(len, self.body))
        return [(self.header[at] if self.header else "") or f"_c{at}" for at in range(width)]

    @cached_property
    def folders(self) -> list[str]:
        return [name for name in self.source.folders if name not in self.in_file]

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema([(name, pa.string()) for name in (*self.in_file, *self.folders)])

    @property
    def own_keys(self) -> list[str]:
        unnamed = [f"_c{at}" for at, cell in enumerate(self.header or ()) if not cell and column(self.body, at)]
        return [*unnamed, *(name for name in self.in_file if name == "Unnamed: 0"), *self.source.folders]

    @property
    def has_names(self) -> bool:
        return self.header is not None

    def sample(self, at: int) -> list[str]:
        return [row[at] if at < min(len(row), len(self.in_file)) else "" for row in self.body]

    def rows(self, names: Sequence[str], options: ReadOptions) -> Table:
        places = [self.in_file.index(name) for name in names if name in self.in_file]
        is_narrow = options.item_col is not None or options.items_col is not None
        return self._table(names, options, max(places) + 1 if is_narrow else min(len(self.in_file), 2), None)

    def cells(self, keys: Sequence[str], options: ReadOptions) -> Table:
        places = [self.in_file.index(name) for name in keys if name in self.in_file]
        table = self._table(keys, options, 0, partial(_other_cells, places, options.missing))
        return table.select([*keys, _SPREAD], [*keys, "items"])

    def flags(self, keys: Sequence[str], options: ReadOptions) -> Table:
        _check_distinct(self.in_file)
        names = pa.array([None if name in keys else name for name in self.in_file], pa.string())
        table = self._table(keys, options, min(len(names), 2), partial(_flagged_names, names))
        return table.select([*keys, _SPREAD], [*keys, "items"])

    def _holds_codes(self, at: int) -> bool:
        """Among order numbers, NA means that one is missing. Among countries it is Namibia."""
        cells = [cell for cell in column(self.body, at) if cell not in NO_VALUE and not re.match(_TOTAL, cell.lower())]
        return bool(cells) and all(map(has_digit, cells))

    def _table(
        self, names: Sequence[str], options: ReadOptions, needed: int, spread: Callable[[pa.Array], pa.Array] | None
    ) -> Table:
        """With `needed` 0, rows may have any width."""
        wanted = {*names, *columns_in(options.where or "", self.in_file)}
        kept = {at: name for at, name in enumerate(self.in_file) if name in wanted}
        _check_distinct(list(kept.values()))
        keys = {find_column(self.schema.names, key, "basket_col") for key in options.basket_col or ()}
        codes = [at for at, name in kept.items() if name in keys and self._holds_codes(at)]
        rows = self.source.stream(
            quoted=self.source.sep != " " or self.source.dialect.has_bare_lists, marks_starts=True
        )
        rows = rows.then(_below_header, self.header, self.above) if self.header else rows.map(_below_title, self.above)
        if self.in_file[0] not in (options.item_col, options.items_col) and (self.header or 0 in kept):
            rows = rows.map(_without_totals, self._holds_codes(0))
        rows = rows.map(_of_width, needed, len(self.in_file)) if needed else rows
        fields = [pa.field(name, pa.string()) for name in (*kept.values(), *self.folders)]
        schema = pa.schema(fields + [ITEMS.with_name(_SPREAD)] * (spread is not None))
        batches = rows.then(_to_columns, list(kept), codes, self.folders, spread, schema.names)
        table = self.source.text.table(batches, schema)
        if not options.where:
            return table
        numeric = [name for at, name in kept.items() if any(number(cell) is not None for cell in self.sample(at))]
        return filter_text(table, options.where, self.schema.names, [*numeric, *self.folders])


def _check_distinct(names: list[str]) -> None:
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"Two columns are called {repeated[0]!r}. Rename one.")


def _folded(row: Row) -> list[str]:
    cells = [strip(cell).casefold() for cell in row]
    return cells[: filled(cells)]


def _without_rows(rows: Rows, dropped: Sequence[int]) -> Rows:
    cells = rows.cells
    return rows._replace(cells=cells.take(np.delete(np.arange(len(cells)), dropped))) if dropped else rows


def _below_header(header: Row, units: int, stream: Iterator[Rows]) -> Iterator[Rows]:
    """Drop each file's title and header, and the header wherever it is repeated in files joined end to end."""
    expected = _folded(header)
    telling = len(expected) - 1
    for rows in stream:
        if rows.starts_file and len(rows.cells):
            top = [_folded(row) for row in rows.cells[: MAX_TITLE_ROWS + 2].to_pylist()]
            if expected not in top:
                raise InputError(
                    f"The files have different headers: one begins {', '.join(top[0])[:200]!r}, and another "
                    f"{', '.join(expected)[:200]!r}. Read them separately, or make the columns agree."
                )
            rows = rows._replace(cells=rows.cells[top.index(expected) + 1 + units :])
        alike = pc.equal(pc.utf8_lower(cells_at(rows.cells, telling)), header[telling].lower()).fill_null(False)
        repeats = [row for row in np.flatnonzero(alike).tolist() if _folded(rows.cells[row].as_py()) == expected]
        yield _without_rows(rows, [at for row in repeats for at in range(row, min(row + 1 + units, len(rows.cells)))])


def _below_title(count: int, rows: Rows) -> Rows:
    """A row of several cells is data: this file has a shorter title."""
    top = rows.cells[: count * rows.starts_file].to_pylist()
    title = next((at for at, row in enumerate(top) if sum(map(bool, map(strip, row))) > 1), len(top))
    return rows._replace(cells=rows.cells[title:])


def _is_total(row: Row, among_codes: bool) -> bool:
    """Whether it begins with "Total", where that cannot be a customer or an item."""
    if len(row) < 2 or not re.match(_TOTAL, row[0].lower()):
        return False
    rest = [cell for cell in row[1:] if cell]
    are_sums = len(row) > 2 and all(number(cell) is not None for cell in rest) and not all(map(is_flag, rest))
    return among_codes or (are_sums and re.fullmatch(f"{_TOTAL}:?", row[0].lower()) is not None)


def _without_totals(among_codes: bool, rows: Rows) -> Rows:
    firsts = cells_at(rows.cells, 0)
    if among_codes and pc.all(pc.ascii_is_decimal(firsts)).as_py():
        return rows
    alike = np.flatnonzero(pc.match_substring_regex(firsts, _TOTAL, ignore_case=True).fill_null(False)).tolist()
    totals = [at for at in alike if _is_total([*map(strip, rows.cells[at].as_py())], among_codes)]
    leave_out("rows of totals", len(totals))
    return _without_rows(rows, totals)


def _of_width(needed: int, width: int, rows: Rows) -> Rows:
    cells, lengths = rows.cells, list_lengths(rows.cells)
    if (lengths > width).any():
        too_wide = cells.filter(lengths > width)
        if (extra := list_lengths(without_blanks(pc.list_slice(too_wide, width)))).any():
            row = too_wide[int(np.argmax(extra))].as_py()
            raise InputError(
                f"The row {row!r:.200} has {len(row)} cells, but the table has {width} columns. Put quotes around "
                "cells that hold the separator. If each further cell is an item, give layout='basket' "
                "(--layout basket) and only the key columns."
            )
    leave_out("rows too short to hold the named columns", (lengths < needed).sum())
    return rows._replace(cells=cells.filter(lengths >= needed)) if (lengths < needed).any() else rows


def _to_columns(
    places: list[int],
    codes: list[int],
    folders: list[str],
    spread: Callable[[pa.Array], pa.Array] | None,
    names: list[str],
    stream: Iterator[Rows],
) -> Iterator[pa.RecordBatch]:
    for rows in stream:
        if len(cells := rows.cells):
            columns = [without(cells_at(cells, at), NO_VALUE if at in codes else None) for at in places]
            yield pa.RecordBatch.from_arrays(
                [*columns, *folder_cells(folders, rows), *([spread(cells)] if spread else [])], names
            )


def _places(cells: pa.Array) -> tuple[Array, Array]:
    """The rows' offsets, and each cell's column."""
    offsets = offsets_of(lengths := list_lengths(cells))
    return offsets, np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths)


def _other_cells(keys: list[int], missing: Sequence[str] | None, cells: pa.Array) -> pa.Array:
    offsets, places = _places(cells)
    is_item = ~np.isin(places, keys)
    return without_blanks(list_array(offsets_of(is_item)[offsets], cells.flatten().filter(is_item)), missing)


def _flagged_names(names: pa.Array, cells: pa.Array) -> pa.Array:
    """`names` is null for the keys."""
    offsets, places = _places(cells)
    is_item = np.append(np.asarray(names.is_valid()), False)[np.minimum(places, len(names))]
    values = trimmed(cells.flatten().filter(is_item))
    if (flags := wide.are_set(values)).null_count:
        at = int(np.argmax(flags.is_null()))
        raise wide.no_flag(names[int(places[is_item][at])].as_py(), values[at].as_py())
    is_item[is_item] = np.asarray(flags)
    return list_array(offsets_of(is_item)[offsets], names.take(places[is_item]))
