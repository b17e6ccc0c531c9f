"""Spark tables, pandas frames and lists."""

import random

import pandas as pd
import pytest
from chispa import assert_df_equality
from hypothesis import given, settings
from pyspark.sql import functions as F  # noqa: N812

import spark_fim as fim
from spark_fim.io import grouping
from tests.io.test_text import contents
from tests.support import found, seeds, words


@pytest.mark.core
def test_order_lines_become_sets_and_keep_their_keys(spark):
    lines = spark.createDataFrame(
        [(1, "b"), (1, "a"), (1, "a"), (2, "a"), (3, None), (None, "z")], "id int, sku string"
    )
    baskets = fim.to_baskets(lines, basket_col="id", item_col="sku")
    expected = spark.createDataFrame([(1, ["a", "b"]), (2, ["a"]), (3, [])], "id int, items array<string>")
    assert_df_equality(baskets, expected, ignore_row_order=True)
    with pytest.warns(fim.FimWarning, match="missing basket key: 1"):
        result = fim.mine(baskets, min_count=1)
    assert (result.report.baskets, words(result)) == (3, {"a": 2, "b": 1, "ab": 1})
    assert result.report.notes == ["Left out rows with a missing basket key: 1."]


@settings(max_examples=3)
@given(seed=seeds)
def test_grouping_agrees_with_collect_set(spark, seed):
    draw = random.Random(seed)
    rows = [(draw.choice(["a", "ab", "b"]), draw.randrange(20), draw.choice([None, *range(30)])) for _ in range(300)]
    lines = spark.createDataFrame(rows, "shop string, day long, sku int").repartition(3)
    expected = lines.groupBy("shop", "day").agg(F.array_sort(F.collect_set("sku")).alias("items"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(grouping, "_ROWS_PER_TASK", 100)
        baskets = fim.to_baskets(lines, ["shop", "day"], "sku")
    assert_df_equality(baskets, expected, ignore_row_order=True, ignore_nullable=True)


def test_a_changed_basket_frame_is_mined_as_changed(spark):
    baskets = fim.to_baskets(spark.createDataFrame([(1, "a"), (2, "b")], "id int, sku string"), "id", "sku")
    assert words(fim.mine(baskets.where("id = 2"), min_count=1)) == {"b": 1}


@pytest.mark.core
def test_parquet_and_catalog_tables(spark, tmp_path):
    table = spark.range(2).selectExpr("id AS store", "array(7L, id) AS bought")
    table.write.partitionBy("store").parquet(str(tmp_path / "data"))
    table.createOrReplaceTempView("shop_baskets")
    for source in (tmp_path / "data", "shop_baskets"):
        baskets = fim.read_baskets(spark, source)
        assert (baskets.columns, contents(baskets)) == (["store", "items"], [[0, 7], [1, 7]])
    with pytest.raises(fim.InputError, match="does not exist"):
        fim.read_baskets(spark, "no_such_table")


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ([["a", "b"], {"a"}], {}),
        (pd.DataFrame({"items": [["a", "b"], ["a"]]}), {}),
        (pd.DataFrame({"a": [True, True], "b": [True, False]}), {}),
        (pd.DataFrame({"customer": ["Ann", "Bo"], "a": [1, 1], "b": [1, 0]}), {"layout": "onehot"}),
        (
            pd.DataFrame({"a": [1, 1], "b": [1, 0]}, index=pd.Index([5, 6], name="order"), dtype="uint8"),
            {"layout": "onehot"},
        ),
        (pd.DataFrame({"a": [1.0, 1.0], "b": [1.0, None]}).astype(pd.SparseDtype(float)), {"layout": "onehot"}),
        (
            pd.DataFrame({"id": [1, 1, 2, None], "sku": pd.Categorical(list("abac"))}),
            {"basket_col": "id", "item_col": "sku"},
        ),
        (pd.DataFrame([["a", "b"], ["a", None]]), {"layout": "basket"}),
    ],
)
def test_local_data(spark, data, options):
    assert contents(fim.read_baskets(spark, data, **options)) == [["a"], ["a", "b"]]


@pytest.mark.core
def test_mine_takes_a_list_of_lists(spark):
    assert found(fim.mine([[1, 2], [1]], min_count=2)) == {(1,): 2}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (["ab", "cd"], "must be a list of items"),
        ([[1, "a"]], "share one type"),
        ("baskets.csv", "use fim.read_baskets"),
        (pd.DataFrame({"order": [1], "sku": [2]}), "layout is ambiguous"),
    ],
)
def test_local_data_that_is_not_baskets(spark, data, message):
    with pytest.raises(fim.InputError, match=message):
        fim.to_baskets(data)


def test_generated_baskets_depend_only_on_the_arguments(spark):
    def digest(**options):
        return tuple(fim.generate(spark, 120_000, **options).selectExpr("count(*)", "bit_xor(xxhash64(items))").first())

    assert digest(seed=1) == digest(seed=1) != digest(seed=2)
    assert digest(seed=1)[0] == 120_000
