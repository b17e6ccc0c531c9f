"""From a DataFrame of baskets to a database that algorithms can read."""

from __future__ import annotations

import math
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_type
from pyspark.sql.types import ArrayType, AtomicType, StructField

from spark_fim.engine import blocks, census
from spark_fim.engine.blocks import Block, Proof, Summary
from spark_fim.engine.census import Census, ItemFilter
from spark_fim.engine.database import Database, View
from spark_fim.engine.run import Run
from spark_fim.engine.session import TASKS_PER_CORE, few_partitions, find_column, quote
from spark_fim.engine.stage import Stage
from spark_fim.engine.vocabulary import Vocabulary, encode_baskets
from spark_fim.errors import FimWarning, InputError

_CENSUS_WEIGHT = 4  # An entry of a vocabulary takes about the memory of this many plain counts.


@dataclass(frozen=True)
class Columns:
    """The columns of a basket table that mining reads."""

    items: StructField
    groups: tuple[StructField, ...] = ()

    @classmethod
    def of(cls, frame: DataFrame, items_col: str, group_by: Sequence[str] = (), option: str = "items_col") -> Columns:
        schema = frame.schema
        items = schema[find_column(schema.names, items_col, option)]
        if not isinstance(items.dataType, ArrayType):
            raise InputError(
                f"Column {items.name!r} is {items.dataType.simpleString()}, but baskets must be arrays. For one "
                "item a row, use fim.to_baskets; for delimited text, use fim.read_baskets or Spark's split."
            )
        groups = tuple(
            schema[name] for name in dict.fromkeys(find_column(schema.names, g, "group_by") for g in group_by)
        )
        for field in (StructField(items.name, items.dataType.elementType), *groups):
            check_plain(field)
        return cls(items, groups)

    @property
    def item_type(self) -> AtomicType:
        return self.items.dataType.elementType  # type: ignore[attr-defined]

    @property
    def group_names(self) -> list[str]:
        return [field.name for field in self.groups]

    def list_field(self, name: str) -> StructField:
        return StructField(name, ArrayType(self.item_type, containsNull=False), nullable=False)

    def empty_vocabulary(self) -> Vocabulary:
        lists, *groups = (pa.array([], to_arrow_type(field.dataType)) for field in (self.items, *self.groups))
        return encode_baskets(lists, groups).vocabulary


def check_plain(field: StructField) -> None:
    if not isinstance(field.dataType, AtomicType) or field.dataType.typeName() == "variant":
        raise InputError(
            f"Column {field.name!r} holds {field.dataType.simpleString()} values. Items and keys must be plain: "
            "strings, numbers, dates or bytes. Convert them first, with cast, concat_ws or to_json."
        )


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
        self.proof = sum((summary.proof for summary in summaries), Proof())
        self.sizes: Counter[int] = sum((summary.sizes for summary in summaries), Counter())
        self.items = sum(size * baskets for size, baskets in self.sizes.items())
        self._codes = sum(summary.codes for summary in summaries)
        self._previews = [summary.preview for summary in self._summaries if summary.preview]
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
        return self._stored.read("block", most if self.run.input_partitions > most else None)

    def _small_blocks(self) -> list[Block]:
        if len(self._previews) == len(self._summaries):
            return [block for _, block in self._previews]
        fetched = self._stored.collect("block")
        sum((block.proof for block in fetched), Proof()).check(self.proof)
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
        if len(self._previews) == len(self._summaries):
            parts = [vocabulary for vocabulary, _ in self._previews]
        else:
            parts = _verified(self._stored.collect("vocabulary"), self.proof)
        return census.sum_vocabularies(item_filter, limit, parts or [self.columns.empty_vocabulary()])


def _verified(parts: list[tuple[Proof, Vocabulary]], expected: Proof) -> list[Vocabulary]:
    sum((proof for proof, _ in parts), Proof()).check(expected)
    return [vocabulary for _, vocabulary in parts]


def _split(tasks: int, parts: Iterator[tuple[Proof, Vocabulary]]) -> Iterator[tuple[int, tuple[Proof, Vocabulary]]]:
    for proof, vocabulary in parts:
        for task, piece in enumerate(census.split_by_item(vocabulary, tasks)):
            yield task, (proof, piece)


def _reduce(
    item_filter: ItemFilter, limit: int, expected: Proof, pieces: Iterator[tuple[Proof, Vocabulary]]
) -> Iterator[Census]:
    yield census.sum_vocabularies(item_filter, limit, _verified(list(pieces), expected))
