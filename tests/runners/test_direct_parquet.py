"""Workers that read and write Parquet themselves must give just what the JVM gives."""

import datetime
import decimal
import os
import random
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spark_fim as fim
from spark_fim import local
from spark_fim.io import export
from spark_fim.runners import parquet
from spark_fim.runners.choice import spark_runner
from spark_fim.runners.parquet import READ_DIRECTLY, DataFile
from spark_fim.runners.spark import direct
from spark_fim.runners.table import Table
from tests.runners.test_spark_faults import drop_blocks
from tests.support import D_AT_2, D, words

EPOCH = datetime.datetime(2024, 3, 10, 6, 30)  # New York's clocks change within the hours after.
VALUES = {
    pa.string(): lambda n: ["", "é", "a b", "NULL"][n % 4] + "x" * (n // 4),
    pa.large_string(): str,
    pa.binary(): lambda n: bytes([n]),
    pa.int8(): int,
    pa.int64(): lambda n: 2**53 + n,
    pa.uint16(): int,
    pa.float32(): lambda n: [-0.0, 0.5, 7][n % 3],
    pa.bool_(): lambda n: n % 2 == 0,
    pa.date32(): lambda n: datetime.date(1500 + 60 * n, 1, 1),
    pa.decimal128(9, 2): lambda n: decimal.Decimal(n) / 4,
    pa.timestamp("us"): lambda n: EPOCH + datetime.timedelta(hours=n),
    pa.timestamp("ms", "UTC"): lambda n: EPOCH + datetime.timedelta(hours=n),
    pa.timestamp("us", "Asia/Tokyo"): lambda n: EPOCH + datetime.timedelta(hours=n),
}
PLANS = [
    lambda frame: frame,
    lambda frame: frame.selectExpr("day", "items AS bought", "key AS `the key`", "shop"),
    lambda frame: frame.where("day > '2024-01-01' AND shop IS NOT NULL"),
    lambda frame: frame.where("shop = 'a b'").select("items"),
    lambda frame: frame.where("size(items) > 1"),
    lambda frame: frame.where("key IS NOT NULL"),
    lambda frame: frame.selectExpr("reverse(items) AS items"),
    lambda frame: frame.union(frame),
]


@pytest.fixture(autouse=True)
def in_workers(monkeypatch):
    monkeypatch.setattr(direct, "SMALL_BYTES", 0)  # Or the driver would read these small files itself.


def write_files(folder, draw, data_type):
    def values(count):
        return [None if draw.random() < 0.15 else VALUES[data_type](draw.randrange(10)) for _ in range(count)]

    for number, partition in enumerate(
        ["day=2024-01-01/shop=a b", "day=2024-01-02/shop=a b", "day=2024-01-02/shop=x%3Ay"]
    ):
        count = draw.choice([0, 1, 300])
        baskets = [None if draw.random() < 0.1 else values(draw.randrange(4)) for _ in range(count)]
        columns = {"key": pa.array(values(count), data_type), "items": pa.array(baskets, pa.list_(data_type))}
        oddity = draw.choice([None] * 8 + ["order", "case", "missing"]) if number else None
        if oddity == "order":
            columns = {"extra": pa.nulls(count, pa.int8()), "items": columns["items"], "key": columns["key"]}
        elif oddity:
            columns = {"items": columns["items"]} | ({"KEY": columns["key"]} if oddity == "case" else {})
        (folder / partition).mkdir(parents=True)
        options = {"row_group_size": draw.choice([40, 1000]), "use_dictionary": draw.random() < 0.8}
        pq.write_table(pa.table(columns), folder / partition / "part.parquet", **options)


def read(table):
    batches, ledger = table.batches().collect_with_ledger()
    joined = Table.of_stream(local_runner().deal(batches, 1), table.schema).collect()
    return Counter(map(repr, joined.to_pylist())), READ_DIRECTLY in ledger


def local_runner():
    from spark_fim.runners.threads import ThreadRunner

    return ThreadRunner()


@pytest.mark.parametrize("rounds", [pytest.param(1, marks=pytest.mark.core), pytest.param(10, marks=pytest.mark.slow)])
def test_direct_and_jvm_reading_give_the_same_rows(classic, tmp_path, monkeypatch, rounds):
    monkeypatch.setattr(parquet, "_FEWEST_BYTES", 1)
    runner, ways = spark_runner(classic), Counter()
    classic.conf.set("spark.sql.session.timeZone", "America/New_York")
    try:
        for seed, data_type in enumerate([*VALUES] * rounds):
            draw = random.Random(seed)
            write_files(tmp_path / str(seed), draw, data_type)
            frame = draw.choice(PLANS[:4] * 2 + PLANS[4:])(classic.read.parquet(str(tmp_path / str(seed))))
            rows, is_direct = read(runner.table_in(frame))
            with monkeypatch.context() as patch:
                patch.setattr(direct, "_if_plain", lambda *_: None)
                assert (rows, False) == read(runner.table_in(frame)), seed
            ways[is_direct] += 1
    finally:
        classic.conf.unset("spark.sql.session.timeZone")
    assert min(ways[True], ways[False]) >= 3 * rounds


def save_d(folder):
    folder.mkdir(exist_ok=True)
    pq.write_table(pa.table({"items": [list(word) for word in D.split()]}), folder / "d.parquet")
    return str(folder)


def test_the_report_says_which_way_ran(classic, tmp_path):
    frame = classic.read.parquet(path := save_d(tmp_path))
    lenient = classic.read.option("ignoreCorruptFiles", True).parquet(path)
    for baskets, is_direct in ((frame, True), (path, True), (frame.where("size(items) > 0"), False), (lenient, False)):
        result = fim.mine(baskets, min_count=2)
        assert (result.report.reading["direct_parquet"], words(result)) == (is_direct, D_AT_2)
    assert not fim.mine(frame.cache(), min_count=2).report.reading["direct_parquet"]
    frame.unpersist()


@pytest.mark.parametrize("setting", ["outputTimestampType=INT96", "datetimeRebaseModeInWrite=LEGACY"])
def test_what_spark_would_convert_goes_through_the_jvm(classic, tmp_path, setting):
    name, value = f"spark.sql.parquet.{setting}".split("=")
    item = "TIMESTAMP'2024-03-01 08:00:00'" if value == "INT96" else "DATE'1500-03-01'"
    classic.conf.set(name, value)
    classic.sql(f"SELECT array({item}) AS items").write.parquet(str(tmp_path / "old"))
    classic.conf.unset(name)
    result = fim.mine(classic.read.parquet(str(tmp_path / "old")), min_count=1)
    assert (result.report.reading["direct_parquet"], result.itemsets.where(f"items[0] = {item}").count()) == (False, 1)


@pytest.mark.core
@pytest.mark.parametrize("folders", [("day=1", "day=2"), ("day=1", "old/day=2")])
def test_files_with_constants_read_alike_both_ways(spark, tmp_path, folders):
    files = []
    for day, folder in enumerate(folders, 1):
        (tmp_path / folder).mkdir(parents=True)
        path = f"{save_d(tmp_path / folder)}/d.parquet"
        files.append(DataFile(f"file:{path}", os.path.getsize(path), {"day": day}))
    table = spark_runner(spark).read_parquet(files, pa.schema([("day", pa.int32()), ("items", pa.list_(pa.string()))]))
    assert read(table) == (Counter(repr(row.asDict()) for row in table.frame.collect()), True)


def test_a_file_that_changes_between_passes_is_mined_again_as_it_is_now(spark, tmp_path):
    drop = drop_blocks(spark, "search")

    def change(step):
        if step == "search":
            pq.write_table(pa.table({"items": [["x"]] * 3}), tmp_path / "d.parquet")
        drop(step)

    result = fim.mine(save_d(tmp_path), min_count=2, settings=fim.Settings(small_items=1), progress=change)
    assert (words(result), result.report.attempts) == ({"x": 3}, 2)


def test_only_the_files_of_finished_tasks_are_published(tmp_path, monkeypatch):
    """Each file is first written by an attempt that is killed, and by one that loses the race."""
    write_file = export._write_file

    def thrice(folder, format, schema, task, batches):
        batches = list(batches)
        killed, _, winner = (write_file(folder, format, schema, task, iter(batches)) for _ in range(3))
        os.truncate(f"{folder.removeprefix('file:')}/{killed.name}", killed.size // 2)
        return winner

    monkeypatch.setattr(export, "_write_file", thrice)
    local.mine([list(word) for word in D.split()], min_count=2).save(tmp_path / "out")
    assert (words(local.load(tmp_path / "out")), len(pq.read_table(tmp_path / "out" / "itemsets"))) == (D_AT_2, 8)


def test_a_streaming_jobs_folder_gives_only_its_committed_files(spark, tmp_path):
    source, sink = spark.readStream.schema("items array<string>").parquet(save_d(tmp_path / "in")), tmp_path / "out"
    writer = source.writeStream.option("checkpointLocation", str(tmp_path / "progress")).trigger(availableNow=True)
    writer.start(str(sink)).awaitTermination()
    save_d(sink)  # As a batch that failed would leave it.
    assert words(fim.mine(sink, min_count=2)) == D_AT_2
    with pytest.raises(fim.InputError, match="streaming job's folder needs Spark"):
        local.mine(sink, min_count=2)
