"""Recommending from more rules than a task can hold.

A task then holds its share of the baskets instead, with their best offers so far, and the rules pass through it a
shard at a time.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.batches import join_batches, list_array, list_lengths, select
from spark_fim.encoding.columns import Columns
from spark_fim.encoding.keys import decoded, encode_rows, row_keys
from spark_fim.encoding.sizes import value_bytes
from spark_fim.encoding.types import is_text
from spark_fim.io.bins import binned
from spark_fim.kernels.jit import Array
from spark_fim.kernels.sets import offsets_of
from spark_fim.rules.matcher import OFFER_ORDER, Matcher, build_matcher, encode_carts, explanation_type
from spark_fim.runners.stream import Inbox, Stream
from spark_fim.runners.summaries import sort_rows
from spark_fim.runners.table import Table
from spark_fim.runners.task import current_task

HELD_BYTES = 64 << 20  # Of rules in Arrow's form. Up to this, one index travels with every task.
SHARD_BYTES = 24 << 20
BASKET_BYTES = 32 << 20  # For one task, with their offers, which take several times this while they are merged.
_OFFER_BYTES = 64
_USUAL_OFFERS = 100  # For a basket, where there is no limit.
_PIECES_PER_TASK = 8
_MATCHED_BYTES = 1 << 29  # Matching baskets of this size with a shard is worth sending the rules once more.

_Piece = tuple[tuple[int, int], pa.RecordBatch]  # Baskets, after their place in the input.


class Shards(NamedTuple):
    rules: Table  # As `build_matcher` takes them.
    size: int
    bytes: int
    group_keys: pa.Array
    telling_items: pa.Array  # Enough of the items to tell whether the rules can match some baskets.

    @classmethod
    def of(cls, rules: Table) -> Shards:
        """Measures the rules, which takes a pass."""
        none = 0, 0, row_keys([], 0), list[str]()
        sizes, weights, keys, items = zip(none, *rules.batches().map(_measured).collect(), strict=True)
        telling = pa.array(sorted(set().union(*items)), pa.string())
        return cls(rules, sum(sizes), sum(weights), pa.concat_arrays(keys).unique(), telling)

    @property
    def item_type(self) -> pa.DataType:
        return self.rules.schema.field("antecedent").type.value_type

    def offered_to(
        self, baskets: Table, columns: Columns, name: str, top_n: int, explain: bool
    ) -> Stream[pa.RecordBatch]:
        """The baskets in their order, each with its offers. Measuring them takes a pass now."""
        row_bytes, weights = _OFFER_BYTES * min(top_n, _USUAL_OFFERS), Counter[int]()
        for task, weight in baskets.batches().map(_weighed, row_bytes).collect():
            weights[task] += weight
        total = weights.total()
        worthwhile = min(total * self.bytes // SHARD_BYTES // _MATCHED_BYTES, baskets.runner.slots())
        tasks = max(worthwhile, math.ceil(total / BASKET_BYTES), 1)
        starts = dict(zip(order := sorted(weights), accumulate((weights[at] for at in order), initial=0), strict=False))
        dealt = baskets.batches().then(_deal_baskets, starts, total // tasks + 1, tasks, row_bytes)
        inboxes = self.rules.batches().then(_send_shards, SHARD_BYTES, tasks).shuffle(tasks, after=dealt)
        return inboxes.then(_match_shards, columns, self.item_type, name, top_n, explain)


def _measured(rules: pa.RecordBatch) -> tuple[int, int, pa.Array, list[str]]:
    groups = rules.columns[: rules.schema.names.index("antecedent")]
    examples = encode_rows(groups, len(rules))[1]
    keys = row_keys([column.take(examples) for column in groups], len(examples))
    telling = [item for side in ("antecedent", "consequent") for item in _telling(pc.list_flatten(rules.column(side)))]
    return len(rules), rules.nbytes, keys, telling


def _telling(items: pa.Array) -> list[str]:
    """Every bin, and one other item: if there is any, one that is not "column=value"."""
    if not is_text((items := decoded(items.unique())).type):
        return []
    plain = items.filter(pc.invert(pc.match_substring(items, "=")))
    return [*binned(items), *(plain if len(plain) else items)[:1].to_pylist()]


def _weighed(row_bytes: int, baskets: pa.RecordBatch) -> tuple[int, int]:
    return current_task().number, sum(int(value_bytes(column).sum()) for column in baskets.columns) + row_bytes * len(
        baskets
    )


def _slices(batch: pa.RecordBatch, weight: int, most: int) -> Iterator[tuple[pa.RecordBatch, float]]:
    step = max(len(batch) * most // max(weight, 1), 1)
    for start in range(0, len(batch), step):
        yield (part := batch.slice(start, step)), weight * len(part) / len(batch)


def _deal_baskets(
    starts: dict[int, int], share: int, tasks: int, row_bytes: int, batches: Iterator[pa.RecordBatch]
) -> Iterator[tuple[int, _Piece]]:
    source = current_task().number
    place = float(starts.get(source, 0))
    for batch in batches:
        for part, weight in _slices(batch, _weighed(row_bytes, batch)[1], share // _PIECES_PER_TASK):
            yield min(int(place // share), tasks - 1), ((source, int(place)), part)
            place += weight


def _send_shards(shard_bytes: int, tasks: int, batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[int, Matcher]]:
    def shard(parts: list[pa.RecordBatch]) -> Iterator[tuple[int, Matcher]]:
        if parts:
            matcher = build_matcher(pa.Table.from_batches(parts))
            yield from ((task, matcher) for task in range(tasks))

    pending, filled = [], 0.0
    for batch in batches:
        for part, weight in _slices(batch, batch.nbytes, shard_bytes // _PIECES_PER_TASK):
            pending.append(part)
            if (filled := filled + weight) >= shard_bytes:
                yield from shard(pending)
                pending, filled = [], 0.0
    yield from shard(pending)


def _match_shards(
    columns: Columns, item_type: pa.DataType, name: str, top_n: int, explain: bool, inboxes: Iterator[Inbox[Matcher]]
) -> Iterator[pa.RecordBatch]:
    read = pa.schema([field.with_nullable(True) for field in (columns.items, *columns.groups)])
    for inbox in inboxes:
        batches = [batch for _, batch in sorted(inbox.first, key=lambda piece: piece[0])]
        own = (select([*map(batch.schema.names.index, read.names)], None, batch) for batch in batches)
        baskets = join_batches(read, own)
        best = _best_of_all(columns, baskets, item_type, top_n, inbox.pieces)
        fields = [best[field.name].combine_chunks() for field in explanation_type(item_type)]
        offers = pa.StructArray.from_arrays(fields, fields=list(explanation_type(item_type))) if explain else fields[0]
        offsets, start = offsets_of(np.bincount(best["row"].to_numpy(), minlength=len(baskets))), 0
        for batch in batches:
            edges, start = offsets[start : start + len(batch) + 1], start + len(batch)
            lists = list_array(edges - edges[0], offers.take(np.arange(edges[0], edges[-1])))
            yield pa.RecordBatch.from_arrays([*batch.columns, lists], [*batch.schema.names, name])


def _best_of_all(
    columns: Columns, baskets: pa.Table, item_type: pa.DataType, top_n: int, shards: Iterator[Matcher]
) -> pa.Table:
    encoded = encode_carts(columns, baskets)
    schema = pa.schema([("row", pa.int64()), ("rank", pa.float64()), *explanation_type(item_type)])
    found, bars = [schema.empty_table()], np.full(len(baskets), -np.inf)
    for shard in shards:
        offers = shard.offers_for(encoded, top_n)
        rows = np.repeat(np.arange(len(baskets)), offers.lengths)
        ranks = shard.figures["rank"].take(shard.rule_of[offers.items])
        hopeful = np.flatnonzero(~(ranks.to_numpy() < bars[rows]))  # An undefined rank compares as false.
        explained = shard.explained(offers.items[hopeful]).flatten()
        found.append(pa.table([rows[hopeful], ranks.take(hopeful), *explained], schema=schema))
        if 2 * sum(map(len, found[1:])) > len(found[0]):
            found = [_merged(found, top_n, bars)]
    return _merged(found, top_n, bars) if len(found) > 1 else found[0]


def _merged(found: Sequence[pa.Table], top_n: int, bars: Array) -> pa.Table:
    """Each row's best offers, one for an item. Raises the bars of the rows that have `top_n`."""
    offers = pa.concat_tables(found)
    keys = offers.append_column("length", pa.array(list_lengths(offers["antecedent"])))
    keys = keys.append_column("place", pa.array(np.arange(len(offers))))
    order = sort_rows(keys, [("row", "ascending"), *OFFER_ORDER])["place"].to_numpy()
    order = order[np.sort(np.unique(encode_rows([offers["row"], offers["item"]], len(offers))[0][order], True)[1])]
    rows = offers["row"].to_numpy()[order]
    places = np.arange(len(rows)) - np.searchsorted(rows, rows)
    is_last = places == top_n - 1
    bars[rows[is_last]] = pc.take(offers["rank"], order[is_last]).to_numpy()
    return offers.take(order[places < top_n])
