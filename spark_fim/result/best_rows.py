"""The best rules or itemsets of a table of any size, by several measures and in every group, in one pass."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_fim.display.columns import LISTS, STRENGTH, is_number
from spark_fim.encoding.batches import gather_batches, join_batches, list_lengths
from spark_fim.encoding.keys import encode_rows
from spark_fim.kernels.jit import Array
from spark_fim.runners.stream import Inbox
from spark_fim.runners.summaries import sort_rows
from spark_fim.runners.table import Table

_ITEMS_AT_ONCE = 1 << 21
_FEW_ROWS = 1000  # They are sorted sooner than sifted, and every task may send the driver as many.
_PLACE = "spark_fim_place"


class Best(NamedTuple):
    rows: pa.Table  # In the default order. Rules have a last column of their strength.
    measures: list[str]
    depth: int  # It holds at least this many of the best by each measure, in each group that has them.


class _Plan(NamedTuple):
    schema: pa.Schema
    order: list[str]  # The measures of the default order.
    measures: list[str]
    groups: Sequence[str]
    most: int


def evidence(schema: pa.Schema, groups: Sequence[str] = ()) -> str | None:
    """The column that says how well a row is supported. One repeat shopper can fill `freq`, but not `customers`."""
    return next(iter(_numeric(schema, ("customers", "freq", "support"), groups)), None)


def _numeric(schema: pa.Schema, names: Iterable[str], groups: Sequence[str]) -> list[str]:
    own = {field.name for field in schema if is_number(field.type)} - {*groups}
    return [name for name in names if name in own]


def best_rows(
    table: Table, most: int, groups: Sequence[str] = (), *, measures: Sequence[str] = (), in_each_group: bool = False
) -> Best:
    """At most so many rows, shared evenly between the default order and these measures, and if asked the groups.

    Rules go by strength, and itemsets by count. Ties go to the shorter row, and then to the items.
    """
    if "antecedent" in table.columns:
        schema = table.schema.append(pa.field(STRENGTH, pa.float64()))
        table = table.map(schema, _with_strength, evidence(table.schema, groups))
    order = _numeric(table.schema, (STRENGTH, "confidence") if STRENGTH in table.columns else ("freq",), groups)
    ranked = list(dict.fromkeys([*order[:1], *_numeric(table.schema, measures, groups)]))
    plan = _Plan(table.schema, order, ranked, groups if in_each_group else (), most)
    if most == 0:
        return Best(table.schema.empty_table(), ranked, 0)
    parts = table.batches().merge_tasks()
    if table.rows is None or table.rows > most:
        parts = parts.then(_sift, plan)
        if most > _FEW_ROWS:
            parts = parts.map(_to_one_task).shuffle(1).then(_pieces).then(_sift, plan)
    rows = _placed(plan, join_batches(plan.schema, parts.collect()))
    places = rows[_PLACE].to_numpy()
    chosen = np.argsort(places, kind="stable")
    depth = places[chosen[most]] if len(rows) > most else places.max(initial=-1) + 1
    return Best(rows.take(np.sort(chosen[:most])).drop([_PLACE]), ranked, int(depth))


def _floats(rows: pa.Table | pa.RecordBatch, name: str) -> Array:
    return np.asarray(rows.column(name).cast(pa.float64(), safe=False))


def _with_strength(weight: str | None, batch: pa.RecordBatch) -> list[pa.Array]:
    with np.errstate(divide="ignore", invalid="ignore"):
        strength = np.log(_floats(batch, "lift")) * (_floats(batch, weight) if weight else 1)
    return [*batch.columns, pa.array(strength, from_pandas=True)]


def _to_one_task(batch: pa.RecordBatch) -> tuple[int, pa.RecordBatch]:
    return 0, batch


def _pieces(inboxes: Iterator[Inbox[pa.RecordBatch]]) -> Iterator[pa.RecordBatch]:
    return (piece for inbox in inboxes for piece in inbox.pieces)


def _sift(plan: _Plan, batches: Iterator[pa.RecordBatch]) -> list[pa.RecordBatch]:
    """All the rows that may be among the best of the whole table."""
    pool = plan.schema.empty_table()
    for rows in gather_batches(batches, _ITEMS_AT_ONCE, _lists(plan.schema)[0]):
        pool = _contenders(plan, join_batches(plan.schema, pool.to_batches() + _contenders(plan, rows).to_batches()))
        if len(pool) > 2 * plan.most * len(plan.measures):
            pool = _placed(plan, pool).drop([_PLACE])
    return (_placed(plan, pool).drop([_PLACE]) if len(pool) > plan.most else pool).to_batches()


def _lists(schema: pa.Schema) -> list[str]:
    return [name for name in LISTS if name in schema.names]


def _key(rows: pa.Table, name: str) -> Array:
    """Lowest for the best row."""
    values = _floats(rows, name)
    return np.where(np.isnan(values), np.inf, values if name == "rank" else -values)


def _default_keys(plan: _Plan, rows: pa.Table) -> list[Array]:
    lengths = np.sum([list_lengths(rows[name]) for name in _lists(plan.schema)], axis=0)
    return [*(_key(rows, name) for name in plan.order), lengths]


def _groups_and_quota(plan: _Plan, rows: pa.Table) -> tuple[Array, Array, int]:
    """Each row's group, their sizes, and the fewest rows from each that add up to `most`. More rows never raise it."""
    codes = encode_rows([rows[name] for name in plan.groups], len(rows))[0]
    sizes, low, high = np.bincount(codes), 1, plan.most
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if np.minimum(sizes, middle).sum() >= plan.most else (middle + 1, high)
    return codes, sizes, low


def _contenders(plan: _Plan, rows: pa.Table) -> pa.Table:
    """Thins out the large groups in linear time, so that few rows are ever sorted."""
    codes, sizes, quota = _groups_and_quota(plan, rows)
    is_large = sizes > max(quota, _FEW_ROWS)
    if not is_large.any():
        return rows
    keep, by_group, ends = ~is_large[codes], np.argsort(codes, kind="stable"), np.cumsum(sizes)
    ties = _default_keys(plan, rows)
    for keys in [ties, *([_key(rows, name), *ties] for name in plan.measures[1:])]:
        for end, size in zip(ends[is_large], sizes[is_large], strict=True):
            tied, room = by_group[end - size : end], quota
            for key in keys:
                own = key[tied]
                bar = np.partition(own, room - 1)[room - 1]
                keep[tied[own < bar]] = True
                tied, room = tied[own == bar], room - int((own < bar).sum())
            keep[tied] = True
    return rows.filter(keep)


def _placed(plan: _Plan, rows: pa.Table) -> pa.Table:
    """The rows within their group's quota by some measure, in the default order, each with its best place."""
    keys = _default_keys(plan, rows)
    plain = [at for at, field in enumerate(plan.schema) if not pa.types.is_nested(field.type)]
    columns = [*keys, *(rows[name] for name in _lists(plan.schema)), *map(rows.column, plain), np.arange(len(rows))]
    names = [str(at) for at in range(len(columns))]
    rows = rows.take(sort_rows(pa.table(columns, names), [(name, "ascending") for name in names])[names[-1]])
    codes, sizes, quota = _groups_and_quota(plan, rows)
    within = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    places = np.full(len(rows), plan.most)
    for by in [[], *([_key(rows, name)] for name in plan.measures[1:])]:
        order = np.lexsort([*by, codes])
        places[order] = np.minimum(places[order], within)
    return rows.append_column(_PLACE, pa.array(places)).filter(places < quota)
