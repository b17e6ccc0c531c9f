"""Order lines as runs of rows with one key: the form in which they travel to the task that makes their basket."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding import keys
from spark_fim.errors import InputError
from spark_fim.io.amounts import Amounts
from spark_fim.io.values import is_missing
from spark_fim.kernels.jit import Array
from spark_fim.kernels.order_lines import join_runs, take_runs
from spark_fim.kernels.sets import Narrow, Sets, concatenate, keep_items, narrow, offsets_of, rows_by_part


class Shared(NamedTuple):
    """A column in which the lines of a basket agree, where they have a value."""

    name: str
    refusal: Callable[[str, object, object], InputError]  # From a basket's key, and two of its values.


class LineColumns(NamedTuple):
    keys: Sequence[str]
    item: str
    shared: Sequence[Shared] = ()
    amounts: Amounts | None = None

    @property
    def names(self) -> list[str]:
        names = [*self.keys, *(column.name for column in self.shared), self.item]
        return [*names, self.amounts.name] if self.amounts else names


class Runs(NamedTuple):
    keys: list[pa.Array]
    shared: list[pa.Array]
    sets: Sets | Narrow  # Of positions in `items`.
    items: pa.Array
    amounts: Array  # One for each of the sets' items, or empty.
    unlisted: Array  # How many more lines each run had than it has items, or empty.

    @classmethod
    def of(cls, table: pa.Table, columns: LineColumns) -> Runs:
        names = [*columns.keys, *(column.name for column in columns.shared)]
        labels = [keys.decoded(table[name]).combine_chunks() for name in names]
        offsets = np.flatnonzero(np.concatenate([[True], np.logical_or.reduce([*map(_changes, labels)]), [True]]))
        if len(offsets) <= len(table):
            labels = [column.take(offsets[:-1]) for column in labels]
        codes, items = keys.encode(table[columns.item])
        sets, amounts, unlisted = Sets(offsets, codes.astype(np.uint32)), np.zeros(0), np.zeros(0, np.int64)
        if columns.amounts:
            amounts = np.array(columns.amounts.read(table[columns.amounts.name].combine_chunks()))
        if items.null_count:
            is_item = np.asarray(items.is_valid())
            amounts = amounts[is_item[codes]] if columns.amounts else amounts
            sets, items = keep_items(sets, is_item[codes]), items.drop_null()
            sets = sets._replace(items=(np.cumsum(is_item) - 1).astype(np.uint32)[sets.items])
            unlisted = np.diff(offsets) - sets.lengths
        return cls(labels[: len(columns.keys)], labels[len(columns.keys) :], sets, items, amounts, unlisted)

    @property
    def working_bytes(self) -> int:
        """About the memory that joining them takes."""
        labels = sum(column.nbytes + 20 * len(column) for column in (*self.keys, *self.shared))
        return 3 * labels + 10 * len(self.sets.items) + 4 * self.amounts.nbytes + 5 * self.items.nbytes

    def lines(self, rows: Array) -> int:
        return int(self.sets.lengths[rows].sum() + (self.unlisted[rows].sum() if len(self.unlisted) else 0))

    def divided(self, part_of_run: Array, parts: int) -> Iterator[tuple[int, Runs]]:
        """Each part in few bytes. A run whose part is `parts` is in none."""
        whole = self.sets if isinstance(self.sets, Sets) else self.sets.widen()
        for part, rows in enumerate(rows_by_part(part_of_run, parts + 1)[:parts]):
            if len(rows):
                sets, amounts = take_runs(whole, self.amounts, rows)
                codes, items = narrowed(sets.items, self.items)
                own_keys, shared = ([column.take(rows) for column in own] for own in (self.keys, self.shared))
                unlisted = self.unlisted[rows] if len(self.unlisted) else self.unlisted
                yield part, Runs(own_keys, shared, narrow(sets._replace(items=codes)), items, amounts, unlisted)


class Baskets(NamedTuple):
    """Like `Runs`, with one for each key, and its items distinct and sorted."""

    keys: list[pa.Array]
    shared: list[pa.Array]
    items: pa.Array
    sets: Sets
    lines: Array
    sums: Array  # float64[items, 2], to be added up.

    @classmethod
    def of(cls, pieces: list[Runs], columns: LineColumns) -> Baskets:
        """Empties the list, to free its memory."""
        key_columns = [pa.chunked_array(column) for column in zip(*(piece.keys for piece in pieces), strict=True)]
        basket_of_run, examples = keys.encode_rows(key_columns, len(key_columns[0]))
        key_columns = [keys.take(column, examples) for column in key_columns]
        shared = [
            _agreed(pa.concat_arrays([piece.shared[at] for piece in pieces]), basket_of_run, key_columns, columns, at)
            for at in range(len(columns.shared))
        ]
        unlisted, starts = np.zeros(len(examples), np.int64), offsets_of(np.array([len(p.keys[0]) for p in pieces]))
        for start, piece in zip(starts, pieces, strict=False):
            rows = np.flatnonzero(piece.unlisted)
            np.add.at(unlisted, basket_of_run[start + rows], piece.unlisted[rows])
        sets, items = _under_one_dictionary(pieces)
        amounts = np.concatenate([piece.amounts for piece in pieces])
        pieces.clear()
        sets, lines, sums = join_runs(sets, amounts, basket_of_run, len(examples), len(items))
        return cls(key_columns, shared, items, sets, lines + unlisted, sums)

    def as_runs(self) -> Runs:
        """To be joined with more. An item comes twice if it has the two parts of a sum."""
        times = 2 if len(self.sums) else 1
        sets = Sets(self.sets.offsets * times, self.sets.items.repeat(times))
        return Runs(self.keys, self.shared, narrow(sets), self.items, self.sums.flatten(), self.lines - sets.lengths)


def narrowed(codes: Array, items: pa.Array) -> tuple[Array, pa.Array]:
    if items.nbytes < 2 * len(codes):  # Then the whole dictionary costs less than finding its used part.
        return codes, items
    codes, used = keys.encode_numbers(codes)
    return codes, items.take(used)


def describe_key(names: Sequence[str], key_columns: list[pa.Array], row: int) -> str:
    return ", ".join(f"{name}={own[row].as_py()}"[:100] for name, own in zip(names, key_columns, strict=True))


def _changes(column: pa.Array) -> Array:
    differs = pc.not_equal(column[1:], column[:-1])
    if column.null_count:
        differs = pc.coalesce(differs, pc.or_(column[1:].is_valid(), column[:-1].is_valid()))
    return np.asarray(differs)


def _under_one_dictionary(pieces: list[Runs]) -> tuple[Sets, pa.Array]:
    """Which is sorted."""
    codes, items = keys.encode(pa.chunked_array([piece.items for piece in pieces]))
    order = pc.sort_indices(items).to_numpy()
    starts, codes = offsets_of(np.array([len(p.items) for p in pieces])), np.argsort(order).astype(np.uint32)[codes]
    runs = [Narrow(p.sets.lengths, codes[at:].take(p.sets.items)) for at, p in zip(starts, pieces, strict=False)]
    return concatenate(runs), items.take(order)


def _agreed(
    values: pa.Array, basket_of_run: Array, key_columns: list[pa.Array], columns: LineColumns, at: int
) -> pa.Array:
    """Each basket's one value, or null."""
    if (is_unknown := is_missing(values)).any():
        values, basket_of_run = values.filter(pa.array(~is_unknown)), basket_of_run[~is_unknown]
    example = np.full(len(key_columns[0]), -1, np.int32)
    example[basket_of_run] = np.arange(len(values), dtype=np.int32)
    chosen = values.take(pa.array(example, mask=example < 0))
    if pc.any(differs := pc.not_equal(chosen.take(basket_of_run), values)).as_py():
        basket = int(basket_of_run[np.argmax(differs)])
        found = values.filter(pa.array(basket_of_run == basket)).unique().sort()
        raise columns.shared[at].refusal(describe_key(columns.keys, key_columns, basket), *found[:2].to_pylist())
    return chosen
