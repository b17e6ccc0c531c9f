"""Generating rules in the tasks.

A batch of candidate rules takes two look-ups: its antecedents' counts, which prune it by confidence, and then
its consequents'. If the table of counts fits a task, each task has a copy. Otherwise it is sharded by hash,
and batches travel to the shard that they need next.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import numpy as np

from spark_fim.engine.family import Family
from spark_fim.engine.run import Run
from spark_fim.errors import InputError
from spark_fim.kernels.entries import Itemsets, join_itemsets
from spark_fim.kernels.jit import Array
from spark_fim.kernels.packing import hash_sets, rows_by_hash
from spark_fim.kernels.row_index import index_rows
from spark_fim.kernels.rules import Rules, Sides, join_rules, split_further, unsplit
from spark_fim.kernels.sets import Sets, sum_rows
from spark_fim.runners.stream import Inbox, Stream

_BATCH_ITEMS = 1 << 21
_MAX_COPIES = 32


class Needs(Enum):
    ANTECEDENT_COUNTS = 1
    CONSEQUENT_COUNTS = 2
    NOTHING = 3


class Batch(NamedTuple):
    needs: Needs
    rules: Rules
    best_confidence: float = 0.0  # Among the allowed candidates that it came from, kept or not.


class CountTable(NamedTuple):
    """The counts of every side that a rule can have."""

    itemsets: Stream[Itemsets]
    items: float  # An upper bound on its size.


class _Lookup:
    def __init__(self, parts: Sequence[Itemsets]) -> None:
        self.itemsets = join_itemsets(parts)
        self._index = index_rows(self.itemsets.sets)[0]

    def counts_of(self, sets: Sets) -> Array:
        rows = self._index.find(sets)
        if (rows < 0).any():
            raise InputError("The result lacks the count of a subset of one of its itemsets. Mine again.")
        return self.itemsets.counts[rows]


@dataclass(frozen=True)
class _Generator:
    sides: Sides
    min_confidence: float

    def split(self, rules: Rules) -> Iterator[Batch]:
        return (Batch(Needs.ANTECEDENT_COUNTS, each) for each in split_further(rules, self.sides, _BATCH_ITEMS))

    def advance(self, table: _Lookup, batch: Batch) -> Iterator[Batch]:
        needs, rules, best = batch
        if needs is Needs.NOTHING:
            yield batch
        elif needs is Needs.CONSEQUENT_COUNTS:
            yield Batch(Needs.NOTHING, rules._replace(consequent_counts=table.counts_of(rules.consequents)), best)
        else:
            rules = rules._replace(antecedent_counts=table.counts_of(rules.antecedents))
            confidences = rules.counts / rules.antecedent_counts
            is_confident, is_allowed = confidences >= self.min_confidence, np.True_
            if not self.sides.in_antecedent.all():
                is_allowed = sum_rows(rules.antecedents, ~self.sides.in_antecedent[rules.antecedents.items]) == 0
            best = float(confidences.max(initial=0, where=is_allowed))
            yield Batch(Needs.CONSEQUENT_COUNTS, rules.take(is_confident & is_allowed), best)
            # Moving more items to the consequent can only lower the confidence.
            if rules.consequents.lengths.max(initial=0) < self.sides.max_consequent:
                yield from self.split(rules.take(is_confident))

    def finish(self, table: _Lookup, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            yield from [batch] if batch.needs is Needs.NOTHING else self.finish(table, self.advance(table, batch))


def generate(run: Run, family: Family, table: CountTable | None, sides: Sides, min_confidence: float) -> Stream[Batch]:
    """The finished batches. With no table, the family lists all its own subsets."""
    generator, budget = _Generator(sides, min_confidence), max(run.settings.task_items // 4, 1)
    family_items = family.total * family.longest
    if family_items > budget:  # That bound is loose, and sharding costs more than a job to measure.
        family_items = sum(length * sets for length, sets in family.count_lengths().items())
    table_items = table.items if table else family_items
    if max(family_items, table_items) <= budget:
        tasks = min(run.slots, _MAX_COPIES, math.ceil(family_items / 10_000) or 1)
        if table is None:
            return family.itemsets.then(_copy, tasks).shuffle(tasks).then(_generate_own_share, generator, tasks)
        copies = table.itemsets.then(_copy, tasks)
        return family.itemsets.then(_shard, tasks).shuffle(tasks, after=copies).then(_generate_dealt, generator)

    tasks = run.tasks_for(family_items * family.longest, least=table_items / budget)
    shards = (table.itemsets if table else family.itemsets).then(_shard, tasks)
    flow = family.itemsets.then(_first_candidates, generator)
    for _ in range(sides.max_consequent + 1):
        flow = flow.then(_route, tasks).shuffle(tasks, after=shards).then(_advance_all, generator)
    return flow.then(_gathered)


def _copy(tasks: int, stream: Iterator[Itemsets]) -> Iterator[tuple[int, Itemsets]]:
    for itemsets in map(Itemsets.narrow, stream):
        yield from ((task, itemsets) for task in range(tasks))


def _shard(tasks: int, stream: Iterator[Itemsets]) -> Iterator[tuple[int, Itemsets]]:
    for itemsets in stream:
        for task, rows in rows_by_hash(hash_sets(itemsets.sets), tasks):
            yield task, itemsets.take(rows).narrow()


def _generate_own_share(generator: _Generator, tasks: int, inboxes: Iterator[Inbox[Itemsets]]) -> Iterator[Batch]:
    for inbox in inboxes:
        table = _Lookup(list(inbox.pieces))
        # By hash, not by position: the parts may reach each task in another order.
        own = hash_sets(table.itemsets.sets) % np.uint64(tasks) == inbox.task
        yield from _generate_from(generator, table, table.itemsets.take(own))


def _generate_dealt(generator: _Generator, inboxes: Iterator[Inbox[Itemsets]]) -> Iterator[Batch]:
    for inbox in inboxes:
        table = _Lookup(inbox.first)
        for itemsets in inbox.pieces:
            yield from _generate_from(generator, table, join_itemsets([itemsets]))


def _generate_from(generator: _Generator, table: _Lookup, itemsets: Itemsets) -> Iterator[Batch]:
    return generator.finish(table, generator.split(unsplit(itemsets)))


def _first_candidates(generator: _Generator, stream: Iterator[Itemsets]) -> Iterator[Batch]:
    for itemsets in stream:
        yield from generator.split(unsplit(itemsets))


def _gathered(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Small batches joined. Otherwise each round would cut every piece into as many again as there are tasks."""
    pending: dict[Needs, list[Batch]] = {}
    sizes: Counter[Needs] = Counter()

    def joined(needs: Needs) -> Batch:
        parts, sizes[needs] = pending.pop(needs), 0
        return Batch(needs, join_rules([part.rules for part in parts]), max(part.best_confidence for part in parts))

    for batch in batches:
        pending.setdefault(batch.needs, []).append(batch)
        sizes[batch.needs] += len(batch.rules.antecedents.items)
        if sizes[batch.needs] >= _BATCH_ITEMS:
            yield joined(batch.needs)
    yield from map(joined, list(pending))


def _route(tasks: int, batches: Iterator[Batch]) -> Iterator[tuple[int, Batch]]:
    for batch in _gathered(batches):
        rules = batch.rules
        side = rules.consequents if batch.needs is Needs.CONSEQUENT_COUNTS else rules.antecedents
        for task, rows in list(rows_by_hash(hash_sets(side), tasks)) or [(0, np.empty(0, np.int64))]:
            yield task, batch._replace(rules=rules.take(rows).narrow())


def _advance_all(generator: _Generator, inboxes: Iterator[Inbox[Batch]]) -> Iterator[Batch]:
    for inbox in inboxes:
        table = _Lookup(inbox.first)
        for batch in inbox.pieces:
            yield from generator.advance(table, batch._replace(rules=join_rules([batch.rules])))
