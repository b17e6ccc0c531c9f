"""The report as an Excel workbook."""

from __future__ import annotations

import math
import zipfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.display.columns import COUNTS, STRENGTH, heading, is_number
from spark_fim.display.document import Document, Form, Items, Listing, coded_texts
from spark_fim.display.extras import optional
from spark_fim.display.grids import printable
from spark_fim.encoding.batches import with_values

_MARKER = "Written by spark_fim"
_SHEET_ROWS = 1 << 20
_CELL_UNITS = 32_767  # Of UTF-16.
_CUT = "… (cut to fit the cell)"
_EXACT_DIGITS = 15
_WIDEST = 64
_LETTER_WIDTH = 1.2  # In digits, which are Excel's unit. Product names are often in capitals.
_LINE_POINTS, _HIGHEST_POINTS = 15, 409
_HEADER = {"bold": True, "bg_color": "#E3ECF7", "bottom": 1, "num_format": "@"}
_ROWS_AT_ONCE = 1 << 14
_NUMBER_FORMATS = {"confidence": "0.0%", "support": "0.000%", "value": "#,##0.00", STRENGTH: "#,##0.0"}
_NUMBER_FORMATS |= {"p_value": "0.00E+00", "lift": "#,##0.00", "llr": "#,##0.0", "leverage": "0.00000"}

_library = partial(optional, "xlsxwriter", "excel")


class _Column(NamedTuple):
    heading: str
    values: pa.Array | pa.ChunkedArray
    number_format: str = "@"  # Text, which stays text when the cell is edited.

    @property
    def is_text(self) -> bool:
        return self.number_format == "@"

    @property
    def width(self) -> int:
        longest = pc.max(pc.utf8_length(self.values)).as_py() or 0 if self.is_text else 10
        return min(max(math.ceil(longest * _LETTER_WIDTH) + 3, len(self.heading) + 7), _WIDEST)

    @property
    def look(self) -> dict[str, Any]:
        """The indent keeps a number from the next column's text, and a heading from its filter's button."""
        sides = {"align": "left", "indent": 1} if self.is_text else {"align": "right", "indent": 2}
        return sides | {"valign": "top"}


def _write(document: Document, file: Path) -> None:
    with _library().Workbook(file, {"constant_memory": True, "tmpdir": file.parent, "use_zip64": True}) as book:
        book.set_properties({"comments": _MARKER})
        for listing in document.listings:
            _add_listing(book, listing, _columns(listing, document.names))
        _add_facts(book, document)


def _wrote(file: Path) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            return _MARKER.encode() in archive.read("docProps/core.xml")
    except (zipfile.BadZipFile, KeyError):
        return False


def _columns(listing: Listing, names: pa.Table | None) -> list[_Column]:
    items = Items.of(listing.rows, names)

    def joined(lists: pa.Array, texts: list[str]) -> pa.Array:
        return pc.binary_join(with_values(lists, pa.array(texts, pa.string()).take(lists.flatten())), ", ")

    columns = [
        _Column(name, joined(items.lists[name], items.labels))
        if name in items.lists
        else _plain_column(name, values, is_group=name in listing.groups)
        for name, values in zip(listing.rows.column_names, listing.rows.columns, strict=True)
    ]
    codes = items.lists if items.labels != items.codes else {}
    return columns + [_Column(f"{name} codes", joined(lists, items.codes)) for name, lists in codes.items()]


def _plain_column(name: str, values: pa.ChunkedArray, *, is_group: bool) -> _Column:
    if is_number(values.type):
        numbers = values.cast(pa.float64(), safe=False)
        if not is_group:
            usual = "#,##0" if name in COUNTS or pa.types.is_integer(values.type) else "0.000"
            return _Column(heading(name), numbers, _NUMBER_FORMATS.get(name, usual))
        if (pc.max(pc.abs(numbers)).as_py() or 0) < 10**_EXACT_DIGITS:  # Excel would round a longer key.
            return _Column(name, numbers, "General")
    if pa.types.is_date32(values.type):
        days = pc.add(values.cast(pa.int32()), 25_569)  # Excel's calendar is right from March 1900, its day 61.
        if (pc.min(days).as_py() or 0) > 60:
            return _Column(name, days, "yyyy-mm-dd")
    codes, texts = coded_texts(values)
    return _Column(name, pa.array(texts, pa.string()).take(np.array(codes, np.int64)))


def _add_listing(book: Any, listing: Listing, columns: Sequence[_Column]) -> None:
    sheet = book.add_worksheet(listing.noun.title() + ("" if listing.is_whole else " (not all, see About)"))
    writers: list[Callable[[int, int, Any], None]] = []
    heights = np.full(len(listing.rows), _LINE_POINTS)
    for at, column in enumerate(columns):
        wraps = column.is_text and column.width == _WIDEST
        style = book.add_format(column.look | {"num_format": column.number_format, "text_wrap": wraps})
        sheet.set_column(at, at, column.width, style)
        writers.append(partial(_write_text if column.is_text else _write_number, sheet, style))
        _write_text(sheet, book.add_format(column.look | _HEADER), 0, at, printable(column.heading))
        if wraps:
            heights = np.maximum(heights, _height(np.asarray(pc.utf8_length(column.values).fill_null(0)), _WIDEST))
    for start in range(0, len(listing.rows), _ROWS_AT_ONCE):
        cells = zip(*(column.values.slice(start, _ROWS_AT_ONCE).to_pylist() for column in columns), strict=True)
        for row, values in enumerate(cells, start + 1):
            if heights[row - 1] > _LINE_POINTS:
                sheet.set_row(row, int(heights[row - 1]))
            for at, value in enumerate(values):
                if value is not None:
                    writers[at](row, at, value)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(listing.rows), len(columns) - 1)
    sheet.ignore_errors({"number_stored_as_text": f"A1:XFD{_SHEET_ROWS}"})
    sheet.repeat_rows(0)
    _fit_to_paper(sheet)


def _height(letters: Any, width: int) -> Any:
    """LibreOffice does not fit a row to its wrapped text. Each line after the first may lose a word's room."""
    more_lines = np.ceil(np.maximum(letters * _LETTER_WIDTH - (width - 3), 0) / (width - 12))
    return np.minimum((1 + more_lines) * _LINE_POINTS, _HIGHEST_POINTS)


def _fit_to_paper(sheet: Any) -> None:
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)


def _write_number(sheet: Any, style: Any, row: int, at: int, number: float) -> None:
    if math.isfinite(number):
        sheet.write_number(row, at, number, style)
    elif math.isinf(number):  # Excel has no such number. Text sorts above every number.
        sheet.write_string(row, at, "∞" if number > 0 else "-∞", style)


def _write_text(sheet: Any, style: Any, row: int, at: int, text: str) -> None:
    if 2 * len(text) > _CELL_UNITS and len(units := text.encode("utf-16-le")) > 2 * _CELL_UNITS:
        text = units[: 2 * (_CELL_UNITS - len(_CUT))].decode("utf-16-le", "ignore") + _CUT
    if text.startswith("<r>"):  # Some releases of the library take such a string for their own XML.
        sheet.write_rich_string(row, at, text[0], text[1], text[2:], style)
    else:
        sheet.write_string(row, at, text, style)


def _add_facts(book: Any, document: Document) -> None:
    sheet = book.add_worksheet("About")
    bold, plain = (book.add_format({"bold": b, "valign": "top", "text_wrap": True, "num_format": "@"}) for b in (1, 0))
    sheet.set_column(0, 0, 24)
    sheet.set_column(1, 1, width := 120)
    contents = [("title", document.title), ("result", document.headline)]
    contents += [*((each.noun, each.scope) for each in document.listings), *(("note", n) for n in document.notes)]
    row = 0
    for topic, pairs in ({"Contents": contents} | document.facts | document.glossary()).items():
        _write_text(sheet, bold, row, 0, topic)
        for line, pair in enumerate(pairs, row + 1):
            sheet.set_row(line, int(_height(len(pair[1]), width)))
            for at, text in enumerate(pair):
                _write_text(sheet, plain, line, at, text)
        row += len(pairs) + 2
    _fit_to_paper(sheet)


WORKBOOK = Form(_SHEET_ROWS - 1, (), f"a sheet has only {_SHEET_ROWS:,} rows", _write, _wrote, _library)
