"""What is particular to Spark: its tables' types, its shuffles, and its private names."""

import sys

import pyarrow as pa
import pytest
from chispa import assert_df_equality
from pyspark.sql import functions as F  # noqa: N812

import spark_fim as fim
from spark_fim.encoding.batches import list_type
from spark_fim.encoding.vocabulary import to_coded_lists
from spark_fim.runners.choice import spark_runner
from spark_fim.runners.spark import collecting, internals, shuffling
from spark_fim.runners.table import Table
from tests import oracle
from tests.doors import SparkDoor
from tests.kernels.support import to_arrays
from tests.support import D_AT_2, D, found, random_baskets, rule_figures, tiny, words

BASKETS = random_baskets(4, rows=80, longest=5)


@pytest.mark.smoke
@pytest.mark.core
@pytest.mark.parametrize(
    "algorithm", [fim.SON(chunks=2), fim.PCY(), fim.Toivonen(sample_size=30)], ids=lambda a: a.name
)
def test_the_named_jobs_give_the_expected_dataframe(spark, algorithm):
    listed = [(list(items), count, count / 80) for items, count in oracle.itemsets(BASKETS, 8).items()]
    expected = spark.createDataFrame(listed, "items array<int>, freq long, support double")
    settings = fim.Settings(small_items=1, min_local_count=1)
    with fim.mine(SparkDoor(spark).frame(BASKETS, 3, "int"), 0.1, algorithm=algorithm, settings=settings) as result:
        assert_df_equality(result.itemsets, expected, ignore_row_order=True, ignore_nullable=True)


def test_rules_and_recommendations_have_their_documented_types(spark):
    baskets = SparkDoor(spark).frame("ab")
    rules = fim.mine(baskets, min_count=1).rules(1, consequent_in="b")
    columns = "antecedent array<string>, consequent array<string>, "
    columns += "confidence double, lift double, support double, freq long, interest double"
    assert_df_equality(
        rules, spark.createDataFrame([(["a"], ["b"], 1.0, 1.0, 1.0, 1, 0.0)], columns), ignore_nullable=True
    )
    assert fim.recommend(rules, baskets).dtypes[1] == (
        "recommendations",
        "array<struct<item:string,confidence:double,lift:double,freq:bigint,antecedent:array<string>>>",
    )


@pytest.mark.smoke
@pytest.mark.core
@pytest.mark.parametrize("change", [lambda frame: frame, lambda frame: frame.where("`order` = '1'").repartition(2)])
def test_a_readers_error_is_an_input_error_whatever_stands_between(spark, tmp_path, change):
    (tmp_path / "a.csv").write_text("order,item\n" + "1,a\n" * 2000 + "2,salt, coarse\n")
    baskets = change(fim.read_baskets(spark, tmp_path / "a.csv", basket_col="order", item_col="item"))
    with pytest.raises(fim.InputError, match=r"^The row .* has 3 cells"):
        fim.mine(baskets, min_count=1)
    with pytest.raises(Exception, match="has 3 cells"):
        baskets.collect()


@pytest.mark.core
@pytest.mark.parametrize("partitions", [1, 7])
def test_shuffle_keys_land_on_their_partitions(spark, partitions):
    keys = shuffling.keys_for_partitions(partitions)
    placed = spark.range(1).select(F.explode(F.array(*map(F.lit, keys))).alias("key")).repartition(partitions, "key")
    assert dict(placed.select(F.spark_partition_id(), "key").collect()) == dict(enumerate(keys))


def test_answers_do_not_depend_on_where_the_keys_land(spark, monkeypatch):
    monkeypatch.setattr(shuffling, "keys_for_partitions", lambda partitions: [at // 3 for at in range(partitions)])
    listed = oracle.itemsets(BASKETS, 8)
    for task_items in (10**6, 400):
        settings = tiny(parallelism=5, task_items=task_items)
        result = fim.mine(SparkDoor(spark).frame(BASKETS, 2, "int"), min_count=8, settings=settings)
        assert rule_figures(result.rules(0.5)) == oracle.rules(BASKETS, listed, 0.5)
        assert found(result) == listed


def test_a_pyspark_without_our_private_names_only_loses_speed(spark, tmp_path, monkeypatch):
    def missing(_):
        raise AttributeError

    monkeypatch.setattr(internals, "_java", missing)
    monkeypatch.setattr(internals, "hadoop", lambda _: None)
    lines = spark.createDataFrame(
        [(at, item) for at, word in enumerate(D.split()) for item in word], "id int, sku string"
    )
    lines.write.parquet(source := str(tmp_path / "lines"))
    fim.mine(spark.read.parquet(source), min_count=2, basket_col="id", item_col="sku").save(tmp_path / "out")
    assert words(fim.load(spark, tmp_path / "out")) == D_AT_2


def test_mining_leaves_the_sessions_settings_alone(spark):
    before = spark.sql("SET").collect()
    found(fim.mine(SparkDoor(spark).frame(D), min_count=2, algorithm="son"))
    assert spark.sql("SET").collect() == before


def test_session_gives_the_one_that_runs(spark):
    assert fim.session() is spark


@pytest.mark.core
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no worker daemon")
def test_a_task_finds_its_socket(spark):
    """If a new PySpark moves it, every small job is 40 ms slower and nothing else shows why."""
    link_to_jvm = internals.link_to_jvm
    assert spark_runner(spark).deal([0], 1).map(lambda _: link_to_jvm() is not None).collect() == [True]
    assert link_to_jvm() is None


@pytest.mark.core
@pytest.mark.parametrize("fetch", [collecting._shuffled_pieces, collecting._stored_pieces])
def test_an_answer_in_instalments_comes_whole_and_in_order(spark, fetch, monkeypatch):
    monkeypatch.setattr(collecting, "_INSTALMENTS_PER_JOB", 2)
    sizes = [0, 700_000, 3, 1 << 18, 5]
    stream = spark_runner(spark).deal(sizes, 2).map(lambda size: bytes([size % 251]) * size)
    assert collecting._reunited(dict(fetch(stream, 3)))[0] == [bytes([size % 251]) * size for size in sizes]


@pytest.mark.core
def test_one_task_may_list_itemsets_both_coded_and_plain(spark):
    words = [f"item {number}" for number in range(16)]
    sets = [to_arrays([range(16)] * 10), to_arrays([[3]]), to_arrays([range(16)] * 10)]
    lists = [to_coded_lists(each, pa.array(words)) for each in sets]
    assert [pa.types.is_dictionary(each.type.value_type) for each in lists] == [True, False, True]
    runner, schema = spark_runner(spark), pa.schema([("items", list_type(pa.string()))])
    stream = runner.deal(lists, 1).map(lambda each: pa.RecordBatch.from_arrays([each], ["items"]))
    listed = [row["items"] for row in runner.table_out(Table.of_stream(stream, schema)).collect()]
    assert listed == [*[words] * 10, ["item 3"], *[words] * 10]
