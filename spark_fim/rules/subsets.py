"""Counting the sides of rules for a result that does not list all its subsets."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from spark_fim.engine import counting
from spark_fim.engine.database import Database
from spark_fim.engine.family import Family
from spark_fim.engine.view import View
from spark_fim.errors import LimitError
from spark_fim.kernels.entries import Itemsets
from spark_fim.kernels.packing import hash_sets, rows_by_hash
from spark_fim.kernels.row_index import distinct_rows
from spark_fim.kernels.rules import Rules, Sides, consequent_choices, split_further, unsplit
from spark_fim.kernels.sets import Narrow, Sets, concatenate, even_ranges, narrow, slice_rows, take_rows, tiles
from spark_fim.kernels.trie import from_itemsets
from spark_fim.rules.generation import CountTable
from spark_fim.runners.stream import Inbox

_BATCH_ITEMS = 1 << 22


def count_subsets(db: Database, family: Family, max_consequent: int) -> CountTable:
    """Count both sides of every rule with up to `max_consequent` consequent items, in the baskets."""
    settings = db.run.settings
    volume = 0
    for length, itemsets in family.count_lengths().items():
        for rules in consequent_choices(length, max_consequent):
            volume += itemsets * rules * length
            if volume > settings.max_subset_items:
                raise LimitError(
                    f"Rules need the counts of subsets that this result does not list, and those hold over "
                    f"{settings.max_subset_items:,} items (Settings.max_subset_items). Lower max_consequent, or "
                    "mine with a higher threshold or a max_length."
                )
    tasks = max(math.ceil(volume / max(settings.task_items // 2, 1)), 1)
    anywhere = np.ones(family.vocabulary.size, np.bool_)
    needed = family.itemsets.then(_send_sides, Sides(anywhere, anywhere, max_consequent), tasks).shuffle(tasks)

    # Read the baskets in the family's codes, and without the `containing` filter that hid some of them.
    everything = replace(db, vocabulary=family.vocabulary, view=View(family.vocabulary.codebook))
    runner, streams, items = db.run.runner, [], 0
    for piece in needed.map(_distinct).iterate():
        for sets in tiles(piece.widen(), 2 * settings.slice_candidates):
            trie, node_of = from_itemsets(sets)
            counts = counting.count(everything, trie, "count subsets for rules", sets.rows).counts[node_of]
            parts = even_ranges(sets.offsets, _BATCH_ITEMS)
            counted = [Itemsets(slice_rows(sets, start, stop), counts[start:stop]).narrow() for start, stop in parts]
            streams.append(runner.deal(counted, 1))
            items += len(sets.items)
    return CountTable(runner.union(streams or [runner.deal([], 1)]).map(Itemsets.widen), items)


def _unique(sets: Sets) -> Sets:
    return take_rows(sets, distinct_rows(sets)[0])


def _all_splits(rules: Rules, sides: Sides) -> Iterator[Rules]:
    for each in split_further(rules, sides, _BATCH_ITEMS):
        yield each
        yield from _all_splits(each, sides)


def _send_sides(sides: Sides, tasks: int, stream: Iterator[Itemsets]) -> Iterator[tuple[int, Narrow]]:
    for itemsets in stream:
        for rules in _all_splits(unsplit(itemsets), sides):
            sets = _unique(concatenate([rules.antecedents, rules.consequents]))
            yield from ((task, narrow(take_rows(sets, rows))) for task, rows in rows_by_hash(hash_sets(sets), tasks))


def _distinct(inbox: Inbox[Narrow]) -> Narrow:
    return narrow(_unique(concatenate(list(inbox.pieces))))
