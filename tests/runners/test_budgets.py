"""No batch, message or job's result outgrows its budget, and nothing is lost in dividing it."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_fim.encoding.keys import decoded
from spark_fim.runners.choice import spark_runner
from spark_fim.runners.parquet import DataFile
from spark_fim.runners.spark import dealing, shipping
from spark_fim.runners.table import Table
from spark_fim.runners.task import current_task
from spark_fim.runners.threads import ThreadRunner

MB = 1 << 20


def long_words(rows, distinct=100):
    """Each takes 10 kB when it is decoded."""
    return pa.DictionaryArray.from_arrays(
        pa.array(np.arange(rows) % distinct, pa.int32()), [f"{n:010000d}" for n in range(distinct)]
    )


@pytest.mark.parametrize("distinct", [2, 100], ids=["read as codes", "read as strings"])
def test_a_small_parquet_file_of_long_strings_is_read_in_small_batches(tmp_path, distinct):
    pq.write_table(pa.table({"item": long_words(30_000, distinct)}), path := tmp_path / "a.parquet", store_schema=False)
    table = ThreadRunner().read_parquet([DataFile(str(path), path.stat().st_size)], pa.schema([("item", pa.string())]))
    sizes = table.batches().map(lambda batch: (len(batch), decoded(batch.column(0)).nbytes)).collect()
    assert sum(rows for rows, _ in sizes) == 30_000
    assert max(size for _, size in sizes) < 65 * MB


def test_a_categorical_column_is_decoded_in_slices():
    table = Table.of_arrow(ThreadRunner(), pa.table({"item": long_words(20_000)}), pa.schema([("item", pa.string())]))
    sizes = table.batches().map(lambda batch: batch.nbytes).collect()
    assert sum(sizes) >= 20_000 * 10_000
    assert max(sizes) < 65 * MB


@pytest.mark.core
def test_each_task_gets_only_its_own_share_of_many_objects(spark, monkeypatch):
    monkeypatch.setattr(dealing, "_PLAN_BYTES", MB)
    monkeypatch.setattr(dealing, "_BUNDLE_BYTES", MB)
    objects = [np.full(n * 5000, n) for n in range(11)]
    stream = spark_runner(spark).deal(objects, 3)
    assert len(shipping.pickled(stream.origin.decode)) < 1000
    got = stream.map(lambda each: (current_task().number, len(each), each.sum())).collect()
    assert got == [
        (task, n * 5000, n * n * 5000) for task, n in zip([0] * 3 + [1] * 4 + [2] * 4, range(11), strict=True)
    ]


@pytest.mark.core
def test_large_pieces_are_shuffled_in_parts(spark):
    sent = spark_runner(spark).deal([0, 1, 2, 3], 2).map(lambda n: (n % 2, np.arange(n, n + 1_200_000)))
    sums = sent.shuffle(2).map(
        lambda inbox: sorted((p[0], bool((np.diff(p) == 1).all()), len(p)) for p in inbox.pieces)
    )
    assert sums.collect() == [[(n, True, 1_200_000), (n + 2, True, 1_200_000)] for n in (0, 1)]


@pytest.mark.slow
def test_a_large_stream_is_collected_in_order_with_its_ledger(spark):
    def make(n):
        current_task().ledger["made",] += 1
        return np.full(30 * MB, n, np.uint8)

    got, ledger = spark_runner(spark).deal(range(8), 2).map(make).collect_with_ledger()
    assert [(len(each), each.min(), each.max()) for each in got] == [(30 * MB, n, n) for n in range(8)]
    assert ledger == {("made",): 8}
