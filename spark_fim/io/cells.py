"""Lines to cells. Arrow splits lines that have no quotes, and the csv module those that have."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.batches import list_array, list_lengths
from spark_fim.errors import InputError
from spark_fim.io.lines import Lines
from spark_fim.kernels.sets import offsets_of

_END = "end"  # A last line that shows whether the one before it ended inside quotes.
_PADDING = " \t\u00a0\x1a\ufeff"  # With the no-break space, DOS's end of file and a stray byte-order mark.
_MAX_LINES_IN_A_CELL = 1000


class Rows(NamedTuple):
    cells: pa.Array  # list<string>, not yet trimmed. No row is blank.
    starts_file: bool


def holds(text: pa.Array, characters: str) -> bool:
    """Whether any string has one of these ASCII characters."""
    offsets = np.frombuffer(text.buffers()[1], np.int32)[text.offset : text.offset + len(text) + 1]
    data = (text.buffers()[2] or pa.py_buffer(b""))[offsets[0] : offsets[-1]].to_pybytes()
    return any(character.encode() in data for character in characters)


def trimmed(cells: pa.Array) -> pa.Array:
    """Cells without the spaces around them, and null where nothing is left."""
    cells = pc.utf8_trim(cells, _PADDING + "\n")
    is_empty = pc.equal(pc.binary_length(cells), 0)
    return pc.if_else(is_empty, None, cells) if pc.any(is_empty).as_py() else cells


def without_blanks(lists: pa.Array, *, trim: bool = True) -> pa.Array:
    """Lists of trimmed cells, with the empty ones gone."""
    values = lists.flatten()
    if not trim and pc.min(pc.binary_length(values)).as_py():
        return lists
    values = trimmed(values)
    offsets = offsets_of(list_lengths(lists))
    if values.null_count:
        offsets, values = offsets_of(np.asarray(values.is_valid()))[offsets], values.drop_null()
    return list_array(offsets, values)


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


def split_cells(sep: str, stream: Iterable[Lines]) -> Iterator[Rows]:
    pending: list[str] = []
    for text, starts_file in stream:
        if pending and (starts_file or len(pending) > _MAX_LINES_IN_A_CELL):
            break
        if pending or holds(text, '"'):
            records, pending = parse(pending + text.to_pylist(), sep)
            cells = pa.array([record for record in records if any(map(strip, record))], pa.list_(pa.string()))
        else:
            kept = pc.utf8_trim(text, _PADDING + sep)
            is_filled = pc.greater(pc.binary_length(kept), 0)
            if sep == " ":
                cells = pc.ascii_split_whitespace(kept.filter(is_filled))
            else:
                cells = pc.split_pattern(text.filter(is_filled), sep)
        yield Rows(cells, starts_file)
    if pending:
        raise _unclosed(pending[0])


def skip_top(count: int, titles_only: bool, stream: Iterable[Rows]) -> Iterator[Rows]:
    """Drop each file's first rows. With `titles_only`, stop at one of several cells: this file has a shorter title."""
    for cells, starts_file in stream:
        top = cells[: count * starts_file].to_pylist()
        is_data = (titles_only and sum(map(bool, map(strip, row))) > 1 for row in top)
        yield Rows(cells[next((at for at, flag in enumerate(is_data) if flag), len(top)) :], starts_file)
