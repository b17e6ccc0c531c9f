"""Tables whose columns each give one item, "column=value", with numbers put in bins."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.columns import check_plain, find_column
from spark_fim.errors import InputError, LimitError
from spark_fim.io.amounts import Amounts
from spark_fim.io.basket_lines import ITEMS
from spark_fim.io.bins import bin_names
from spark_fim.io.grids import Grid, sample_of
from spark_fim.io.options import ReadOptions, option
from spark_fim.io.questions import AmbiguousInputError, Reading
from spark_fim.io.sniffing.keys import counts_rows, is_key_name
from spark_fim.io.values import NO_VALUE, as_text, each_distinct, lacks_value, number, without
from spark_fim.io.wide import lists_across
from spark_fim.kernels.jit import Array
from spark_fim.runners.stream import Inbox
from spark_fim.runners.table import Table

_MANY_VALUES = 12
_SUGGESTED_BINS = 4
_MOST_DISTINCT = 2_000_000  # Of a column whose equal-count edges are to be found.

Counts = tuple[Array, Array]  # Distinct numbers in order, and how often each occurs.


def read_attributes(grid: Grid, keys: list[str], options: ReadOptions) -> tuple[Table, dict[str, list[float]]]:
    """The baskets, and the edges that each binned column got."""
    columns = grid.schema.names
    bins = {find_column(columns, column, "bins"): own for column, own in (options.bins or {}).items()}
    if clash := [name for name in bins if name in keys]:
        raise InputError(f"{option('bins')} has no effect on the key column {clash[0]!r}. Leave it out.")
    names = [find_column(columns, name, "column") for name in columns if name not in keys]
    if not names:
        raise InputError(f"Every column is a key ({', '.join(columns)}), so none gives items.")
    for name in names:
        check_plain(grid.schema.field(name))
    _ask_about_values(grid, [name for name in names if name not in bins], bins, options)
    table = grid.rows([*keys, *names], options).select([*keys, *names])
    missing = options.missing or ()
    gaps = replace(options, missing=[*missing, *NO_VALUE])
    numeric = {
        name: Amounts.of(name, data_type, sample_of(grid, name), gaps)
        if pa.types.is_string(data_type)
        else Amounts(name, ".", gaps.missing)
        for name, own in bins.items()
        if own and not _is_plain(data_type := grid.schema.field(name).type, missing)
    }
    edges = {name: own for name, own in bins.items() if isinstance(own, list)}
    edges |= _equal_count_edges(table, {name: n for name, n in bins.items() if isinstance(n, int) and n}, numeric)
    schema = pa.schema([*list(table.schema)[: len(keys)], ITEMS])
    return table.map(schema, _to_items, len(keys), edges, numeric, missing, may_refuse=bool(edges)), edges


def _ask_about_values(grid: Grid, names: list[str], bins: dict[str, Any], options: ReadOptions) -> None:
    samples = {name: grid.sample(grid.schema.names.index(name)) for name in names}
    known = {name: [v for v in values if not lacks_value(v)] for name, values in samples.items()}
    numeric = [n for n, own in known.items() if len(set(own)) > _MANY_VALUES and None not in map(number, own)]
    if numeric:
        ids = [name for name in numeric if is_key_name(name) or counts_rows([*map(str, known[name])])]
        measured = [name for name in numeric if name not in ids]
        keyed = {"basket_col": [*(options.basket_col or ()), *ids]} if ids else {}
        binned = {"bins": bins | dict.fromkeys(measured, _SUGGESTED_BINS)} if measured else {}
        meaning = [f"{', '.join(ids)} as keys"] * bool(ids) + [f"{', '.join(measured)} in bins"] * bool(measured)
        readings = [
            Reading(" and ".join(meaning), keyed | binned),
            Reading("each number is its own item", {"bins": bins | dict.fromkeys(numeric, 0)}),
        ]
        raise AmbiguousInputError(f"Some columns hold many different numbers ({', '.join(numeric)}).", readings)
    words = {value for own in samples.values() for value in own if isinstance(value, str)} & NO_VALUE - {"None"}
    if words and options.missing is None:
        raise missing_question(sorted(words))


def missing_question(words: list[str]) -> AmbiguousInputError:
    readings = [Reading("it marks a missing value", {"missing": words}), Reading("it is an item", {"missing": []})]
    return AmbiguousInputError(f"Some cells hold {' or '.join(map(repr, words))}.", readings)


def _is_plain(data_type: pa.DataType, missing: Sequence[str]) -> bool:
    return (pa.types.is_integer(data_type) or pa.types.is_floating(data_type)) and not missing


def _numbers(written: Amounts | None, cells: pa.Array) -> Array:
    """NaN where there is no value."""
    values = written.numbers(each_distinct(cells, as_text, pa.string())) if written else cells.cast(pa.float64(), False)
    return np.asarray(values.fill_null(np.nan))


def _equal_count_edges(table: Table, bins: dict[str, int], numeric: dict[str, Amounts]) -> dict[str, list[float]]:
    """Exact, so they do not depend on how the rows are divided. Equal values share a bin."""
    if not bins:
        return {}
    counts = table.batches(list(bins)).then(_count_numbers, list(bins), numeric)
    return dict(sorted(counts.shuffle(len(bins)).map(_edges, list(bins.items())).collect()))


def _merged(name: str, parts: Iterator[Counts]) -> Counts:
    values: Array = np.zeros(0)
    counts: Array = np.zeros(0)
    for more, times in parts:
        values, codes = np.unique(np.concatenate([values, more]), return_inverse=True)
        counts = np.bincount(codes, np.concatenate([counts, times]))
        if len(values) > _MOST_DISTINCT:
            raise LimitError(f"Column {name!r} has over {_MOST_DISTINCT:,} different numbers. Give its bins as edges.")
    return values, counts


def _count_numbers(names: list[str], numeric: dict[str, Amounts], batches: Iterator[pa.RecordBatch]) -> Iterator[Any]:
    for batch in batches:
        for at, name in enumerate(names):
            numbers = _numbers(numeric.get(name), batch.column(at))
            yield at, np.unique(numbers[~np.isnan(numbers)], return_counts=True)


def _edges(bins: list[tuple[str, int]], inbox: Inbox[Counts]) -> tuple[str, list[float]]:
    name, wanted = bins[inbox.task]
    values, counts = _merged(name, inbox.pieces)
    if len(values) < 2:
        return name, []
    below = np.cumsum(counts)[:-1]  # The rows under each value but the least.
    nearest = [int(np.abs(below - counts.sum() * part / wanted).argmin()) for part in range(1, wanted)]
    return name, [edge for edge in values[1:][sorted(set(nearest))].tolist() if np.isfinite(edge)]


def _to_items(
    keys: int, edges: dict[str, list[float]], numeric: dict[str, Amounts], missing: Sequence[str], batch: pa.RecordBatch
) -> list[pa.Array]:
    items = []
    for name, cells in zip(batch.schema.names[keys:], batch.columns[keys:], strict=True):
        if name in edges:
            numbers = _numbers(numeric.get(name), cells)
            places = pa.array(np.searchsorted(edges[name], numbers, side="right"), mask=np.isnan(numbers))
            values = pa.array(bin_names(edges[name])).take(places)
        else:
            values = without(each_distinct(cells, as_text, pa.string()), missing)
        items.append(pc.binary_join_element_wise(name.strip(), values, "="))
    return [*batch.columns[:keys], lists_across(items)]
