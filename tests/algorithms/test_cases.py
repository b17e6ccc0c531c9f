"""Small inputs of the kinds that trip other miners."""

import datetime
import decimal
import math

import pytest
from chispa import assert_df_equality

import spark_fim as fim
from tests.support import D_AT_2, D, found, frame, words


@pytest.mark.core
def test_the_itemsets_table(spark):
    expected = spark.createDataFrame(
        [(list(s), n, n / 8) for s, n in D_AT_2.items()], "items array<string>, freq long, support double"
    )
    with fim.mine(frame(spark, D, 3), min_count=2) as result:
        assert_df_equality(result.itemsets, expected, ignore_row_order=True, ignore_nullable=True)
        report = result.report.to_dict()
    assert (report["algorithm"], report["baskets"], report["min_count"], report["exact"]) == ("eclat", 8, 2, True)
    assert [each["name"] for each in report["passes"]] == ["pack", "census", "search"]


@pytest.mark.parametrize(
    ("baskets", "options", "expected"),
    [
        ("ab " * 7 + "c " * 93, {"min_support": 0.07}, {"a": 7, "b": 7, "ab": 7, "c": 93}),
        ("a a b", {"min_support": 2 / 3}, {"a": 2}),
        ("a a a a a b", {"min_support": 5 / 6}, {"a": 5}),
        ("ab ab ac", {"min_count": 2}, {"a": 3, "b": 2, "ab": 2}),
        (
            "mcb mpj mb cj mpb mcbj cbj bc",
            {"min_count": 3},
            {"m": 5, "c": 5, "b": 6, "j": 4, "bm": 4, "bc": 4, "cj": 3},
        ),
        (
            "134 235 1235 25",
            {"min_support": 0.5},
            {"1": 2, "2": 3, "3": 3, "5": 3, "13": 2, "23": 2, "25": 3, "35": 2, "235": 2},
        ),
        ("ab ab a c", {"min_count": 3, "kind": "closed"}, {"a": 3}),
    ],
)
def test_worked_examples(spark, baskets, options, expected):
    assert words(fim.mine(frame(spark, baskets), **options)) == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"min_count": 2, "max_length": 2}, "a b c d ab ac bc"),
        ({"min_count": 2, "min_length": 2}, "ab ac bc abc"),
        ({"min_count": 2, "kind": "closed"}, "a b c d ab ac abc"),
        ({"min_count": 2, "kind": "maximal"}, "abc d"),
        ({"top_k": 3}, "a b c"),
        ({"top_k": 4}, "a b c d ab ac"),
        ({"top_k": 4, "min_count": 4}, "a b c"),
        ({"top_k": 1, "min_length": 2}, "ab ac"),
        ({"min_count": 2, "containing": "c"}, "c ac bc abc"),
        ({"min_count": 2, "min_support": 0.5}, "a b c"),
    ],
)
def test_options_on_d(spark, options, expected):
    assert words(fim.mine(frame(spark, D, 2), **options)) == {word: D_AT_2[word] for word in expected.split()}


def test_excluded_items_leave_their_baskets_in_the_total_but_long_baskets_do_not(spark):
    result = fim.mine(frame(spark, D), min_count=2, exclude=["d"])
    assert (result.report.baskets, len(found(result))) == (8, 7)
    result = fim.mine(frame(spark, D), min_count=2, exclude=["c"], max_basket_size=2)
    assert (result.report.baskets, words(result)) == (6, {"a": 3, "b": 2, "d": 3})
    assert result.report.left_out == {"baskets over max_basket_size": 2}


@pytest.mark.core
def test_a_basket_is_a_set_and_a_null_basket_is_none(spark):
    result = fim.mine(frame(spark, [["a", "a", "b"], ["a", None], [], None]), min_count=1)
    assert (result.report.baskets, words(result)) == (3, {"a": 2, "b": 1, "ab": 1})


@pytest.mark.parametrize("partitions", [1, 3, 8, 200])
def test_partitioning_does_not_matter(spark, partitions):
    assert words(fim.mine(frame(spark, D, partitions), min_count=2)) == D_AT_2


@pytest.mark.parametrize(
    ("baskets", "options", "hint"),
    [
        (D, {"min_support": 0.9}, "top support is 0.625"),
        (D, {"min_support": 0.5, "min_length": 2}, "top support is 0.375"),
        (D, {"min_count": 1, "min_length": 4}, "at any support"),
        ("", {"min_support": 0.5}, "no baskets"),
        ("", {"top_k": 5, "algorithm": "son"}, "no baskets"),
    ],
)
def test_an_empty_result_keeps_its_columns_and_says_why(spark, baskets, options, hint):
    with pytest.warns(fim.FimWarning, match=hint):
        result = fim.mine(frame(spark, baskets), **options)
    assert result.itemsets.columns == ["items", "freq", "support"]
    with pytest.warns(fim.FimWarning, match="No rules"):
        assert result.rules(0.5).collect() == []
    assert found(result) == {}


def test_a_named_item_that_matches_nothing_gets_a_warning(spark):
    with pytest.warns(fim.FimWarning) as caught:
        result = fim.mine(frame(spark, [[1, 2], [1]], item_type="int"), min_count=1, containing=["2", "x"], exclude=[9])
    assert [str(each.message) for each in caught] == ["No basket holds the item 9.", "No basket holds the item 'x'."]
    assert found(result) == {(2,): 1, (1, 2): 1}


@pytest.mark.core
@pytest.mark.parametrize(
    ("item_type", "low", "high"),
    [
        ("long", 7, 2**53 + 1),
        ("date", datetime.date(1999, 12, 31), datetime.date(2024, 2, 29)),
        ("string", "молоко", "牛乳"),
        ("timestamp", datetime.datetime(2024, 1, 1, 1, 2, 3, 4), datetime.datetime(2024, 1, 1, 1, 2, 3, 5)),
        ("decimal(10,2)", decimal.Decimal("-1.50"), decimal.Decimal("2.25")),
        ("boolean", False, True),
    ],
)
def test_items_keep_their_value_and_type(spark, item_type, low, high):
    result = fim.mine(spark.createDataFrame([([high, low],), ([low],)], f"items array<{item_type}>"), min_count=1)
    assert result.itemsets.dtypes[0] == ("items", f"array<{item_type.replace('long', 'bigint')}>")
    assert found(result) == {(low,): 2, (high,): 1, (low, high): 1}


def test_zeros_and_nans_are_one_item_each(spark):
    baskets = spark.createDataFrame([([0.0, -0.0, math.nan],), ([-0.0, -math.nan],)], "items array<double>")
    assert sorted(map(str, found(fim.mine(baskets, min_count=2)).items())) == [
        "((0.0, nan), 2)",
        "((0.0,), 2)",
        "((nan,), 2)",
    ]


def twins(spark, items):
    return spark.range(2).selectExpr(f"sequence(1, {items}) AS items")


@pytest.mark.parametrize(
    ("items", "options", "expected"),
    [(12, {}, 4095), (40, {"max_length": 2}, 820), (40, {"kind": "closed"}, 1), (5000, {"max_length": 1}, 5000)],
)
def test_two_equal_baskets(spark, items, options, expected):
    assert len(found(fim.mine(twins(spark, items), min_count=2, **options))) == expected


def test_many_items_that_never_meet(spark):
    with fim.mine(spark.range(200_000).selectExpr("array(id % 100000) AS items"), min_count=2) as result:
        assert result.itemsets.where("freq = 2").distinct().count() == result.report.itemsets == 100_000


@pytest.mark.core
@pytest.mark.parametrize("options", [{}, {"top_k": 5}])
def test_an_explosion_is_refused_with_its_cause_and_the_ways_out(spark, options):
    with pytest.raises(
        fim.LimitError, match=r"max_itemsets.*longest has 40 items.*max_length.*closed.*max_basket_size"
    ):
        fim.mine(twins(spark, 40), min_count=2, **options)


def all_but_one(spark):
    return spark.range(40).selectExpr("array_remove(sequence(0L, 39L), id) AS items")


def test_an_explosion_without_perfect_extensions_is_refused(spark):
    with pytest.raises(fim.LimitError, match="longest has 39 items"):
        fim.mine(all_but_one(spark), min_count=2)
    with pytest.raises(fim.LimitError, match="max_itemsets=100,000"):
        fim.mine(all_but_one(spark), min_count=2, kind="closed", max_itemsets=100_000)
    assert len(found(fim.mine(all_but_one(spark), min_count=2, kind="maximal"))) == 780


def test_the_limit_is_exact(spark):
    assert len(found(fim.mine(frame(spark, D), min_count=2, max_itemsets=8))) == 8
    with pytest.raises(fim.LimitError):
        fim.mine(frame(spark, D), min_count=2, max_itemsets=7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give min_support, min_count or top_k"),
        ({"min_support": 5}, r"For 5%, pass 0.05"),
        ({"min_support": math.nan}, "min_support must be"),
        ({"min_count": 0.01}, "whole number"),
        ({"min_count": 2, "min_length": 3, "max_length": 2}, "max_length must be .* at least 3"),
        ({"min_count": 2, "algorithm": "fpgrowth"}, "one of auto, son"),
        ({"min_count": 2, "kind": "free"}, "one of all, closed, maximal"),
        ({"min_count": 2, "items_col": "basket"}, "The columns are: 'items', 'store'"),
        ({"min_count": 2, "items_col": "store"}, "must be arrays"),
        ({"min_count": 2, "group_by": "items"}, "must be plain"),
        ({"min_count": 2, "group_by": "store", "algorithm": "son"}, "cannot do group_by"),
        ({"min_count": 2, "kind": "closed", "algorithm": "sampling"}, "exact algorithm"),
        ({"min_count": 2, "containing": "a", "exclude": "a"}, "both"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(spark, options, message):
    unreadable = spark.range(1).selectExpr("array(CAST(raise_error('was read') AS STRING)) AS items", "id AS store")
    with pytest.raises(fim.InputError, match=message):
        fim.mine(unreadable, **options)
