"""How well rules predict held-out baskets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.batches import gather_batches, list_array, list_lengths
from spark_fim.encoding.columns import Columns
from spark_fim.encoding.hierarchy import Hierarchy
from spark_fim.encoding.keys import value_keys
from spark_fim.encoding.vocabulary import encode_table, to_lists
from spark_fim.errors import InputError, check_whole
from spark_fim.kernels.jit import Array
from spark_fim.kernels.packing import hash_sets
from spark_fim.kernels.sets import from_lengths, keep_items, take_rows
from spark_fim.rules.matcher import DEFAULT_TOP_N, Matcher, build_matcher, rules_schema
from spark_fim.rules.recommendation import add_offers, open_both, why_none_match
from spark_fim.runners.protocol import Runner
from spark_fim.runners.summaries import COUNT, count_rows, first_in_each
from spark_fim.runners.table import Table

_BATCH_ITEMS = 1 << 20


@dataclass(frozen=True)
class Evaluation:
    baskets: int
    """Held-out baskets with at least two items. Each had one hidden."""
    top_n: int
    hit_rate: float
    """The share of baskets whose hidden item was recommended."""
    coverage: float
    """The share of baskets that got any recommendation."""
    baseline_hit_rate: float
    """The same two for recommending the bestsellers that each basket lacks."""
    baseline_coverage: float

    def to_dict(self) -> dict[str, float]:
        return asdict(self)

    def __str__(self) -> str:
        return (
            f"Top {self.top_n} for {self.baskets:,} baskets: rules hit {self.hit_rate:.1%} and cover "
            f"{self.coverage:.1%}; bestsellers hit {self.baseline_hit_rate:.1%} and cover {self.baseline_coverage:.1%}"
        )


def evaluate(
    runner: Runner,
    rules: Any,
    held_out: Any,
    top_n: int = DEFAULT_TOP_N,
    *,
    rank_by: str = "confidence",
    min_lift: float | None = 1.0,
    items_col: str = "items",
    group_by: str | Sequence[str] | None = None,
    hierarchy: Any = None,
    seed: int = 0,
    **reading: Any,
) -> Evaluation:
    """Hide an item of each basket, and see whether the rest leads the rules, or the bestsellers, to it."""
    check_whole("top_n", top_n)
    check_whole("seed", seed, 0)
    table, columns, by_rules = open_both(
        runner, rules, held_out, rank_by, min_lift, items_col, group_by, hierarchy, reading
    )
    if message := why_none_match(table, columns, by_rules):
        raise InputError(message)
    trials, own = _trials(table, replace(columns, hierarchy=None), int(seed))
    longest = max(trials.batches(["visible"]).map(_longest).collect(), default=0)
    by_sales = _bestsellers(trials, own, int(top_n) + longest)
    trials = add_offers(trials, replace(own, hierarchy=columns.hierarchy), by_rules, "rules", top_n, explain=False)
    trials = add_offers(trials, own, by_sales, "sales", top_n, explain=False)
    scored = trials.batches(["hidden", "rules", "sales"]).map(_score, columns.hierarchy).collect()
    baskets, *scores = sum(scored, np.zeros(5, np.int64)).tolist()
    if baskets == 0:
        raise InputError("No held-out basket has two or more items, so there is none to hide an item from.")
    return Evaluation(baskets, int(top_n), *(score / baskets for score in scores))


def _trials(baskets: Table, columns: Columns, seed: int) -> tuple[Table, Columns]:
    """The table [groups, visible, hidden] of baskets that each have one item hidden."""
    groups = [pa.field(f"group{at}", field.type) for at, field in enumerate(columns.groups)]
    schema = pa.schema([*groups, ("visible", pa.list_(columns.item_type)), ("hidden", columns.item_type)])
    batches = baskets.batches(columns.names).merge_tasks().then(_hide_one, columns, schema.names, seed)
    return Table.of_stream(batches, schema), Columns(schema.field("visible"), tuple(groups))


def _hide_one(
    columns: Columns, names: list[str], seed: int, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """The choice hangs on a basket's content, so it is the same however the rows are partitioned."""
    for table in gather_batches(batches, _BATCH_ITEMS, columns.items.name):
        encoded = encode_table(table, columns.items.name, columns.group_names)
        if (is_tried := encoded.baskets.lengths > 1).any():
            vocabulary = encoded.vocabulary.by_value()
            baskets = take_rows(encoded.recoded(vocabulary.codebook), is_tried)
            places = baskets.offsets[:-1] + (_draws(encoded.hashes[is_tried], seed) >> 1).astype(int) % baskets.lengths
            is_visible = np.ones(len(baskets.items), np.bool_)
            is_visible[places] = False
            values, groups = vocabulary.values, vocabulary.group_columns(vocabulary.groups_of(baskets))
            visible, hidden = to_lists(keep_items(baskets, is_visible), values), values.take(baskets.items[places])
            yield pa.RecordBatch.from_arrays([*groups, visible, hidden], names)


def _draws(hashes: Array, seed: int) -> Array:
    words = np.column_stack([hashes, np.full(len(hashes), seed % 2**64, np.uint64)]).view(np.uint32)
    return hash_sets(from_lengths(np.full(len(hashes), 4), words.ravel()))


def _longest(trials: pa.RecordBatch) -> int:
    return int(list_lengths(trials.column(0)).max())


def _bestsellers(trials: Table, columns: Columns, enough: int) -> Matcher:
    """Rules with empty antecedents, from the visible items only, so that no hidden item leaks."""
    schema = rules_schema([field.type for field in columns.groups], columns.item_type)
    groups = schema.names[: len(columns.groups)]
    sold = pa.schema([*(schema.field(name) for name in groups), ("item", columns.item_type)])
    counted = count_rows(
        Table.of_stream(trials.batches(columns.names).map(_sales, sold.names), sold), together_by=len(sold)
    )
    none = sold.append(pa.field(COUNT, pa.int64())).empty_table()
    best = _best_selling(
        groups, enough, pa.concat_tables([none, *counted.map(_best_selling, groups, enough).collect()])
    )
    items, counts, places = best["item"].combine_chunks(), best[COUNT], np.arange(len(best) + 1)
    sides = list_array(places * 0, items[:0]), list_array(places, items)
    return build_matcher(pa.table([*best.columns[: len(groups)], *sides, *[counts] * 4], schema.names).cast(schema))


def _sales(names: list[str], trials: pa.RecordBatch) -> pa.RecordBatch:
    visible, *groups = trials.columns
    rows = visible.value_parent_indices()
    return pa.RecordBatch.from_arrays([*(group.take(rows) for group in groups), visible.values], names)


def _best_selling(groups: list[str], enough: int, counted: pa.Table) -> pa.Table:
    return first_in_each(counted, groups, [(COUNT, "descending"), ("item", "ascending")], enough)


def _score(hierarchy: Hierarchy | None, trials: pa.RecordBatch) -> Array:
    """The number of baskets, then the hits and baskets covered of each column of offers."""
    plain, by_rules, by_sales = trials.columns
    scores = [len(trials)]
    for offers, hidden in ((by_rules, hierarchy.named(plain) if hierarchy else plain), (by_sales, plain)):
        lengths = list_lengths(offers)
        wanted = hidden.take(np.repeat(np.arange(len(lengths)), lengths))
        hits = pc.equal(_keys(offers.flatten()), _keys(wanted))
        scores += [hits.true_count, int(np.count_nonzero(lengths))]
    return np.array(scores)


def _keys(items: pa.Array) -> pa.Array:
    return items if pa.types.is_integer(items.type) else value_keys(items)
