"""Lines to cells. Arrow splits them, but for loose quotes and cells of several lines, which need the csv module."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from spark_fim.encoding.batches import list_array, list_lengths
from spark_fim.errors import InputError
from spark_fim.io.lines import Lines
from spark_fim.io.values import bytes_of, holds, with_nulls, without
from spark_fim.kernels.jit import Array
from spark_fim.kernels.sets import offsets_of

_END = "end"  # A last line that shows whether the one before it ended inside quotes.
_PADDING = " \t\u00a0\x1a\ufeff"  # With the no-break space, DOS's end of file and a stray byte-order mark.
_MAX_LINES_IN_A_CELL = 1000


class Rows(NamedTuple):
    cells: pa.Array  # list<string>. No row is blank.
    starts_file: bool
    file: str
    is_trimmed: bool = False


def trimmed(cells: pa.Array) -> pa.Array:
    """Cells without the spaces around them, and null where nothing is left."""
    data = bytes_of(cells := cells.cast(pa.string()))
    if any(each.encode()[0] in data for each in _PADDING + "\n"):  # Looking is much faster than trimming.
        cells = pc.utf8_trim(cells, _PADDING + "\n")
    is_empty = pc.equal(pc.binary_length(cells), 0)
    return with_nulls(cells, is_empty) if pc.any(is_empty).as_py() else cells


def without_blanks(lists: pa.Array, missing: Sequence[str] | None = None, *, trim: bool = True) -> pa.Array:
    """Lists of trimmed cells, with the empty and the missing ones gone."""
    values = lists.flatten()
    if not trim and not missing and pc.min(pc.binary_length(values)).as_py():
        return lists
    values = without(trimmed(values), missing)
    lists = list_array(offsets_of(list_lengths(lists)), values)
    return only(lists, np.asarray(values.is_valid())) if values.null_count else lists


def only(lists: pa.Array, is_kept: Array) -> pa.Array:
    """The lists with those of their flattened values that are flagged."""
    return list_array(offsets_of(is_kept)[offsets_of(list_lengths(lists))], lists.flatten().filter(pa.array(is_kept)))


def strip(cell: str) -> str:
    return cell.strip(_PADDING + "\n")


def parse(lines: list[str], sep: str) -> tuple[list[list[str]], list[str]]:
    """The records, and the last lines if they end inside quotes."""
    if sep == " ":
        lines = [line.replace("\t", " ") for line in lines]
    reader = csv.reader((line + "\n" for line in [*lines, _END]), delimiter=sep, skipinitialspace=True)
    records, done = [], 0
    try:
        for record in reader:
            if reader.line_num > len(lines):
                break
            if reader.line_num > done + 1:
                _check_quotes(lines[done : reader.line_num], sep)
            records.append(record)
            done = reader.line_num
    except csv.Error:
        raise _unclosed(lines[done]) from None
    return records, lines[done:]


def _check_quotes(lines: list[str], sep: str) -> None:
    """Two stray quotes would swallow the rows between them, so a record of several lines must be well formed."""
    cell = rf'(?: *"(?:[^"]|"")*" *|[^"\n{re.escape(sep)}][^\n{re.escape(sep)}]*|)'
    if not re.fullmatch(rf"{cell}(?:{re.escape(sep)}{cell})*", "\n".join(lines)):
        raise _unclosed(lines[0])


def _unclosed(line: str) -> InputError:
    return InputError(f"A quote opens and is not properly closed in the line {line[:80]!r}. Close it, or double it.")


def _split_quoted(text: pa.Array, sep: str) -> pa.Array | None:
    """None unless every line is one well-formed record. Arrow wants rows of one width, so it gets a cell a row."""
    cell = rf'("([^"]|"")*"|[^"\x{ord(sep):02x}]*)'
    record = rf"^{cell}(\x{ord(sep):02x}{cell})*$"
    if sep == " " or not sep.isascii() or pc.match_substring_regex(text, record).false_count:
        return None
    # No line holds NUL, so it can mark their ends.
    ended = bytes_of(pc.binary_join_element_wise(text, '"\0"', "", sep))
    cells = pyarrow.csv.read_csv(
        pa.py_buffer(ended.translate(bytes.maketrans(f"{sep}\0".encode(), f"\n{sep}".encode()))),
        pyarrow.csv.ReadOptions(column_names=["cell"], use_threads=False, block_size=1 << 30),
        pyarrow.csv.ParseOptions(delimiter=sep, newlines_in_values=True, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(column_types={"cell": pa.string()}, check_utf8=False),
    )[0].combine_chunks()
    ends = np.flatnonzero(is_end := pc.equal(cells, sep))
    cells = cells.filter(pc.invert(is_end))
    cells = pc.replace_substring(cells, "\n", sep) if holds(cells, "\n") else cells
    return list_array(np.append(0, ends - np.arange(len(ends))), cells)


def split_cells(sep: str, stream: Iterable[Lines]) -> Iterator[Rows]:
    pending: list[str] = []
    for text, starts_file, file in stream:
        if pending and (starts_file or len(pending) > _MAX_LINES_IN_A_CELL):
            break
        is_quoted = holds(text, '"')
        kept = pc.utf8_trim(text, _PADDING + sep + '"' * is_quoted)
        is_filled = pc.greater(pc.binary_length(kept), 0)
        if is_unquoted := not pending and not is_quoted:
            text = kept if sep == " " else text
            text = text if is_filled.false_count == 0 else text.filter(is_filled)
            cells = pc.ascii_split_whitespace(text) if sep == " " else pc.split_pattern(text, sep)
        elif pending or is_filled.false_count or (cells := _split_quoted(text, sep)) is None:
            records, pending = parse(pending + text.to_pylist(), sep)
            cells = pa.array([record for record in records if any(map(strip, record))], pa.list_(pa.string()))
        yield Rows(cells, starts_file, file, is_unquoted and sep == " ")
    if pending:
        raise _unclosed(pending[0])


def cells_at(rows: pa.Array, at: int) -> pa.Array:
    offsets = np.asarray(rows.offsets)
    return trimmed(rows.values.take(pa.array(offsets[:-1] + at, mask=np.diff(offsets) <= at)))


def split_items(lists: pa.Array, sep: str) -> pa.Array:
    """Each cell split further."""
    parts = pc.split_pattern(lists.flatten(), sep)
    return list_array(offsets_of(list_lengths(parts))[offsets_of(list_lengths(lists))], parts.flatten())
