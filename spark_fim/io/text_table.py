"""Delimited text with columns, as a grid of strings."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import pyarrow as pa

from spark_fim.encoding.columns import find_column
from spark_fim.errors import InputError
from spark_fim.io import text_rows
from spark_fim.io.amounts import decimal_mark
from spark_fim.io.basket_lines import ITEMS
from spark_fim.io.conditions import columns_in, filter_text
from spark_fim.io.delimited import Delimited
from spark_fim.io.grids import Roles
from spark_fim.io.options import ReadOptions
from spark_fim.io.questions import AmbiguousInputError, Reading
from spark_fim.io.sniffing import headers
from spark_fim.io.sniffing.rows import Row, column
from spark_fim.io.values import NO_VALUE, has_digit, number
from spark_fim.runners.table import Table

_SPREAD = "spark_fim_items"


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
        return cls(
            source, header, units, [row for row in body[units:] if row != header and not text_rows.is_total(row, False)]
        )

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
        roles = Roles.of(self.schema, options)
        places = [self.in_file.index(n) for n in names if n in self.in_file and n not in (*roles.beside, roles.value)]
        is_narrow = options.item_col is not None or options.items_col is not None
        return self._table(names, options, max(places, default=0) + 1 if is_narrow else min(len(self.in_file), 2), None)

    def cells(self, keys: Sequence[str], options: ReadOptions) -> Table:
        places = [self.in_file.index(name) for name in keys if name in self.in_file]
        table = self._table(keys, options, 0, partial(text_rows.other_cells, places, options.missing))
        return table.select([*keys, _SPREAD], [*keys, "items"])

    def flags(self, keys: Sequence[str], options: ReadOptions) -> Table:
        _check_distinct(self.in_file)
        names = pa.array([None if name in keys else name for name in self.in_file], pa.string())
        table = self._table(keys, options, min(len(names), 2), partial(text_rows.flagged_names, names))
        return table.select([*keys, _SPREAD], [*keys, "items"])

    def _holds_codes(self, at: int) -> bool:
        """Among order numbers, NA means that one is missing. Among countries it is Namibia."""
        cells = [
            cell
            for cell in column(self.body, at)
            if cell not in NO_VALUE and not re.match(text_rows.TOTAL, cell.lower())
        ]
        return bool(cells) and all(map(has_digit, cells))

    def _table(
        self, names: Sequence[str], options: ReadOptions, needed: int, spread: Callable[[pa.Array], pa.Array] | None
    ) -> Table:
        """With `needed` 0, rows may have any width."""
        wanted = {*names, *columns_in(options.where or "", self.in_file)}
        kept = {at: name for at, name in enumerate(self.in_file) if name in wanted}
        _check_distinct(list(kept.values()))
        keys = {find_column(self.schema.names, key, "basket_col") for key in options.basket_col or ()}
        roles = Roles.of(self.schema, options)
        nulls: dict[int, Collection[str]] = {
            at: NO_VALUE for at, name in kept.items() if name in keys and self._holds_codes(at)
        }
        no_customer = () if options.missing == () else {*NO_VALUE, *(options.missing or ())}
        nulls |= {at: no_customer for at, name in kept.items() if name in roles.beside}
        rows = self.source.stream(
            quoted=self.source.sep != " " or self.source.dialect.has_bare_lists, marks_starts=True
        )
        rows = (
            rows.then(text_rows.below_header, self.header, self.above)
            if self.header
            else rows.map(text_rows.below_title, self.above)
        )
        if self.in_file[0] not in (options.item_col, options.items_col) and (
            self.header or (0 in kept and kept[0] not in roles.beside)
        ):
            rows = rows.map(text_rows.without_totals, self._holds_codes(0))
        rows = rows.map(text_rows.of_width, needed, len(self.in_file)) if needed else rows
        fields = [pa.field(name, pa.string()) for name in (*kept.values(), *self.folders)]
        schema = pa.schema(fields + [ITEMS.with_name(_SPREAD)] * (spread is not None))
        batches = rows.then(text_rows.to_columns, list(kept), nulls, self.folders, spread, schema.names)
        table = self.source.text.table(batches, schema)
        if not options.where:
            return table
        numeric = [name for at, name in kept.items() if any(number(cell) is not None for cell in self.sample(at))]
        commas = [name for name in numeric if decimal_mark(self.sample(self.in_file.index(name))) == ","]
        return filter_text(table, options.where, self.schema.names, [*numeric, *self.folders], commas)


def _check_distinct(names: list[str]) -> None:
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"Two columns are called {repeated[0]!r}. Rename one.")
