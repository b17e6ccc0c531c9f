import math
import random
import re
from functools import partial

import pytest

import spark_fim
from tests import oracle
from tests.business.orders import AISLES, BOTH, LINES, as_baskets, budgets, keyed, lines_of_l, random_orders
from tests.doors import LocalDoor
from tests.support import examples, random_baskets, rows, size

SIDES = ("antecedent", "consequent")


@pytest.mark.core
def test_the_four_verbs_on_order_lines(fim):
    lines = lines_of_l(fim)
    counted = fim.count([["jam", "tea"], ["bun", "latte"], ["cake"]], lines, "day", **LINES)
    assert list(counted.columns) == ["day", "items", "freq", "support"]
    by_day = sorted((row.day, row.items[0], row.freq) for row in rows(counted))
    assert [freq for _, _, freq in by_day] == [0, 0, 2, 1, 0, 1]

    scored = fim.score([{"antecedent": ["jam"], "consequent": ["tea"]}], lines, "day", **LINES)
    assert keyed(scored, "freq", "confidence", "lift", by=("day",)) == {"mon": (2, 1, 1), "tue": (1, 1, 1.5)}

    assert sorted(row.order for row in rows(fim.supporting(["bun", "tea"], lines, **LINES))) == [3, 4]

    changed = fim.compare(lines, by="day", baseline="mon", min_count=3, **LINES)
    figures = keyed(changed, "day", "freq", "baseline_freq", "growth", "p_value")
    assert figures == {("bun",): ("tue", 3, 0, math.inf, pytest.approx(0.1))}


def test_count_and_score_equal_brute_force(fim, arrivals):
    for seed in examples(fim, 12, 1):
        arrivals(seed)
        draw, orders = random.Random(seed), random_orders(seed, rows=40)
        stores = [draw.choice(["n", "s", None]) for _ in orders]
        own = {store: [o for o, s in zip(orders, stores, strict=True) if s == store] for store in set(stores)}
        asked = list({tuple(draw.sample(range(11), draw.randint(2, 4))) for _ in range(20)})
        baskets, options = as_baskets(fim, orders, 1 + seed % 4, store=stores), {"settings": budgets(seed), **BOTH}

        counted = fim.count(fim.table({"items": [list(s) for s in asked]}, 2), baskets, "store", **options)
        expected = {
            (store, s): pytest.approx(oracle.figures(own[store], s), rel=1e-13, abs=1e-9)
            for store in own
            for s in asked
        }
        assert keyed(counted, "freq", "customers", "value", by=("store", "items")) == expected, seed

        rules = {"antecedent": [list(s[1:]) for s in asked], "consequent": [[s[0]] for s in asked]}
        scored = keyed(fim.score(fim.table(rules), baskets, **options), "freq", "confidence", "lift", by=SIDES)
        for s in asked:
            both, left, right = (oracle.figures(orders, each)[0] for each in (s, s[1:], s[:1]))
            lift = both * 40 / (left * right) if left and right else None
            assert scored[s[1:], s[:1]] == (both, both / left if left else None, lift), seed


def test_rows_with_a_group_are_counted_in_that_group_and_repeats_stay(fim):
    asked = fim.table({"Day": ["mon", "mon", "tue", "wed"], "items": [["tea"], ["tea"], ["bun", "bun"], ["tea"]]})
    counted = rows(fim.count(asked, lines_of_l(fim), "day", **LINES))
    expected = [("mon", 2, 1), ("mon", 2, 1), ("tue", 3, 1), ("wed", 0, None)]
    assert sorted((row.day, row.freq, row.support if row.freq else None) for row in counted) == expected


def test_scoring_mined_rules_on_their_own_baskets_gives_them_back(fim):
    lines, options = lines_of_l(fim), {"hierarchy": fim.table(AISLES), **LINES, **BOTH}
    rules = fim.mine(lines, min_count=2, **options).rules(0.1, measures="all")
    scored = fim.score(rules, lines, measures="all", **options)
    assert list(scored.columns) == list(rules.columns)
    assert keyed(scored, *rules.columns, by=SIDES) == keyed(rules, *rules.columns, by=SIDES)
    assert size(fim.supporting(["aisle=drink", "bun"], lines, hierarchy=options["hierarchy"], **LINES)) == 3


def test_compare_equals_brute_force(fim, arrivals):
    for seed in examples(fim, 24, 1):
        arrivals(seed)
        draw, baskets = random.Random(seed), random_baskets(seed, rows=70, items=6, longest=4)
        weeks = [draw.choice([0, 0, 0, 0, 1, 1, 2, draw.randrange(9)]) for _ in baskets]
        stores = [draw.randrange(1 + seed % 2) for _ in baskets]
        baseline, bars = draw.choice([None, None, 0]), (draw.choice([0, 0.3]), draw.choice([1, 4, 12]))
        expected = {}
        for store in set(stores):
            segments = {}
            for basket, week, own in zip(baskets, weeks, stores, strict=True):
                if own == store:
                    segments.setdefault(week, []).append(basket)
            expected |= {(store, *key): row for key, row in oracle.changes(segments, baseline, *bars).items()}
        table = fim.table({"store": stores, "week": weeks, "items": baskets}, 1 + seed % 3)
        settings = budgets(seed if seed % 3 == 2 else 0)
        changed = fim.compare(table, "week", baseline, bars[0], min_count=bars[1], group_by="store", settings=settings)
        columns = "freq", "baseline_freq", "p_value", "baseline_support", "q_value"
        q_values = oracle.q_values([row[2] for row in expected.values()])
        right = {
            key: pytest.approx((count, other, p_value, other / rest, q_value))
            for (key, (count, other, p_value, rest)), q_value in zip(expected.items(), q_values, strict=True)
        }
        assert keyed(changed, *columns, by=("store", "week", "items")) == right, seed


def test_random_halves_seldom_differ_and_a_planted_change_is_found():
    fim = LocalDoor()
    baskets, alarms = [row.items for row in rows(fim.generate(6000, items=300, patterns=300))], 0
    for seed in range(20):
        halves = random.Random(seed).choices("ab", k=len(baskets))
        alarms += size(fim.compare(fim.table({"half": halves, "items": baskets}), "half", "a", 0.005, 0.05)) > 0
    assert alarms <= 3
    planted = [
        [*basket, -1] if half == "b" and at % 50 == 0 else basket
        for at, (basket, half) in enumerate(zip(baskets, halves, strict=True))
    ]
    assert rows(fim.compare(fim.table({"half": halves, "items": planted}), "half", "a", 0.005, 0.05))[0].items == [-1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fim, table: fim.count([["x"]], table), "cannot be read as"),
        (lambda fim, table: fim.count([[1], []], table), "has no items"),
        (lambda fim, table: fim.score([[1]], table), "'antecedent' is not a column"),
        (lambda fim, table: fim.supporting(["x"], table), "cannot be an item"),
        (lambda fim, table: fim.compare(table, "day", "sun", 0.5), "not a value of 'day', which has 'mon', 'tue'"),
        (lambda fim, table: fim.compare(table, "shop", None, 0.5), "nothing to compare"),
        (lambda fim, table: fim.compare(table, "day"), "Give min_support"),
    ],
)
def test_bad_questions_get_clear_errors(fim, call, message):
    with pytest.raises(spark_fim.InputError, match=message):
        call(fim, fim.table({"shop": [1, 1], "day": ["mon", "tue"], "items": [[1], [2]]}))


def test_rows_in_other_bins_are_refused_with_the_edges_to_use(fim):
    def people(*ages):
        return [{"age": age, "cough": "yes" if age >= 48.5 else "no"} for age in ages]

    with fim.mine(people(20, 30, 48.5, 60), min_count=2, bins={"age": 2}) as result:
        rules, later = result.rules(0.9), people(25, 50, 55, 70)
        for call in (
            partial(fim.score, rules),
            partial(fim.count, result),
            partial(fim.recommend, rules),
            partial(fim.evaluate, rules),
            partial(fim.supporting, ["age=[48.5, inf)"]),
        ):
            with pytest.raises(spark_fim.InputError, match=re.escape("bins={'age': [48.5]} (--bins age=48.5,)")):
                call(later, bins={"age": 2})
            with pytest.raises(spark_fim.InputError, match="other bins"):
                call(fim.read_baskets(later, bins={"age": [48.5, 60]}))
        assert sorted(row.freq for row in rows(fim.score(rules, later, bins={"age": [48.5]}))) == [1, 1, 3, 3]


def test_a_file_of_plain_items_asks_for_sets_of_one(fim, tmp_path):
    baskets = [["tea", "jam"], ["tea"], ["bun"]]
    (tmp_path / "rules.csv").write_text("antecedent,consequent\ntea,jam\njam,bun\n")
    assert sorted(row.confidence for row in rows(fim.score(tmp_path / "rules.csv", baskets))) == [0, 0.5]
    assert sorted(row.freq for row in rows(fim.count(fim.table({"items": ["tea", "bun"]}), baskets))) == [1, 2]


def test_an_asked_item_that_the_baskets_spell_otherwise_is_reported(fim):
    with pytest.warns(spark_fim.FimWarning, match="count 0: 'Jam' as 'jam'. If"):
        counted = fim.count([["tea"], ["Jam"], ["egg"]], [["tea", "jam"]])
    assert sorted(row.freq for row in rows(counted)) == [0, 0, 1]
