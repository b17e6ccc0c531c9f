"""What a report holds, whether it becomes a page or a workbook."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.display.columns import LISTS, MEANINGS, heading
from spark_fim.display.grids import distinct_texts, format_cell
from spark_fim.encoding.batches import with_values
from spark_fim.encoding.keys import encode
from spark_fim.rules.labels import label_rows

Facts = dict[str, list[tuple[str, str]]]  # Names and values, by topic.


class Listing(NamedTuple):
    noun: str  # "rules" or "itemsets".
    rows: pa.Table
    groups: list[str]
    is_whole: bool
    scope: str  # Which of the table's rows these are, in words.


class Document(NamedTuple):
    title: str
    headline: str
    notes: list[str]
    listings: list[Listing]
    names: pa.Table | None
    facts: Facts

    def glossary(self) -> Facts:
        shown = {name for each in self.listings for name in each.rows.column_names if name not in each.groups}
        return {"Columns": [(heading(name), text) for name, text in MEANINGS.items() if name in shown]}


class Form(NamedTuple):
    """A kind of report file."""

    most_rows: int  # In each listing.
    measures: Sequence[str]  # If there are more, it holds the best by the default order and by each of these.
    why_not_all: str
    write: Callable[[Document, Path], None]
    wrote: Callable[[Path], bool]
    check_library: Callable[[], object] = lambda: None


class Items(NamedTuple):
    """The distinct items of a listing, and its list columns as positions among them."""

    labels: list[str]
    codes: list[str]
    lists: dict[str, pa.Array]

    @classmethod
    def of(cls, rows: pa.Table, names: pa.Table | None) -> Items:
        columns = {name: rows[name].combine_chunks() for name in LISTS if name in rows.column_names}
        values = [pc.list_flatten(column) for column in columns.values()]
        distinct = encode(pa.chunked_array(values))[1]
        lists = {
            name: with_values(c, pc.index_in(v, distinct)) for (name, c), v in zip(columns.items(), values, strict=True)
        }
        return cls(as_texts(label_rows(pa.table({"item": distinct}), names)["item"]), as_texts(distinct), lists)


def as_texts(distinct: pa.Array) -> list[str]:
    values = distinct.to_pylist()
    texts = distinct_texts(value for value in values if isinstance(value, str))
    return [format_cell(value, "", texts) for value in values]


def coded_texts(column: pa.ChunkedArray) -> tuple[list[int], list[str]]:
    """A column as each row's position in a list of texts, which are in the order of their values."""
    if pa.types.is_nested(column.type):
        column = pa.chunked_array([[format_cell(value) for value in column.to_pylist()]], pa.string())
    codes, distinct = encode(column)
    order = pc.sort_indices(distinct)
    return order.to_numpy().argsort()[codes].tolist(), as_texts(distinct.take(order))
