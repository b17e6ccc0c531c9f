"""From a DataFrame of baskets to a database that algorithms can read."""

from __future__ import annotations

import math
import warnings
from collections import Counter
from collections.abc import Iterator

from pyspark.sql import DataFrame

from spark_fim.engine import blocks, census
from spark_fim.engine.blocks import Block, Proof, Summary
from spark_fim.engine.census import Census, ItemFilter
from spark_fim.engine.columns import Columns, quote
from spark_fim.engine.database import Database
from spark_fim.engine.run import Run
from spark_fim.engine.session import TASKS_PER_CORE, few_partitions
from spark_fim.engine.stage import Stage
from spark_fim.engine.view import View
from spark_fim.engine.vocabulary import Vocabulary
from spark_fim.errors import FimWarning

_CENSUS_WEIGHT = 4  # An entry of a vocabulary takes about the memory of this many plain counts.
_FEW_BLOCKS = 3  # For a task with no more, splitting its Arrow batches costs more than it saves.


class PackedBaskets:
    """Packs on construction. The blocks live in the run's scratch storage."""

    def __init__(self, run: Run, frame: DataFrame, columns: Columns, max_basket_size: int | None) -> None:
        self.run, self.columns = run, columns
        with run.step("pack"):
            source = Stage.behind(frame) or Stage(few_partitions(self._needed_columns(frame)))
            packing = source.then(blocks.pack, columns.items.name, columns.group_names, max_basket_size, run.settings)
            self._stored = packing.store(run.scratch, blocks.COLUMNS)
            summaries: list[Summary] = self._stored.collect("summary")
        self._summaries = [summary for summary in summaries if not summary.left_out]
        self.proof = Proof.total(summary.proof for summary in summaries)
        self.sizes: Counter[int] = sum((summary.sizes for summary in summaries), Counter())
        self.items = sum(size * baskets for size, baskets in self.sizes.items())
        self._codes = sum(summary.codes for summary in summaries)
        run.input_partitions = len({summary.partition for summary in summaries})
        run.report.baskets, run.report.blocks = self.proof.baskets, len(self._summaries)
        run.report.longest_basket = max(self.sizes, default=0)
        run.report.left_out = dict(sum((summary.left_out for summary in summaries), Counter()))

    def _needed_columns(self, frame: DataFrame) -> DataFrame:
        names = [self.columns.items.name, *self.columns.group_names]
        return frame if frame.schema.names == names else frame.selectExpr(*map(quote, names))

    def database(self, item_filter: ItemFilter) -> Database:
        """Take the census, and give the baskets with their frequent items ranked rarest first."""
        with self.run.step("census") as record:
            counted = self._census(item_filter)
            record.candidates, record.shuffled = counted.distinct_items, not self._census_fits_driver
        vocabulary = counted.frequent.rarest_first()
        for name in dict.fromkeys(item_filter.exclude + item_filter.containing):
            if name not in counted.matched_names:
                warnings.warn(f"No basket holds the item {name!r}.", FimWarning, stacklevel=5)
        self.run.report.groups, self.run.report.distinct_items = len(vocabulary.group_sizes), counted.distinct_items
        wanted = vocabulary.matches(item_filter.containing)[0] if item_filter.containing else None
        return Database(
            self.run,
            self._blocks,
            self._small_blocks if self.items + self.proof.baskets <= self.run.settings.small_items else None,
            self.proof,
            vocabulary,
            item_filter.min_counts(vocabulary.group_sizes),
            View(vocabulary.codebook, wanted),
            pairs=sum(math.comb(size, 2) * baskets for size, baskets in self.sizes.items()),
        )

    def _blocks(self) -> Stage:
        most = self.run.workers * TASKS_PER_CORE
        is_large = len(self._summaries) > _FEW_BLOCKS * min(self.run.input_partitions, most)
        return self._stored.read("block", most if self.run.input_partitions > most else None, is_large=is_large)

    def _small_blocks(self) -> list[Block]:
        previewed = [summary.block for summary in self._summaries if summary.block]
        if len(previewed) == len(self._summaries):
            return previewed
        fetched = self._stored.collect("block")
        Proof.total(block.proof for block in fetched).check(self.proof)
        return fetched

    @property
    def _census_fits_driver(self) -> bool:
        return self._codes * _CENSUS_WEIGHT <= self.run.settings.driver_counts

    def _census(self, item_filter: ItemFilter) -> Census:
        limit = self.run.settings.max_frequent_items
        if not self._census_fits_driver:
            tasks = max(self.run.workers, math.ceil(self._codes * _CENSUS_WEIGHT / self.run.settings.reducer_counts))
            pieces = self._stored.read("vocabulary").then(_split, tasks).shuffle(tasks)
            return census.join_ranges(pieces.then(_reduce, item_filter, limit, self.proof).collect(), limit)
        parts = [summary.vocabulary for summary in self._summaries if summary.vocabulary]
        if len(parts) < len(self._summaries):
            parts = _verified(self._stored.collect("vocabulary"), self.proof)
        return census.sum_vocabularies(item_filter, limit, parts or [self.columns.empty_vocabulary()])


def _verified(parts: list[tuple[Proof, Vocabulary]], expected: Proof) -> list[Vocabulary]:
    Proof.total(proof for proof, _ in parts).check(expected)
    return [vocabulary for _, vocabulary in parts]


def _split(tasks: int, parts: Iterator[tuple[Proof, Vocabulary]]) -> Iterator[tuple[int, tuple[Proof, Vocabulary]]]:
    for proof, vocabulary in parts:
        for task, piece in enumerate(census.split_by_item(vocabulary, tasks)):
            yield task, (proof, piece)


def _reduce(
    item_filter: ItemFilter, limit: int, expected: Proof, pieces: Iterator[tuple[Proof, Vocabulary]]
) -> Iterator[Census]:
    yield census.sum_vocabularies(item_filter, limit, _verified(list(pieces), expected))
