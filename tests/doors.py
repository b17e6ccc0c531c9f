"""Both front doors behind one interface, so that a test is written once."""

import json
import random
from functools import partial

import pyarrow as pa

import spark_fim


def basket_lists(baskets):
    """In a string, each word is a basket and each letter an item."""
    return [list(word) for word in baskets.split()] if isinstance(baskets, str) else baskets


class LocalDoor:
    name = "local"

    def __getattr__(self, name):
        import spark_fim.local

        return getattr(spark_fim.local, name)

    def table(self, columns, partitions=None):
        """A dict of columns, or an Arrow table, as this door's users would have it."""
        from spark_fim.runners.table import Table
        from spark_fim.runners.threads import ThreadRunner

        table = pa.table(columns)
        if not partitions:
            return table
        parts = [table.take(pa.array(range(at, len(table), partitions), pa.int64())) for at in range(partitions)]
        batches = [batch for part in parts for batch in part.combine_chunks().to_batches()]
        return Table.of_stream(ThreadRunner().deal(batches, partitions), table.schema)

    def frame(self, baskets, partitions=None, item_type="string"):
        types = {"string": pa.string(), "int": pa.int32(), "long": pa.int64()}
        return self.table({"items": pa.array(basket_lists(baskets), pa.list_(types[item_type]))}, partitions)


class SparkDoor:
    name = "spark"

    def __init__(self, spark):
        self.spark = spark

    def __getattr__(self, name):
        call = getattr(spark_fim, name)
        return partial(call, self.spark) if name in ("read_baskets", "load", "generate") else call

    def table(self, columns, partitions=None):
        from pyspark.sql.pandas.types import from_arrow_schema

        table = pa.table(columns)
        values = list(zip(*(column.to_pylist() for column in table.columns), strict=True))
        plain = table.rename_columns([f"c{at}" for at in range(table.num_columns)])
        frame = self.spark.createDataFrame(values, from_arrow_schema(plain.schema)).toDF(*table.column_names)
        return frame.repartition(partitions) if partitions else frame

    def frame(self, baskets, partitions=None, item_type="string"):
        from pyspark.sql import functions

        text = json.dumps([{"items": row} for row in basket_lists(baskets)])
        # A literal, unlike createDataFrame on a list, needs no Python task to read.
        parsed = functions.from_json(functions.lit(text), f"array<struct<items: array<{item_type}>>>")
        table = self.spark.range(0, 1, 1, 1).select(functions.inline(parsed))
        return table.repartition(partitions) if partitions else table


def shuffle_arrivals(monkeypatch, seed):
    from spark_fim.runners.stream import Inbox, Stream

    def permuted(inbox):
        draw, pieces = random.Random(f"{seed} {inbox.task}"), list(inbox.pieces)
        return Inbox(inbox.task, iter(draw.sample(pieces, len(pieces))), draw.sample(inbox.first, len(inbox.first)))

    def shuffle(stream, tasks, after=None):
        return stream.runner.shuffle(stream, tasks, after).map(permuted)

    def collect_with_ledger(stream):
        objects, ledger = stream.runner.collect(stream)
        return random.Random(seed).sample(objects, len(objects)), ledger

    monkeypatch.setattr(Stream, "shuffle", shuffle)
    monkeypatch.setattr(Stream, "collect_with_ledger", collect_with_ledger)
