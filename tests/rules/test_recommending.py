import random

import pyarrow as pa
import pytest

import spark_fim
from spark_fim.rules import shards
from spark_fim.runners.threads import ThreadRunner
from tests import oracle
from tests.rules.marks import slow_on_spark
from tests.support import D, examples, random_baskets, rows


@pytest.fixture(scope="module")
def rules(fim):
    return fim.mine(fim.frame(D), min_count=2).rules(0.7)


def offered(table):
    return [[each.item for each in row.recommendations] for row in rows(table)]


@pytest.mark.smoke
@pytest.mark.core
def test_an_item_is_recommended_once_with_its_best_rule_and_other_columns_stay(fim, rules):
    baskets = fim.table({"order id": [1, 2, 3], "items": [["c", "b", "new"], ["a", "b"], None]})
    best = {"item": "a", "confidence": 1.0, "lift": 1.6, "freq": 2, "antecedent": ["b", "c"]}
    assert rows(fim.recommend(rules, baskets)) == [
        {"order id": 1, "items": ["c", "b", "new"], "recommendations": [best]},
        {"order id": 2, "items": ["a", "b"], "recommendations": []},
        {"order id": 3, "items": None, "recommendations": []},
    ]


def test_recommendations_agree_with_brute_force(fim, arrivals):
    for seed in examples(fim, local=30, spark=3):
        arrivals(seed)
        draw, baskets = random.Random(seed), random_baskets(seed, longest=5)
        top_n, max_consequent = draw.randint(1, 4), draw.choice([1, None])
        expected = oracle.rules(baskets, oracle.itemsets(baskets, 4), 0.3, max_consequent)
        with fim.mine(fim.frame(baskets, 3, "int"), min_count=4) as result:
            found = result.rules(0.3, max_consequent=max_consequent)
            for row in rows(fim.recommend(found, fim.frame(baskets, 2, "long"), top_n)):
                listed = [tuple(each.values())[:4] for each in row.recommendations]
                assert listed == oracle.recommendations(expected, row.items, top_n)
                assert all(set(each.antecedent) <= set(row.items) for each in row.recommendations)


def test_any_frame_with_rule_columns_serves_and_any_column_ranks(fim):
    sides = {"antecedent": [["a"]] * 3, "consequent": [["x"], ["y"], ["z"]]}
    rules = fim.table(sides | {"confidence": [0.9, 0.5, 0.99], "lift": [1.1, 3.0, 0.5], "margin": [5, 1, 9]})
    for options, expected in [
        ({"group_by": []}, "xy"),
        ({"rank_by": "lift", "group_by": []}, "yx"),
        ({"rank_by": "margin", "min_lift": 0}, "zxy"),
        ({"rank_by": "margin", "min_lift": 9}, ""),
    ]:
        assert offered(fim.recommend(rules, fim.frame("a"), **options)) == [list(expected)]


@pytest.fixture(scope="module")
def by_store(fim):
    """The rules of store 1 `ab ab` and store 2 `ac ac`, as plain columns."""
    table = fim.table({"store": [1, 1, 2, 2], "items": [list(word) for word in "ab ab ac ac".split()]})
    found = rows(fim.mine(table, min_count=1, group_by="store").rules(0.5))
    return {name: [row[name] for row in found] for name in found[0]}


@pytest.mark.core
@pytest.mark.parametrize("name", ["store", "Store", " STORE"])
@pytest.mark.parametrize("is_last", [False, True])
def test_each_basket_gets_its_own_groups_rules(fim, by_store, is_last, name):
    rules = fim.table(
        {column: by_store[column] for column in sorted(by_store, key=lambda c: (c == "store") == is_last)}
    )
    assert offered(fim.recommend(rules, fim.table({"items": [["a"]] * 3, name: [1, 2, 7]}))) == [["b"], ["c"], []]


def test_a_null_group_is_a_group_and_keys_may_differ_in_type(fim):
    table = fim.table({"store": [1, 1, None, None], "items": [["a", "b"], ["x"], ["a", "c"], ["x"]]})
    rules = fim.mine(table, min_count=1, group_by="store").rules(0.5)
    assert offered(fim.recommend(rules, fim.table({"store": ["1", None], "items": [["a"]] * 2}))) == [["b"], ["c"]]


@pytest.mark.parametrize("is_last", [False, True])
def test_baskets_that_lack_the_group_are_refused(fim, by_store, is_last):
    rules = fim.table(
        {column: by_store[column] for column in sorted(by_store, key=lambda c: (c == "store") == is_last)}
    )
    with pytest.raises(spark_fim.InputError, match=r"'store', which the baskets lack.*group_by=\[\]"):
        fim.recommend(rules, fim.frame("a"))
    assert offered(fim.recommend(rules, fim.frame("a"), group_by=[])) == [["b", "c"]]


def test_one_groups_rules_need_no_group_column(fim, by_store):
    own = [at for at, store in enumerate(by_store["store"]) if store == 2]
    rules = fim.table({name: [column[at] for at in own] for name, column in by_store.items()})
    assert offered(fim.recommend(rules, fim.frame("a"))) == [["c"]]


def test_a_rule_number_is_not_taken_for_a_group(fim, by_store):
    baskets = fim.table({"store": [1], "id": [0], "items": [["a"]]})
    with pytest.raises(spark_fim.InputError, match=r"may or may not be a group.*group_by=\['store'\] if not"):
        fim.recommend(fim.table(by_store | {"id": [0, 1, 2, 3]}), baskets)


def test_baskets_in_none_of_the_groups_get_a_message(fim, by_store):
    rules, baskets = fim.table(by_store), fim.table({"store": [7, 8], "items": [["a", "b"]] * 2})
    with pytest.raises(spark_fim.InputError, match="No basket is in a group that has rules: the first has store=7"):
        fim.evaluate(rules, baskets)
    with pytest.warns(spark_fim.FimWarning, match="No basket is in a group"):
        assert offered(fim.recommend(rules, baskets)) == [[], []]


def test_items_of_another_type_are_refused(fim, rules):
    with pytest.raises(spark_fim.InputError, match="Cast the baskets to array<string>"):
        fim.recommend(rules, fim.frame([[1]], item_type="int"))


@pytest.mark.core
def test_evaluation_compares_rules_with_bestsellers(fim):
    with fim.mine(fim.frame("ab ab cd cd"), min_count=2) as result:
        scores = fim.evaluate(result.rules(0.9), fim.frame("ab ab cd xy z", 2), top_n=1)
    # Equal baskets hide the same item, so no hidden item is among the visible bestsellers.
    assert scores == spark_fim.Evaluation(
        baskets=4, top_n=1, hit_rate=0.75, coverage=0.75, baseline_hit_rate=0.0, baseline_coverage=1.0
    )


def test_evaluation_skips_empty_baskets(fim, rules):
    assert fim.evaluate(rules, fim.frame([["a", "b"], ["a", "b"], ["a", "c"], []])).baskets == 3
    with pytest.raises(spark_fim.InputError, match="two or more items"):
        fim.evaluate(rules, fim.frame([[], ["a"], None]))


def test_evaluation_uses_each_groups_rules_and_bestsellers(fim, by_store):
    held_out = fim.table({"store": [1, 2, 2], "items": [["a", "b"], ["a", "c"], ["a", "b"]]}, 2)
    assert fim.evaluate(fim.table(by_store), held_out).hit_rate == 2 / 3


def test_bestsellers_hit_when_one_item_is_everywhere(fim, rules):
    held_out = [["milk", str(row)] for row in range(200)]
    scores = fim.evaluate(rules, fim.frame(held_out), top_n=1)
    assert (scores.hit_rate, scores.coverage) == (0, 0)
    assert 0.35 < scores.baseline_hit_rate < 0.65  # Milk is the hidden item about half the time.
    assert scores == fim.evaluate(rules, fim.frame(held_out[::-1], 3), top_n=1)
    assert scores != fim.evaluate(rules, fim.frame(held_out), top_n=1, seed=1)


@pytest.mark.core
def test_labels_take_the_commonest_name_and_keep_unknown_codes(fim, rules):
    names = fim.table(pa.table({"sku": list("aaaabc"), "text": ["Apple ", "APPLE?", "Apple", None, " ", "Corn"]}), 2)
    labelled = fim.label(rules, names)
    assert list(labelled.columns) == list(rules.columns)
    assert sorted((r.antecedent, r.consequent) for r in rows(labelled)) == [
        (["Corn"], ["Apple"]),
        (["b"], ["Apple"]),
        (["b", "Corn"], ["Apple"]),
    ]
    (best,) = rows(fim.label(fim.recommend(rules, fim.frame("bc")), {"a": "Apple", "c": "Corn"}))[0].recommendations
    assert (best.item, best.antecedent, best.confidence) == ("Apple", ["b", "Corn"], 1.0)


@slow_on_spark
def test_rules_rank_by_value_and_their_figures_are_never_groups(fim):
    figures = {"customers": [3, 9], "value": [40.5, 2.0]}
    sides = {"antecedent": [["a"]] * 2, "consequent": [["x"], ["y"]], "confidence": [0.5, 0.9], "lift": [2.0, 2.0]}
    baskets = fim.table({"items": [["a"]], "customers": [3], "value": [[1.0]], "rank": [1]})
    for columns in (sides | figures, figures | sides):
        rules = fim.table(columns | {"rank": [1, 2], "p_value": [0.001, 0.04]})
        for rank_by, best in {
            "confidence": "yx",
            "value": "xy",
            "customers": "yx",
            "rank": "xy",
            "p_value": "xy",
        }.items():
            assert offered(fim.recommend(rules, baskets, rank_by=rank_by)) == [list(best)]
            assert [each.item for each in fim.Recommender(rules, rank_by=rank_by).recommend(["a"])] == list(best)
        held_out = fim.frame([["a", "x"]])
        hits = [fim.evaluate(rules, held_out, 1, rank_by=by, seed=s).hit_rate for by in figures for s in range(4)]
        assert (sum(hits[:4]), max(hits[4:])) == (0, 1)


@pytest.fixture
def in_shards(monkeypatch):
    """After a call, a few dozen rules and baskets are more than one task holds."""

    def lower_budgets():
        monkeypatch.setattr(ThreadRunner, "shares_memory", False)
        for name, size in {"HELD_BYTES": 0, "SHARD_BYTES": 2000, "BASKET_BYTES": 8000}.items():
            monkeypatch.setattr(shards, name, size)

    return lower_budgets


@pytest.mark.core
@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 8))])
def test_sharded_rules_give_the_same_answers_in_the_same_order(fim, arrivals, in_shards, seed):
    draw, baskets = random.Random(seed), [*random_baskets(seed, longest=5), [], None]
    columns = {"id": range(len(baskets)), "store": [draw.choice(["n", "s", None]) for _ in baskets]}
    table = fim.table(columns | {"items": [basket and [*map(str, basket)] for basket in baskets]}, 3)
    rules = fim.mine(table, min_count=2, group_by=["store"][: seed % 2]).rules(0.2, max_consequent=2)
    options = {"top_n": draw.choice([1, 3, 99]), "rank_by": draw.choice(["confidence", "freq"]), "min_lift": None}

    def answers():
        offered = rows(fim.recommend(rules, table, **options))
        if fim.name == "spark":  # On a cluster, the input's own order changes from one reading to the next.
            offered.sort(key=lambda row: row.id)
        return offered, fim.evaluate(rules, table, **options)

    expected = answers()
    assert sum(len(row.recommendations) for row in expected[0]) > 30
    in_shards()
    arrivals(seed)
    assert answers() == expected


def test_sharded_rules_notice_a_bin_that_only_the_last_of_them_names(fim, in_shards):
    sides = [["tea"]] * 100_001 + [["age=[40, inf)"]]
    figures = dict.fromkeys(["confidence", "lift", "freq"], [2] * len(sides))
    rules = pa.table({"antecedent": sides, "consequent": [["jam"]] * len(sides), **figures})
    in_shards()
    with pytest.raises(spark_fim.InputError, match="other bins"):
        fim.recommend(rules, [["age=[50, inf)"]])
