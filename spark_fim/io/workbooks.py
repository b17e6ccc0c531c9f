"""A workbook's sheets as CSV text, so that they are read by the same rules."""

from __future__ import annotations

import csv
import datetime
import io
import zipfile
from typing import Any

from spark_fim.encoding.columns import find_column, matching_columns
from spark_fim.errors import InputError
from spark_fim.io.lines import TextFiles
from spark_fim.io.options import ReadOptions, is_name, option
from spark_fim.io.questions import AmbiguousInputError, Reading
from spark_fim.io.sniffing.headers import find_header
from spark_fim.io.sniffing.rows import split_rows
from spark_fim.runners.arrow_files import MemoryFiles
from spark_fim.runners.protocol import FileSet, Runner

Sheets = dict[str, bytes]

_ERRORS_AS_TEXT = {  # For each kind of part, how an error cell is marked, and a text cell.
    "/worksheets/": (b' t="e"', b' t="str"'),
    "content.xml": (b' office:string-value="" calcext:value-type="error"', b""),
}


def read_books(runner: Runner, files: FileSet) -> dict[str, Sheets]:
    return {name: _read_sheets(name, runner.filesystem(name).read(name)) for name in files.sizes}


def as_text_files(runner: Runner, files: FileSet, books: dict[str, Sheets], chosen: dict[str, str]) -> TextFiles:
    contents = {name: books[name][sheet] for name, sheet in chosen.items()}
    return TextFiles(MemoryFiles.of(runner, files.path, files.root, contents))


def _read_sheets(path: str, content: bytes) -> Sheets:
    try:
        from python_calamine import CalamineError, load_workbook
    except ImportError:
        raise InputError(f'{path} is a workbook. In a clone of spark_fim, run: pip install ".[excel]"') from None
    try:
        book = load_workbook(_with_errors_as_text(content))
        merges = not path.lower().endswith(".ods")  # The library cannot tell them there.
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=merges) for name in book.sheet_names}
        return {name: _as_csv(_rows(sheet, merges)) for name, sheet in sheets.items()}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path} as a workbook ({error}). If it is a zip archive, unpack it.") from None


def _with_errors_as_text(content: bytes) -> io.BytesIO:
    """The library gives a blank for a cell such as #DIV/0!, which as an amount would count as 0."""
    if not content.startswith(b"PK"):
        return io.BytesIO(content)
    with zipfile.ZipFile(io.BytesIO(content)) as book, zipfile.ZipFile(copy := io.BytesIO(), "w") as changed:
        for name in book.namelist():
            part = book.read(name)
            for kind, marks in _ERRORS_AS_TEXT.items():
                part = part.replace(*marks) if kind in name and name.endswith(".xml") else part
            changed.writestr(name, part)
    copy.seek(0)
    return copy


def _rows(sheet: Any, merges: bool) -> list[list[Any]]:
    """An order's number may be merged down its lines. It belongs to each."""
    rows = sheet.to_python()
    top, left = sheet.start or (0, 0)
    for (first, place), (last, _) in sheet.merged_cell_ranges if merges else ():
        for row in rows[first - top + 1 : last - top + 1] if first >= top and place >= left else ():
            row[place - left : place - left + 1] = rows[first - top][place - left : place - left + 1]
    return rows


def _as_csv(rows: list[list[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_as_shown, row) for row in rows)
    return text.getvalue().encode()


def _as_shown(cell: Any) -> Any:
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date()
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def check_amounts(path: str, sheet: bytes, options: ReadOptions) -> None:
    """In the binary formats an error cell cannot be told from a blank one, which would count as 0."""
    if (column := options.value_col) is None or not path.lower().endswith((".xls", ".xlsb")):
        return
    stripped = ([cell.strip() for cell in row] for row in csv.reader(io.StringIO(sheet.decode())))
    rows = [row for row in stripped if sum(map(bool, row)) > 1]
    rows = rows[find_header(rows, options.column_names) :]
    at = rows[0].index(find_column(rows[0], column, "value_col")) if is_name(column) else int(column)
    if blank := next((row for row in rows if not row[at]), None):
        raise InputError(
            f"In {path}, the row {','.join(blank)!r:.80} has no amount, and in this format a blank looks like an "
            "error such as #DIV/0!. Save the workbook as .xlsx."
        )


def _has_columns(sheet: bytes, options: ReadOptions) -> bool:
    top = split_rows(sheet[: 1 << 16].decode(errors="ignore").split("\n")[:100], ",")
    return find_header([row for row in top if row], options.column_names) is not None


def choose_sheet(sheets: Sheets, options: ReadOptions) -> str:
    names, wanted = list(sheets), options.sheet
    if wanted is None:
        filled = sorted((name for name in names if sheets[name].strip(b'",\n')), key=lambda name: -len(sheets[name]))
        filled = [name for name in filled if _has_columns(sheets[name], options)] or filled
        if len(filled) > 1:
            readings = [Reading(f"the sheet {name}", {"sheet": name}) for name in filled]
            raise AmbiguousInputError(f"The workbook has several sheets ({', '.join(filled)}).", readings)
        return [*filled, *names][0]
    by_position = names[int(wanted) :][:1] if str(wanted).isdecimal() else []
    if not (matches := (isinstance(wanted, str) and matching_columns(names, wanted)) or by_position):
        raise InputError(f"{option('sheet')} {wanted!r} is not in the workbook. The sheets are: {', '.join(names)}.")
    return matches[0]
