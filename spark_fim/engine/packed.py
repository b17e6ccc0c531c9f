"""From a table of baskets to a database that algorithms can read."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from functools import partial

from spark_fim.encoding.columns import Columns
from spark_fim.encoding.vocabulary import Vocabulary
from spark_fim.engine import blocks, census
from spark_fim.engine.blocks import BLOCK, SAMPLE, VOCABULARY, Block, Summary
from spark_fim.engine.census import Census, ItemFilter
from spark_fim.engine.database import Database
from spark_fim.engine.proof import Proof
from spark_fim.engine.run import Run
from spark_fim.engine.view import View
from spark_fim.errors import warn
from spark_fim.runners.parquet import READ_DIRECTLY
from spark_fim.runners.stream import Inbox, Stream
from spark_fim.runners.table import Table
from spark_fim.runners.task import left_out

_CENSUS_WEIGHT = 4  # An entry of a vocabulary takes about the memory of this many plain counts.
_TASKS_PER_SLOT = 4


class PackedBaskets:
    """Packs on construction. The blocks live in the run's scratch storage."""

    def __init__(self, run: Run, table: Table, columns: Columns, max_basket_size: int | None) -> None:
        self.run, self.columns = run, columns
        with run.step("pack"):
            batches = table.batches(columns.names).merge_tasks()
            self._stored = run.scratch.keep(batches.then(blocks.pack, columns, max_basket_size, run.settings), 4)
        summaries: list[Summary] = self._stored.notes
        self._summaries = summaries
        self.proof = Proof.total(summary.proof for summary in summaries)
        self.sizes: Counter[int] = sum((summary.sizes for summary in summaries), Counter())
        self.items = sum(size * baskets for size, baskets in self.sizes.items())
        self._codes = sum(summary.codes for summary in summaries)
        run.input_tasks = len({summary.task for summary in summaries})
        most = run.tasks_for(self.items)
        run.scan_tasks = max(min(run.input_tasks, most * _TASKS_PER_SLOT if most == run.slots else most), 1)
        run.report.baskets, run.report.blocks = self.proof.baskets, len(summaries)
        run.report.longest_basket = max(self.sizes, default=0)
        run.report.reading = {**table.reading, "direct_parquet": READ_DIRECTLY in self._stored.ledger}
        run.report.left_out = left_out(self._stored.ledger)

    def database(self, item_filter: ItemFilter) -> Database:
        """Take the census, and give the baskets with their frequent items ranked rarest first."""
        with self.run.step("census") as record:
            counted = self._census(item_filter)
            record.candidates, record.shuffled = counted.distinct_items, not self._census_fits_driver
        vocabulary = counted.frequent.rarest_first()
        for name in dict.fromkeys(item_filter.exclude + item_filter.containing):
            if name not in counted.matched_names:
                warn(f"No basket holds the item {name!r}.")
        self.run.report.groups, self.run.report.distinct_items = len(vocabulary.group_sizes), counted.distinct_items
        wanted = vocabulary.matches(item_filter.containing)[0] if item_filter.containing else None
        return Database(
            self.run,
            partial(self._blocks, BLOCK),
            self._small_blocks if self.items + self.proof.baskets <= self.run.settings.small_items else None,
            self.proof,
            vocabulary,
            item_filter.min_counts(vocabulary.group_sizes),
            View(vocabulary.codebook, wanted),
            pairs=sum(math.comb(size, 2) * baskets for size, baskets in self.sizes.items()),
            sampled_blocks=partial(self._blocks, SAMPLE) if all(s.has_sample for s in self._summaries) else None,
        )

    def _blocks(self, field: int) -> Stream[Block]:
        stream = self._stored.field(field)
        return stream.merge_tasks(self.run.scan_tasks) if self.run.input_tasks > self.run.scan_tasks else stream

    def _small_blocks(self) -> list[Block]:
        previewed = [summary.block for summary in self._summaries if summary.block]
        if len(previewed) == len(self._summaries):
            return previewed
        fetched = self._stored.field(BLOCK).collect()
        Proof.total(block.proof for block in fetched).check(self.proof)
        return fetched

    @property
    def _census_fits_driver(self) -> bool:
        return self._codes * _CENSUS_WEIGHT <= self.run.settings.driver_counts

    def _census(self, item_filter: ItemFilter) -> Census:
        limit = self.run.settings.max_frequent_items
        if not self._census_fits_driver:
            tasks = self.run.tasks_for(
                load := self._codes * _CENSUS_WEIGHT, least=load / self.run.settings.reducer_counts
            )
            pieces = self._stored.field(VOCABULARY).then(_split, tasks).shuffle(tasks)
            return census.join_ranges(pieces.map(_reduce, item_filter, limit, self.proof).collect(), limit)
        parts = [summary.vocabulary for summary in self._summaries if summary.vocabulary]
        if len(parts) < len(self._summaries):
            parts = _verified(self._stored.field(VOCABULARY).collect(), self.proof)
        return census.sum_vocabularies(item_filter, limit, parts or [self.columns.empty_vocabulary()])


def _verified(parts: list[tuple[Proof, Vocabulary]], expected: Proof) -> list[Vocabulary]:
    Proof.total(proof for proof, _ in parts).check(expected)
    return [vocabulary for _, vocabulary in parts]


def _split(tasks: int, parts: Iterator[tuple[Proof, Vocabulary]]) -> Iterator[tuple[int, tuple[Proof, Vocabulary]]]:
    for proof, vocabulary in parts:
        for task, piece in enumerate(census.split_by_item(vocabulary, tasks)):
            yield task, (proof, piece)


def _reduce(item_filter: ItemFilter, limit: int, expected: Proof, inbox: Inbox[tuple[Proof, Vocabulary]]) -> Census:
    return census.sum_vocabularies(item_filter, limit, _verified(list(inbox.pieces), expected))
