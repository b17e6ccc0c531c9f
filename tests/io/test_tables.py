"""Spark tables, pandas frames and lists."""

import random

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spark_fim
from spark_fim.io import grouping
from tests.support import D_AT_2, D, contents, examples, found, rows, words


@pytest.mark.core
@pytest.mark.filterwarnings("ignore::spark_fim.FimWarning")
def test_order_lines_become_sets_and_keep_their_keys(fim):
    lines = fim.table({"id": [1, 1, 1, 2, 3, None], "sku": ["b", "a", "a", "a", None, "z"]})
    baskets = fim.to_baskets(lines, basket_col="id", item_col="sku")
    assert sorted((row.id, row.items) for row in rows(baskets)) == [(1, ["a", "b"]), (2, ["a"]), (3, [])]
    with pytest.warns(spark_fim.FimWarning, match="missing basket key: 1"):
        result = fim.mine(lines, min_count=1, basket_col="id", item_col="sku")
    assert (result.report.baskets, words(result)) == (3, {"a": 2, "b": 1, "ab": 1})
    assert result.report.notes == ["Left out rows with a missing basket key: 1."]


def test_grouping_agrees_with_a_dictionary_of_sets(fim, arrivals, monkeypatch):
    monkeypatch.setattr(grouping, "_BYTES_PER_TASK", 300)
    monkeypatch.setattr(grouping, "_WORKING_BYTES", 20_000)
    for seed in examples(fim, local=40, spark=3):
        arrivals(seed)
        draw, expected = random.Random(seed), {}
        lines = [
            (draw.choice(["a", "ab", "b"]), draw.randrange(20), draw.choice([None, *range(30)])) for _ in range(300)
        ]
        lines[: draw.choice([0, 200, 300])] = sorted(lines[:200], key=lambda line: line[:2])  # Orders in runs.
        for shop, day, sku in lines:
            expected.setdefault((shop, day), set()).update({sku} - {None})
        table = fim.table(
            dict(zip(("shop", "day", "sku"), map(list, zip(*lines, strict=True)), strict=True)), draw.choice([None, 3])
        )
        baskets = rows(fim.to_baskets(table, ["shop", "day"], "sku"))
        assert sorted(((row.shop, row.day), row.items) for row in baskets) == sorted(
            (k, sorted(v)) for k, v in expected.items()
        )


@pytest.mark.core
def test_parquet_with_partition_folders(fim, tmp_path):
    pq.write_to_dataset(pa.table({"store": [0, 1], "bought": [[7, 0], [7, 1]]}), tmp_path / "data", ["store"])
    baskets = fim.read_baskets(tmp_path / "data")
    assert sorted(tuple(row.values()) for row in rows(baskets)) == [(0, [7, 0]), (1, [7, 1])]
    with pytest.raises(spark_fim.InputError, match="does not exist"):
        fim.read_baskets("no_such_file.csv")


def test_a_catalog_table_and_a_changed_basket_frame(spark):
    spark.createDataFrame([(1, "a"), (2, "b")], "id int, sku string").createOrReplaceTempView("shop_lines")
    baskets = spark_fim.read_baskets(spark, "shop_lines", basket_col="id", item_col="sku")
    assert words(spark_fim.mine(baskets.where("id = 2"), min_count=1)) == {"b": 1}
    with pytest.raises(spark_fim.InputError, match="does not exist"):
        spark_fim.read_baskets(spark, "no_such_table")


@pytest.mark.parametrize("library", ["pandas", "polars", "arrow", "lists"])
def test_every_call_takes_every_kind_of_table(fim, library):
    def own(columns):
        table = pa.table(columns)
        if library == "polars":
            return pytest.importorskip("polars").from_arrow(table)
        return {"pandas": table.to_pandas, "arrow": lambda: table, "lists": table.to_pylist}[library]()

    baskets = own({"items": [list(word) for word in D.split()]})
    with fim.mine(baskets, min_count=2) as result:
        rules = own(pa.Table.from_pylist([dict(row) for row in rows(result.rules(0.7))]))
    assert words(fim.mine(baskets, min_count=2)) == D_AT_2
    assert fim.profile(baskets).baskets == 8
    assert fim.evaluate(rules, baskets).baskets == 6
    assert {row.consequent[0] for row in rows(fim.label(rules, own({"code": ["a"], "name": ["Apple"]})))} == {"Apple"}
    assert rows(fim.recommend(rules, own({"items": [["b"]]})))[0].recommendations[0].item == "a"
    assert len(fim.plot_rules(rules).data[0].x) == 3
    lines = own({"order": [1, 1, 2], "sku": ["a", "b", "a"]})
    assert words(fim.mine(lines, min_count=2, basket_col="order", item_col="sku")) == {"a": 2}


def test_polars_categories_are_their_names(fim):
    polars = pytest.importorskip("polars")
    lines = polars.DataFrame({"order": [1, 1, 2], "sku": ["a", "b", "a"]}).cast({"sku": polars.Categorical})
    assert contents(fim.to_baskets(lines, "order", "sku")) == [["a"], ["a", "b"]]
    assert words(fim.mine(lines.group_by("order").agg(items="sku"), min_count=2)) == {"a": 2}


@pytest.mark.filterwarnings("ignore::spark_fim.FimWarning")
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
def test_local_data(fim, data, options):
    assert contents(fim.read_baskets(data, **options)) == [["a"], ["a", "b"]]


@pytest.mark.core
def test_mine_takes_a_list_of_lists(fim):
    assert found(fim.mine([[1, 2], [1]], min_count=2)) == {(1,): 2}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (["ab", "cd"], "must be a list of items"),
        ([[1, "a"]], "share one type"),
        (7, "Expected a table"),
        (pd.DataFrame({"order": [1], "sku": [2]}), "layout is ambiguous"),
    ],
)
def test_local_data_that_is_not_baskets(fim, data, message):
    with pytest.raises(spark_fim.InputError, match=message):
        fim.to_baskets(data)


def test_generated_baskets_depend_only_on_the_arguments(fim):
    def made(seed):
        return found(fim.mine(fim.generate(120_000, seed=seed), 0.02, max_length=1))

    assert made(1) == made(1) != made(2)
    assert sum(made(1).values()) == 592_154
