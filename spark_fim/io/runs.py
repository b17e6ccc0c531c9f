"""Order lines as runs of rows with one key: the form in which they travel to the task that makes their basket."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding import keys
from spark_fim.errors import InputError
from spark_fim.io.values import is_missing
from spark_fim.kernels.jit import Array
from spark_fim.kernels.order_lines import join_runs
from spark_fim.kernels.sets import Narrow, Sets, keep_items, narrow, offsets_of, shrink, take_spans


class Shared(NamedTuple):
    """A column in which the lines of a basket agree, where they have a value."""

    name: str
    refusal: Callable[[str, object, object], InputError]  # From a basket's key, and two of its values.


class LineColumns(NamedTuple):
    keys: Sequence[str]
    item: str
    shared: Sequence[Shared] = ()
    amount: str | None = None  # Of float64, with no nulls.

    @property
    def names(self) -> list[str]:
        return [*self.keys, *(column.name for column in self.shared), self.item, *filter(None, [self.amount])]


class Coded(NamedTuple):
    codes: Array
    values: pa.Array

    def narrowed(self) -> Coded:
        if self.values.nbytes < len(self.codes):  # Then the whole dictionary costs less than finding its used part.
            return self._replace(codes=shrink(self.codes))
        codes, used = keys.encode_numbers(self.codes)
        return Coded(shrink(codes), self.values.take(used))


class Runs(NamedTuple):
    keys: list[pa.Array]
    shared: list[Coded]
    sets: Sets | Narrow  # Of positions in `items`.
    items: pa.Array
    amounts: Array  # One for each of the sets' items, or empty.
    lines: Array  # How many rows each run stands for.

    @classmethod
    def of(cls, table: pa.Table, columns: LineColumns) -> Runs:
        key_columns = [keys.decoded(table[name]).combine_chunks() for name in columns.keys]
        shared = [Coded(*keys.encode(table[column.name])) for column in columns.shared]
        changes = [np.asarray(pc.not_equal(column[1:], column[:-1]).fill_null(True)) for column in key_columns]
        changes += [codes[1:] != codes[:-1] for codes, _ in shared]
        offsets = np.flatnonzero(np.concatenate([[True], np.logical_or.reduce(changes), [True]]))
        if len(offsets) <= len(table):
            key_columns = [column.take(offsets[:-1]) for column in key_columns]
            shared = [Coded(codes[offsets[:-1]], values) for codes, values in shared]
        codes, items = keys.encode(table[columns.item])
        sets = Sets(offsets, codes.astype(np.uint32))
        amounts = np.concatenate(table[columns.amount].chunks) if columns.amount else np.zeros(0)
        if items.null_count:
            is_item = np.asarray(items.is_valid())
            amounts = amounts[is_item[codes]] if columns.amount else amounts
            sets, items = keep_items(sets, is_item[codes]), items.drop_null()
            sets = sets._replace(items=(np.cumsum(is_item) - 1).astype(np.uint32)[sets.items])
        return cls(key_columns, shared, sets, items, amounts, np.diff(offsets))

    def packed(self, rows: Array) -> Runs:
        """These runs, in few bytes."""
        assert isinstance(self.sets, Sets)
        starts, stops = self.sets.offsets[:-1][rows], self.sets.offsets[1:][rows]
        sets, amounts = take_spans(self.sets.items, starts, stops), self.amounts
        if len(amounts):  # Each is copied as two items.
            amounts = take_spans(amounts.view(np.uint32), 2 * starts, 2 * stops).items.view(np.float64)
        codes, items = Coded(sets.items, self.items).narrowed()
        shared = [Coded(own[rows], values).narrowed() for own, values in self.shared]
        key_columns = [column.take(rows) for column in self.keys]
        return Runs(key_columns, shared, Narrow(shrink(sets.lengths), codes), items, amounts, shrink(self.lines[rows]))


class Baskets(NamedTuple):
    """Like `Runs`, with one for each key, and its items distinct and sorted."""

    keys: list[pa.Array]
    shared: list[Coded]
    sets: Sets
    items: pa.Array
    sums: Array  # float64[items, 2], to be added up.
    lines: Array

    @classmethod
    def of(cls, pieces: list[Runs], columns: LineColumns) -> Baskets:
        """Empties the list, to free its memory."""
        key_columns = [pa.chunked_array(column) for column in zip(*(piece.keys for piece in pieces), strict=True)]
        basket_of_run, examples = keys.encode_rows(key_columns, len(key_columns[0]))
        key_columns = [keys.take(column, examples) for column in key_columns]
        shared = [_under_one_dictionary(own) for own in zip(*(piece.shared for piece in pieces), strict=True)]
        codes, items = _under_one_dictionary([Coded(piece.sets.items, piece.items) for piece in pieces], ordered=True)
        sets = Sets(offsets_of(np.concatenate([piece.sets.lengths for piece in pieces])), codes)
        amounts = np.concatenate([piece.amounts for piece in pieces])
        lines = np.bincount(basket_of_run, np.concatenate([piece.lines for piece in pieces])).astype(np.int64)
        pieces.clear()
        for at, column in enumerate(columns.shared):
            shared[at] = _agreed(shared[at], basket_of_run, pa.table(key_columns, list(columns.keys)), column)
        sets, sums = join_runs(sets, amounts, basket_of_run, len(examples), len(items))
        return cls(key_columns, shared, sets, items, sums, lines)

    def as_runs(self) -> Runs:
        """To be joined with more. An item comes twice if it has the two parts of a sum."""
        times = 2 if len(self.sums) else 1
        sets = narrow(Sets(self.sets.offsets * times, self.sets.items.repeat(times)))
        return Runs(self.keys, self.shared, sets, self.items, self.sums.flatten(), self.lines)


def describe_key(key_columns: pa.Table, row: int) -> str:
    return ", ".join(f"{name}={value}"[:100] for name, value in key_columns[row : row + 1].to_pylist()[0].items())


def _under_one_dictionary(parts: Sequence[Coded], *, ordered: bool = False) -> Coded:
    new_codes, values = keys.encode(pa.chunked_array([part.values for part in parts]))
    if ordered:
        order = pc.sort_indices(values).to_numpy()
        new_codes, values = np.argsort(order)[new_codes], values.take(order)
    starts, new_codes = offsets_of(np.array([len(part.values) for part in parts])), new_codes.astype(np.uint32)
    codes = [new_codes[start:].take(part.codes) for start, part in zip(starts, parts, strict=False)]
    return Coded(np.concatenate(codes), values)


def _agreed(of_runs: Coded, basket_of_run: Array, key_columns: pa.Table, column: Shared) -> Coded:
    """Each basket's one value, or null."""
    codes, values = of_runs
    if (is_unknown := is_missing(values)).any():
        is_known = ~is_unknown[codes]
        codes, basket_of_run = codes[is_known], basket_of_run[is_known]
    chosen = np.full(len(key_columns), len(values), np.uint32)
    chosen[basket_of_run] = codes
    if (differs := chosen[basket_of_run] != codes).any():
        basket = int(basket_of_run[differs.argmax()])
        found = values.take(np.unique(codes[basket_of_run == basket])).sort()
        raise column.refusal(describe_key(key_columns, basket), *found[:2].to_pylist())
    return Coded(chosen, pa.concat_arrays([values, pa.nulls(1, values.type)]))
