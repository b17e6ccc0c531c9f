import pytest
from chispa import assert_column_equality, assert_df_equality
from hypothesis import given, settings
from hypothesis import strategies as st

import spark_fim as fim
from tests import oracle
from tests.support import D, frame, random_baskets, seeds


@pytest.fixture(scope="module")
def rules(spark):
    with fim.mine(frame(spark, D), min_count=2) as result:
        yield result.rules(0.7)


@pytest.mark.core
def test_an_item_is_recommended_once_with_its_best_rule_and_other_columns_stay(spark, rules):
    baskets = spark.createDataFrame(
        [(1, ["c", "b", "new"]), (2, ["a", "b"]), (3, None)], "`order id` int, items array<string>"
    )
    rows = [(1, ["c", "b", "new"], [("a", 1.0, 1.6, 2, ["b", "c"])]), (2, ["a", "b"], []), (3, None, [])]
    added = "array<struct<item: string, confidence: double, lift: double, freq: long, antecedent: array<string>>>"
    expected = spark.createDataFrame(rows, f"`order id` int, items array<string>, recommendations {added}")
    assert_df_equality(fim.recommend(rules, baskets), expected, ignore_nullable=True)


@settings(max_examples=4)
@given(seed=seeds, top_n=st.integers(1, 4), max_consequent=st.sampled_from([1, None]))
def test_recommendations_agree_with_brute_force(spark, seed, top_n, max_consequent):
    baskets = random_baskets(seed, longest=5)
    expected = oracle.rules(baskets, oracle.itemsets(baskets, 4), 0.3, max_consequent)
    table = frame(spark, baskets, 3, "int")
    with fim.mine(table, min_count=4) as result:
        wider = table.selectExpr("CAST(items AS array<long>) AS items")
        for row in fim.recommend(result.rules(0.3, max_consequent=max_consequent), wider, top_n).collect():
            assert [tuple(each)[:4] for each in row.recommendations] == oracle.recommendations(
                expected, row["items"], top_n
            )
            assert all(set(each.antecedent) <= set(row["items"]) for each in row.recommendations)


def test_any_frame_with_rule_columns_serves_and_any_column_ranks(spark):
    rows = [(["a"], ["x"], 0.9, 1.1, 5.0), (["a"], ["y"], 0.5, 3.0, 1.0), (["a"], ["z"], 0.99, 0.5, 9.0)]
    rules = spark.createDataFrame(
        rows, "antecedent array<string>, consequent array<string>, confidence double, lift double, margin double"
    )

    def ranked(**options):
        return fim.recommend(rules, frame(spark, "a"), **options).select("recommendations.item").first()[0]

    assert (ranked(), ranked(rank_by="lift"), ranked(rank_by="margin", min_lift=0)) == (
        ["x", "y"],
        ["y", "x"],
        ["z", "x", "y"],
    )
    assert ranked(min_lift=9) == []


def test_each_group_uses_its_own_rules(spark):
    table = spark.createDataFrame(
        [(1, ["a", "b"]), (1, ["x"]), (None, ["a", "c"]), (None, ["x"])], "store int, items array<string>"
    )
    new = spark.createDataFrame(
        [(1, ["a"], ["b"]), (None, ["a"], ["c"]), (7, ["a"], [])],
        "store int, items array<string>, expected array<string>",
    )
    with fim.mine(table, min_count=1, group_by="store") as result:
        rules = result.rules(0.5)
        assert {(row.store, row.lift) for row in rules.collect()} == {(1, 2.0), (None, 2.0)}
        assert_column_equality(
            fim.recommend(rules, new).selectExpr("expected", "recommendations.item"), "expected", "item"
        )
        with pytest.warns(fim.FimWarning, match="look grouped"):
            fim.recommend(rules, new.drop("store"))


def test_items_of_another_type_are_refused(spark, rules):
    with pytest.raises(fim.InputError, match="Cast the baskets to array<string>"):
        fim.recommend(rules, frame(spark, [[1]], item_type="int"))


def test_evaluation_compares_rules_with_bestsellers(spark):
    with fim.mine(frame(spark, "ab ab cd cd"), min_count=2) as result:
        scores = fim.evaluate(result.rules(0.9), frame(spark, "ab ab cd xy z", 2), top_n=1)
    # Equal baskets hide the same item, so no hidden item is among the visible bestsellers.
    assert scores == fim.Evaluation(
        baskets=4, top_n=1, hit_rate=0.75, coverage=0.75, baseline_hit_rate=0.0, baseline_coverage=1.0
    )


def test_bestsellers_hit_when_one_item_is_everywhere(spark, rules):
    held_out = spark.range(200).selectExpr("array('milk', CAST(id AS STRING)) AS items")
    scores = fim.evaluate(rules, held_out, top_n=1)
    assert (scores.hit_rate, scores.coverage) == (0, 0)
    assert 0.35 < scores.baseline_hit_rate < 0.65  # Milk is the hidden item about half the time.


@pytest.mark.core
def test_labels_take_the_commonest_name_and_keep_unknown_codes(spark, rules):
    names = spark.createDataFrame(
        [("a", "Apple "), ("a", "APPLE?"), ("a", "Apple"), ("a", None), ("b", " "), ("c", "Corn")],
        "sku string, text string",
    )
    labelled = fim.label(rules, names)
    assert labelled.columns == rules.columns
    assert sorted((r.antecedent, r.consequent) for r in labelled.collect()) == [
        (["Corn"], ["Apple"]),
        (["b"], ["Apple"]),
        (["b", "Corn"], ["Apple"]),
    ]
    (best,) = fim.label(fim.recommend(rules, frame(spark, "bc")), {"a": "Apple", "c": "Corn"}).first().recommendations
    assert (best.item, best.antecedent, best.confidence) == ("Apple", ["b", "Corn"], 1.0)
