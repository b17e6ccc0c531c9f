"""The steps that take rows of cells to a text table's columns, in each task."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.batches import list_lengths, with_values
from spark_fim.errors import InputError
from spark_fim.io import wide
from spark_fim.io.cells import Rows, cells_at, only, strip, trimmed, without_blanks
from spark_fim.io.delimited import folder_cells
from spark_fim.io.sniffing.rows import MAX_TITLE_ROWS, Row, filled
from spark_fim.io.values import in_ascii_width, is_flag, number, without
from spark_fim.kernels.jit import Array
from spark_fim.kernels.sets import offsets_of
from spark_fim.runners.task import leave_out

TOTAL = r"^(grand |sub-?)?(totals?|sum|summe|gesamt)\b"


def _folded(row: Row) -> list[str]:
    cells = [strip(cell).casefold() for cell in row]
    return cells[: filled(cells)]


def _without_rows(rows: Rows, dropped: Sequence[int]) -> Rows:
    cells = rows.cells
    return rows._replace(cells=cells.take(np.delete(np.arange(len(cells)), dropped))) if dropped else rows


def below_header(header: Row, units: int, stream: Iterator[Rows]) -> Iterator[Rows]:
    expected = _folded(header)
    for rows in stream:
        if rows.starts_file and len(rows.cells):
            top = [_folded(row) for row in rows.cells[: MAX_TITLE_ROWS + 2].to_pylist()]
            if expected not in top:
                raise InputError(
                    f"The files have different headers: one begins {', '.join(top[0])[:200]!r}, and another "
                    f"{', '.join(expected)[:200]!r}. Read them separately, or make the columns agree."
                )
            rows = rows._replace(cells=rows.cells[top.index(expected) + 1 + units :])
        yield without_repeats(header, units, rows)


def without_repeats(header: Row, units: int, rows: Rows) -> Rows:
    """Files that were joined end to end repeat their header."""
    telling = len(expected := _folded(header)) - 1
    alike = pc.equal(pc.utf8_lower(cells_at(rows.cells, telling)), header[telling].lower()).fill_null(False)
    repeats = [row for row in np.flatnonzero(alike).tolist() if _folded(rows.cells[row].as_py()) == expected]
    return _without_rows(rows, [at for row in repeats for at in range(row, min(row + 1 + units, len(rows.cells)))])


def below_title(count: int, rows: Rows) -> Rows:
    """A row of several cells is data: this file has a shorter title."""
    top = rows.cells[: count * rows.starts_file].to_pylist()
    title = next((at for at, row in enumerate(top) if sum(map(bool, map(strip, row))) > 1), len(top))
    return rows._replace(cells=rows.cells[title:])


def is_total(row: Row, among_codes: bool) -> bool:
    """Whether it begins with "Total", where that cannot be a customer or an item."""
    if len(row) < 2 or not re.match(TOTAL, row[0].lower()):
        return False
    rest = [cell for cell in row[1:] if cell]
    are_sums = len(row) > 2 and all(number(cell) is not None for cell in rest) and not all(map(is_flag, rest))
    return among_codes or (are_sums and re.fullmatch(f"{TOTAL}:?", row[0].lower()) is not None)


def without_totals(among_codes: bool, rows: Rows) -> Rows:
    firsts = cells_at(rows.cells, 0)
    if among_codes and pc.all(pc.ascii_is_decimal(firsts)).as_py():
        return rows
    alike = np.flatnonzero(pc.match_substring_regex(firsts, TOTAL, ignore_case=True).fill_null(False)).tolist()
    totals = [at for at in alike if is_total([*map(strip, rows.cells[at].as_py())], among_codes)]
    leave_out("rows of totals", len(totals))
    return _without_rows(rows, totals)


def of_width(needed: int, width: int, rows: Rows) -> Rows:
    cells, lengths = rows.cells, list_lengths(rows.cells)
    if (lengths > width).any():
        too_wide = cells.filter(pa.array(lengths > width))
        if (extra := list_lengths(without_blanks(pc.list_slice(too_wide, width)))).any():
            row = too_wide[int(np.argmax(extra))].as_py()
            raise InputError(
                f"The row {row!r:.200} has {len(row)} cells, but the table has {width} columns. Put quotes around "
                "cells that hold the separator. If each further cell is an item, give layout='basket' "
                "(--layout basket) and only the key columns."
            )
    leave_out("rows too short to hold the named columns", int((lengths < needed).sum()))
    return rows._replace(cells=cells.filter(pa.array(lengths >= needed))) if (lengths < needed).any() else rows


def to_columns(
    places: list[int],
    keys: dict[int, Collection[str]],
    folders: list[str],
    spread: Callable[[pa.Array], pa.Array] | None,
    names: list[str],
    stream: Iterator[Rows],
) -> Iterator[pa.RecordBatch]:
    """`keys` has the words that mean no value, for each column of order numbers or customers."""
    for rows in stream:
        if len(cells := rows.cells):
            columns = [
                without(in_ascii_width(cells_at(cells, at)), keys[at]) if at in keys else cells_at(cells, at)
                for at in places
            ]
            yield pa.RecordBatch.from_arrays(
                [*columns, *folder_cells(folders, rows), *([spread(cells)] if spread else [])], names
            )


def _places(cells: pa.Array) -> Array:
    """Each cell's column."""
    offsets = offsets_of(lengths := list_lengths(cells))
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths)


def other_cells(keys: list[int], missing: Sequence[str] | None, cells: pa.Array) -> pa.Array:
    return without_blanks(only(cells, ~np.isin(_places(cells), keys)), missing)


def flagged_names(names: pa.Array, cells: pa.Array) -> pa.Array:
    """`names` is null for the keys."""
    places = _places(cells)
    is_item = np.append(np.asarray(names.is_valid()), False)[np.minimum(places, len(names))]
    values = trimmed(cells.flatten().filter(pa.array(is_item)))
    if (flags := wide.are_set(values)).null_count:
        at = int(np.argmax(flags.is_null()))
        raise wide.no_flag(names[int(places[is_item][at])].as_py(), values[at].as_py())
    is_item[is_item] = np.asarray(flags)
    return with_values(only(cells, is_item), names.take(places[is_item]))
