"""Small inputs of the kinds that trip other miners."""

import datetime
import decimal
import math

import numpy as np
import pyarrow as pa
import pytest

import spark_fim
from tests.support import D_AT_2, D, found, rows, words


@pytest.mark.core
def test_the_itemsets_table(fim):
    with fim.mine(fim.frame(D, 3), min_count=2) as result:
        expected = [{"items": list(word), "freq": count, "support": count / 8} for word, count in D_AT_2.items()]
        assert sorted(rows(result.itemsets), key=str) == sorted(expected, key=str)
        report = result.report.to_dict()
    assert (report["algorithm"], report["baskets"], report["min_count"], report["exact"]) == ("eclat", 8, 2, True)
    assert report["engine"] == fim.name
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
def test_worked_examples(fim, baskets, options, expected):
    assert words(fim.mine(fim.frame(baskets), **options)) == expected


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
def test_options_on_d(fim, options, expected):
    assert words(fim.mine(fim.frame(D, 2), **options)) == {word: D_AT_2[word] for word in expected.split()}


def test_excluded_items_leave_their_baskets_in_the_total_but_long_baskets_do_not(fim):
    result = fim.mine(fim.frame(D), min_count=2, exclude=["d"])
    assert (result.report.baskets, len(found(result))) == (8, 7)
    result = fim.mine(fim.frame(D), min_count=2, exclude=["c"], max_basket_size=2)
    assert (result.report.baskets, words(result)) == (6, {"a": 3, "b": 2, "d": 3})
    assert result.report.left_out == {"baskets over max_basket_size": 2}


@pytest.mark.core
def test_a_basket_is_a_set_and_a_null_basket_is_none(fim):
    result = fim.mine(fim.frame([["a", "a", "b"], ["a", None], [], None]), min_count=1)
    assert (result.report.baskets, words(result)) == (3, {"a": 2, "b": 1, "ab": 1})


@pytest.mark.parametrize("partitions", [1, 3, 8, 200])
def test_partitioning_does_not_matter(fim, partitions):
    assert words(fim.mine(fim.frame(D, partitions), min_count=2)) == D_AT_2


@pytest.mark.parametrize(
    ("baskets", "options", "hint"),
    [
        (D, {"min_support": 0.9}, "top support is 0.625"),
        (D, {"min_support": 0.5, "min_length": 2}, "3 items are frequent, but no frequent set fits min_length=2"),
        (D, {"min_support": 0.5, "containing": "d"}, "top support is 0.375"),
        (D, {"min_count": 1, "min_length": 4}, "at any support"),
        ("", {"min_support": 0.5}, "no baskets"),
        ("", {"top_k": 5, "algorithm": "son"}, "no baskets"),
    ],
)
def test_an_empty_result_keeps_its_columns_and_says_why(fim, baskets, options, hint):
    with pytest.warns(spark_fim.FimWarning, match=hint):
        result = fim.mine(fim.frame(baskets), **options)
    assert list(result.itemsets.columns) == ["items", "freq", "support"]
    with pytest.warns(spark_fim.FimWarning, match="No rules"):
        assert rows(result.rules(0.5)) == []
    assert found(result) == {}


def test_a_named_item_that_matches_nothing_gets_a_warning(fim):
    with pytest.warns(spark_fim.FimWarning) as caught:
        result = fim.mine(fim.frame([[1, 2], [1]], item_type="int"), min_count=1, containing=["2", "x"], exclude=[9])
    assert [str(each.message) for each in caught] == ["No basket holds the items 9, 'x'."]
    assert found(result) == {(2,): 1, (1, 2): 1}


@pytest.mark.core
@pytest.mark.parametrize(
    ("item_type", "low", "high"),
    [
        (pa.int64(), 7, 2**53 + 1),
        (pa.date32(), datetime.date(1999, 12, 31), datetime.date(2024, 2, 29)),
        (pa.string(), "молоко", "牛乳"),
        (pa.timestamp("us"), datetime.datetime(2024, 1, 1, 1, 2, 3, 4), datetime.datetime(2024, 1, 1, 1, 2, 3, 5)),
        (pa.decimal128(10, 2), decimal.Decimal("-1.50"), decimal.Decimal("2.25")),
        (pa.bool_(), False, True),
    ],
)
def test_items_keep_their_value_and_type(fim, item_type, low, high):
    result = fim.mine(fim.table({"items": pa.array([[high, low], [low]], pa.list_(item_type))}), min_count=1)
    assert {type(item) for row in rows(result.itemsets) for item in row.items} == {type(low)}
    assert found(result) == {(low,): 2, (high,): 1, (low, high): 1}


def test_zeros_and_nans_are_one_item_each(fim):
    baskets = fim.table({"items": [[0.0, -0.0, math.nan], [-0.0, -math.nan]]})
    assert sorted(map(str, found(fim.mine(baskets, min_count=2)).items())) == [
        "((0.0, nan), 2)",
        "((0.0,), 2)",
        "((nan,), 2)",
    ]


def twins(fim, items):
    return fim.frame([list(range(items))] * 2, 2, "int")


@pytest.mark.parametrize(
    ("items", "options", "expected"),
    [(12, {}, 4095), (40, {"max_length": 2}, 820), (40, {"kind": "closed"}, 1), (5000, {"max_length": 1}, 5000)],
)
def test_two_equal_baskets(fim, items, options, expected):
    assert len(found(fim.mine(twins(fim, items), min_count=2, **options))) == expected


def test_many_items_that_never_meet(fim):
    assert found(fim.mine([[row % 100_000] for row in range(200_000)], min_count=2)) == {
        (n,): 2 for n in range(100_000)
    }


@pytest.mark.core
@pytest.mark.parametrize("options", [{}, {"top_k": 5}])
def test_an_explosion_is_refused_with_its_cause_and_the_ways_out(fim, options):
    with pytest.raises(
        spark_fim.LimitError, match=r"max_itemsets.*longest has 40 items.*max_length.*closed.*max_basket_size"
    ):
        fim.mine(twins(fim, 40), min_count=2, **options)


def all_but_one(fim):
    return fim.frame([[item for item in range(40) if item != row] for row in range(40)], 2, "int")


def test_an_explosion_without_perfect_extensions_is_refused(fim):
    with pytest.raises(spark_fim.LimitError, match="longest has 39 items"):
        fim.mine(all_but_one(fim), min_count=2)
    with pytest.raises(spark_fim.LimitError, match="max_itemsets=100,000"):
        fim.mine(all_but_one(fim), min_count=2, kind="closed", max_itemsets=100_000)
    assert len(found(fim.mine(all_but_one(fim), min_count=2, kind="maximal"))) == 780


def test_the_limit_is_exact(fim):
    assert len(found(fim.mine(fim.frame(D), min_count=2, max_itemsets=8))) == 8
    with pytest.raises(spark_fim.LimitError):
        fim.mine(fim.frame(D), min_count=2, max_itemsets=7)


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
def test_a_bad_request_is_refused_before_any_work(fim, options, message):
    passes = []
    with pytest.raises(spark_fim.InputError, match=message):
        fim.mine(fim.table({"items": [["a"]], "store": [1]}), progress=passes.append, **options)
    assert passes == []


@pytest.mark.core
def test_numpy_numbers_serve_as_python_ones(fim, tmp_path):
    algorithm, settings = spark_fim.SON(chunks=np.int64(1)), spark_fim.Settings(parallelism=np.int8(2))
    result = fim.mine(
        fim.frame(D), min_count=np.uint8(2), max_length=np.int16(3), algorithm=algorithm, settings=settings
    )
    result.save(tmp_path / "out", result.rules(np.float32(0.5), max_consequent=np.int64(1)))
    assert words(fim.load(tmp_path / "out")) == D_AT_2
