"""From a table of baskets to a database that algorithms can read."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from copy import copy
from functools import cached_property, partial
from typing import Any, NamedTuple

import pyarrow as pa

from spark_fim.encoding.columns import Columns
from spark_fim.encoding.keys import positions_in, value_keys
from spark_fim.encoding.lookalikes import notes_on_near_misses
from spark_fim.encoding.vocabulary import Vocabulary
from spark_fim.engine import blocks, census
from spark_fim.engine.amounts import Scale
from spark_fim.engine.blocks import (
    BLOCK,
    DETAILED,
    IN_HIERARCHY,
    ITEM_BYTES,
    SAMPLE,
    TOO_LONG,
    VOCABULARY,
    Block,
    Summary,
)
from spark_fim.engine.census import Census, ItemFilter
from spark_fim.engine.database import Database
from spark_fim.engine.proof import Proof
from spark_fim.engine.run import Run
from spark_fim.engine.view import View
from spark_fim.errors import InputError, some_of, warn
from spark_fim.kernels.jit import Array
from spark_fim.report import describe_left_out
from spark_fim.runners.parquet import READ_DIRECTLY
from spark_fim.runners.stream import Inbox, Stream
from spark_fim.runners.table import Table
from spark_fim.runners.task import left_out
from spark_fim.runners.threads import ThreadRunner

_CENSUS_WEIGHT = 4  # An entry of a vocabulary takes about the memory of this many plain counts.
_TASKS_PER_SLOT = 4


class PackedBaskets:
    """Packs on construction. The blocks live in the run's scratch storage."""

    def __init__(self, run: Run, table: Table, columns: Columns, max_basket_size: int | None) -> None:
        self.run, self.columns = run, columns
        with run.step("pack"):
            batches = table.batches(columns.names).merge_tasks()
            self._stored = run.scratch.keep(batches.then(blocks.pack, columns, max_basket_size, run.settings), 5)
        summaries: list[Summary] = self._stored.notes
        self._summaries, self.ledger = summaries, self._stored.ledger
        self.proof = Proof.total(summary.proof for summary in summaries)
        self.sizes: Counter[int] = sum((summary.sizes for summary in summaries), Counter())
        self.items = sum(size * baskets for size, baskets in self.sizes.items())
        self._name_load = sum(summary.vocabulary_bytes for summary in summaries) // ITEM_BYTES
        self._census_load = max(sum(summary.codes for summary in summaries) * _CENSUS_WEIGHT, self._name_load)
        self._regrouping: Regrouping | None = None
        if columns.hierarchy and self.items and not self._stored.ledger[IN_HIERARCHY]:
            raise InputError(
                f"The hierarchy's first column, {columns.hierarchy.columns[0]!r}, holds none of the baskets' items. "
                "It must hold the items, spelt the same, with their ancestors in the columns after it."
            )
        run.input_tasks = len({summary.task for summary in summaries})
        most = run.tasks_for(self.items)
        run.scan_tasks = max(min(run.input_tasks, most * _TASKS_PER_SLOT if most == run.slots else most), 1)
        run.report.baskets, run.report.blocks = self.proof.baskets, len(summaries)
        run.report.longest_basket = max(self.sizes, default=0)
        run.report.reading = {**table.reading, "direct_parquet": READ_DIRECTLY in self._stored.ledger}
        run.report.left_out = left_out(self._stored.ledger)

    def warn_of_left_out(self) -> None:
        """Of all but what the caller asked to leave out."""
        for note in describe_left_out({why: n for why, n in self.run.report.left_out.items() if why != TOO_LONG}):
            warn(note)

    def database(self, item_filter: ItemFilter, *, warns: bool = True) -> Database:
        """Take the census, and give the baskets with their frequent items ranked rarest first."""
        with self.run.step("census") as record:
            counted = self._census(item_filter)
            record.candidates, record.shuffled = counted.distinct_items, not self._census_fits_driver
        vocabulary = counted.frequent.rarest_first()
        named = dict.fromkeys(item_filter.exclude + item_filter.containing)
        if warns and (absent := [repr(name) for name in named if name not in counted.matched_names]):
            warn(f"No basket holds the item{'s' * (len(absent) > 1)} {some_of(absent)}.")
        for note in counted.notes if warns and "format" in self.run.report.reading else ():
            warn(note)
        if warns and (hierarchy := self.columns.hierarchy):
            items = vocabulary.item_values.cast(pa.string())
            for note in notes_on_near_misses(items, hierarchy.names, "the hierarchy", "get no ancestors"):
                warn(note)
        for note in counted.near_misses if warns else ():
            warn(note)
        self.top_item = counted.top
        self.run.report.groups, self.run.report.distinct_items = len(vocabulary.group_sizes), counted.distinct_items
        wanted = vocabulary.matches(item_filter.containing)[0] if item_filter.containing else None
        small = self.run.settings.small_items
        is_small = self.items + self.proof.baskets <= small and self._name_load <= max(4 * small, 1 << 14)
        return Database(
            self.run,
            self.columns,
            partial(self._blocks, BLOCK),
            self._small_blocks if is_small else None,
            self.proof,
            vocabulary,
            item_filter.min_counts(vocabulary.group_sizes),
            View(vocabulary.codebook, wanted),
            pairs=sum(math.comb(size, 2) * baskets for size, baskets in self.sizes.items()),
            stored_load=(self.items + self.proof.baskets, self._name_load),
            sampled_blocks=partial(self._blocks, SAMPLE) if all(s.has_sample for s in self._summaries) else None,
            detailed_blocks=self._fetched_details if is_small else partial(self._blocks, DETAILED),
            scale=Scale.of(summary.extent for summary in self._summaries if summary.extent),
        )

    def regrouped(self, old_keys: pa.Array, new_groups: Array) -> PackedBaskets:
        """The same baskets with their groups merged into these numbered ones."""
        merged = copy(self)
        merged._regrouping = Regrouping(old_keys, value_keys(pa.array(new_groups)))
        return merged

    def _blocks(self, field: int) -> Stream[Block]:
        stream = self._stored.field(field)
        stream = stream.map(self._regrouping.apply) if self._regrouping else stream
        return stream.merge_tasks(self.run.scan_tasks) if self.run.input_tasks > self.run.scan_tasks else stream

    def _small_blocks(self) -> list[Block]:
        previewed = [summary.block for summary in self._summaries if summary.block]
        return previewed if len(previewed) == len(self._summaries) and not self._regrouping else self._fetch(BLOCK)

    def _fetch(self, field: int) -> list[Block]:
        fetched = self._blocks(field).collect()
        Proof.total(block.proof for block in fetched).check(self.proof)
        return fetched

    @cached_property
    def _small_details(self) -> list[Block]:
        return self._fetch(DETAILED)

    def _fetched_details(self) -> Stream[Block]:
        """The driver's own threads are through small data before a Spark job has started."""
        return ThreadRunner().deal(self._small_details)

    @property
    def _census_fits_driver(self) -> bool:
        return self._census_load <= self.run.settings.driver_counts

    def _census(self, item_filter: ItemFilter) -> Census:
        limit, stored = self.run.settings.max_frequent_items, self._stored.field(VOCABULARY)
        stored = stored.map(_regroup, self._regrouping) if self._regrouping else stored
        if not self._census_fits_driver:
            tasks = self.run.tasks_for(self._census_load, least=self._census_load / self.run.settings.reducer_counts)
            pieces = stored.then(_split, tasks).shuffle(tasks)
            return census.join_ranges(pieces.map(_reduce, item_filter, limit, self.proof).collect(), limit)
        parts = [summary.vocabulary for summary in self._summaries if summary.vocabulary and not self._regrouping]
        if len(parts) < len(self._summaries):
            parts = _verified(stored.collect(), self.proof)
        return census.sum_vocabularies(item_filter, limit, parts or [self.columns.empty_vocabulary()])


class Regrouping(NamedTuple):
    old_keys: pa.Array
    new_keys: pa.Array

    def apply(self, coded: Any) -> Any:
        """To a block or a vocabulary."""
        keys = self.new_keys.take(positions_in(coded.codebook.group_keys, self.old_keys))
        return coded._replace(codebook=coded.codebook._replace(group_keys=keys))


def _regroup(regrouping: Regrouping, part: tuple[Proof, Vocabulary]) -> tuple[Proof, Vocabulary]:
    return part[0], regrouping.apply(part[1])


def _verified(parts: list[tuple[Proof, Vocabulary]], expected: Proof) -> list[Vocabulary]:
    Proof.total(proof for proof, _ in parts).check(expected)
    return [vocabulary for _, vocabulary in parts]


def _split(tasks: int, parts: Iterator[tuple[Proof, Vocabulary]]) -> Iterator[tuple[int, tuple[Proof, Vocabulary]]]:
    for proof, vocabulary in parts:
        for task, piece in enumerate(census.split_by_item(vocabulary, tasks)):
            yield task, (proof, piece)


def _reduce(item_filter: ItemFilter, limit: int, expected: Proof, inbox: Inbox[tuple[Proof, Vocabulary]]) -> Census:
    return census.sum_vocabularies(item_filter, limit, _verified(list(inbox.pieces), expected))
