"""Delimited text: its separator, its first rows, and all its rows as a stream of cells."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, groupby

import pyarrow as pa

from spark_fim.errors import InputError
from spark_fim.io.cells import Rows, split_cells
from spark_fim.io.lines import HEAD_LINES, Lines, TextFiles
from spark_fim.io.listing import folder_columns, folder_values
from spark_fim.io.lists import is_list, quote_lists
from spark_fim.io.options import ReadOptions, option
from spark_fim.io.sniffing.rows import MAX_TITLE_ROWS, Row, lower_rows, split_rows
from spark_fim.io.sniffing.separator import choose_separator, describe, excel_hint, own_separator
from spark_fim.io.values import holds
from spark_fim.runners.protocol import Cut
from spark_fim.runners.stream import Stream

_MIXED_BYTES = 1 << 27  # Up to this size, it costs little to give each file to one task.


@dataclass(frozen=True)
class _Dialect:
    sep: str
    is_given: bool
    extension: str
    skip_rows: int
    has_bare_lists: bool  # Lists with no quotes around them.
    varies: bool = False  # Whether each file may have its own separator.

    def top(self, lines: list[str]) -> int:
        """How many lines come before the rows."""
        start = int(excel_hint(lines) is not None)
        filled = [at + 1 for at, line in enumerate(lines) if at >= start and line.strip(' \t,;|"')]
        return [start, *filled][: self.skip_rows + 1][-1]

    def body(self, lines: list[str]) -> list[str]:
        lines = lines[self.top(lines) :]
        return list(map(quote_lists, lines)) if self.has_bare_lists else lines

    def sep_of(self, lines: list[str]) -> str:
        return (
            self.sep
            if self.is_given
            else excel_hint(lines) or own_separator(self.body(lines), self.sep, self.extension)
        )


@dataclass(frozen=True)
class Delimited:
    text: TextFiles
    dialect: _Dialect
    folders: list[str]
    names: list[str]  # Of the columns that the options name in the files themselves.

    @classmethod
    def open(cls, text: TextFiles, extension: str, options: ReadOptions) -> Delimited:
        folders, head = folder_columns(text.files), text.head
        names = [name for name in options.column_names if name.casefold() not in map(str.casefold, folders)]
        sep, skip_rows, bare = options.sep or excel_hint(head), options.skip_rows or 0, _has_bare_lists(head)
        if sep is None:
            body = _Dialect("", False, extension, skip_rows, bare).body(head)
            body = [re.sub(r'"([^"]|"")*"', "x", line) for line in body] if bare and not names else body
            sep = choose_separator(body, names, extension, options.item_sep)
        is_settled = options.sep is not None or len(text.files.sizes) == 1
        dialect = _Dialect(sep, is_settled, extension, skip_rows, bare)
        varies = any(dialect.sep_of(other) != sep for other in text.heads.values() if other is not head)
        if not is_settled and len(text.heads) < len(text.files.sizes):
            varies |= (text.files.size() or _MIXED_BYTES) < _MIXED_BYTES
        return cls(text, replace(dialect, varies=varies), folders, names)

    @property
    def sep(self) -> str:
        return self.dialect.sep

    def rows_of(self, head: list[str]) -> list[Row]:
        """With blank rows as empty lists."""
        sep = self.sep if head is self.text.head else self.dialect.sep_of(head)
        return split_rows(self.dialect.body(head), sep)

    @cached_property
    def with_blanks(self) -> list[Row]:
        return self.rows_of(self.text.head)

    @cached_property
    def rows(self) -> list[Row]:
        return [row for row in self.with_blanks if row]

    def stream(self, *, quoted: bool, marks_starts: bool, checks_spaces: bool = False) -> Stream[Rows]:
        dialect = self.dialect
        marks_starts |= len(self.text.files.sizes) > 1 or dialect.top(self.text.head) > 0
        cut = Cut(True, quoted, dialect.varies, marks_starts, bool(self.folders))
        return self.text.lines(cut).then(_split_files, dialect, checks_spaces)


def _has_bare_lists(head: list[str]) -> bool:
    """Whether every line below a header has one list. An item may have brackets too, but not in every basket."""
    lines = lower_rows([line for line in head[:100] if line.strip()])
    quoted = [quote_lists(line) for line in lines]
    return quoted != lines and sum(map(_holds_one_list, quoted)) >= 0.9 * len(lines)


def _holds_one_list(line: str) -> bool:
    cells = line.replace('""', "\0").split('"')
    is_whole_cell = len(cells) > 1 and (cells[0].rstrip(" ")[-1:] in ",;|\t:" or cells[0].strip().isdecimal())
    return (is_whole_cell and is_list(cells[1].replace("\0", '"'))) or any(map(is_list, cells[3::2]))


def _split_files(dialect: _Dialect, checks_spaces: bool, stream: Iterator[Lines]) -> Iterator[Rows]:
    files_begun = 0

    def file_number(lines: Lines) -> int:
        nonlocal files_begun
        files_begun += lines.starts_file
        return files_begun

    for _, own in groupby(stream, file_number):
        first, sep = next(own), dialect.sep
        if first.starts_file:
            head = first.text[: HEAD_LINES + dialect.skip_rows].to_pylist()
            first, sep = first._replace(text=first.text[dialect.top(head) :]), dialect.sep_of(head)
            if sep != dialect.sep and not dialect.varies:
                raise InputError(
                    f"The files differ: most are {describe(dialect.sep)}, but the one that begins {head[0][:80]!r} is "
                    f"{describe(sep)}. Read it alone, or give {option('sep')} if that is not so."
                )
        lines: Iterator[Lines] = chain([first], own)  # noqa: B031
        lines = map(_with_quoted_lists, lines) if dialect.has_bare_lists else lines
        yield from split_cells(sep, map(_undelimited, lines) if checks_spaces and sep == " " else lines)


def _with_quoted_lists(lines: Lines) -> Lines:
    return lines._replace(text=pa.array(map(quote_lists, lines.text.to_pylist()), pa.string()))


def _undelimited(lines: Lines) -> Lines:
    """Only the first lines were seen when spaces were taken for the separator."""
    if holds(lines.text[MAX_TITLE_ROWS * lines.starts_file :], ",;|"):
        raise InputError(
            f"The text begins space-separated, but later has commas, semicolons or bars. Give {option('sep')}."
        )
    return lines


def folder_cells(folders: list[str], rows: Rows) -> list[pa.Array]:
    values = folder_values(rows.file) if folders else {}
    return [pa.repeat(pa.scalar(values.get(name), pa.string()), len(rows.cells)) for name in folders]
