import random
from itertools import combinations

import pytest

import spark_fim
from tests import oracle
from tests.business.orders import BOTH, LINES, as_baskets, budgets, keyed, lines_of_l, random_orders
from tests.support import EXACT, examples, tiny

pytestmark = pytest.mark.filterwarnings("ignore::spark_fim.FimWarning")
FIGURES = ("freq", "customers", "value")
L_AT_2 = {
    ("tea",): (4, 2, 12),
    ("jam",): (3, 1, 8),
    ("bun",): (3, 3, 3),
    ("jam", "tea"): (3, 1, 17),
    ("bun", "tea"): (2, 2, 8),
}


def close_to(expected):
    return {key: pytest.approx(figures, rel=1e-13, abs=1e-9) for key, figures in expected.items()}


@pytest.mark.core
def test_itemsets_and_rules_carry_customers_and_value(fim, tmp_path):
    with fim.mine(lines_of_l(fim), min_count=2, **LINES, **BOTH) as result:
        assert list(result.itemsets.columns) == ["items", "freq", "support", "customers", "value"]
        assert keyed(result.itemsets, *FIGURES) == L_AT_2
        result.save(tmp_path / "out")
    rules = fim.load(tmp_path / "out").rules(0.7)
    assert keyed(rules, *FIGURES, by=("antecedent", "consequent")) == {
        (("jam",), ("tea",)): (3, 1, 17),
        (("tea",), ("jam",)): (3, 1, 17),
    }


def test_min_customers_may_stand_alone(fim):
    result = fim.mine(lines_of_l(fim), min_customers=2, customer_col="customer", **LINES)
    assert keyed(result.itemsets, "customers") == {("tea",): (2,), ("bun",): (3,), ("bun", "tea"): (2,)}


def expected_itemsets(orders, min_count, min_customers, kind="all", top_k=None, containing=None):
    counted = {s: oracle.figures(orders, s) for s in oracle.itemsets([[i for i, _ in o] for _, o in orders], min_count)}
    kept = {s: figures for s, figures in counted.items() if figures[1] >= min_customers}
    beaten = {
        smaller
        for larger, figures in kept.items()
        for smaller in combinations(larger, len(larger) - 1)
        if smaller and (kind == "maximal" or (kind == "closed" and kept[smaller][0] == figures[0]))
    }
    kept = {s: figures for s, figures in kept.items() if s not in beaten and set(s) & set(containing or s)}
    bar = sorted((figures[0] for figures in kept.values()), reverse=True)[: top_k or len(kept)]
    return {s: figures for s, figures in kept.items() if figures[0] >= bar[-1]}


def test_every_algorithm_and_kind_equals_brute_force(fim, arrivals):
    for seed in examples(fim, 44, 2):
        arrivals(seed)
        draw, orders = random.Random(seed), random_orders(seed, rows=40, items=7)
        algorithm = "auto" if seed % 2 else EXACT[seed // 2 % len(EXACT)]
        wanted = {"min_count": draw.choice([1, 3, 6]), "min_customers": draw.choice([1, 3, 5])}
        wanted |= {"kind": draw.choice(["all", "closed", *["maximal"] * (algorithm == "auto")])}
        wanted |= draw.choice([{}, {"containing": [1, 2]}, {"top_k": 6 if algorithm == "auto" else None}])
        settings = budgets(seed) if algorithm in ("auto", "eclat") else tiny()
        result = fim.mine(
            as_baskets(fim, orders, 1 + seed % 4), algorithm=algorithm, settings=settings, **wanted, **BOTH
        )
        expected = expected_itemsets(orders, **wanted)
        assert keyed(result.itemsets, *FIGURES) == close_to(expected), seed
        assert result.report.itemsets == len(expected)
        rules = keyed(result.rules(0.5, max_consequent=2), *FIGURES, by=("antecedent", "consequent"))
        counts = {itemset: figures[0] for itemset, figures in expected.items()}
        right = oracle.rules([[item for item, _ in lines] for _, lines in orders], counts, 0.5, 2)
        assert rules == close_to({(x, y): expected[tuple(sorted(x + y))] for x, y in right}), seed


def test_each_group_has_its_own_customers(fim):
    for seed in examples(fim, 8, 1):
        orders = random_orders(seed, rows=50, items=6)
        baskets = as_baskets(fim, orders, 3, store=[at % 3 // 2 for at in range(50)])
        result = fim.mine(baskets, min_count=2, min_customers=3, group_by="store", settings=budgets(seed), **BOTH)
        own = {store: [o for at, o in enumerate(orders) if at % 3 // 2 == store] for store in (0, 1)}
        expected = {(store, s): f for store in own for s, f in expected_itemsets(own[store], 2, 3).items()}
        assert keyed(result.itemsets, *FIGURES, by=("store", "items")) == close_to(expected)


def test_value_is_the_same_to_the_last_bit_in_any_partitioning(fim):
    for seed in examples(fim, 6, 1):
        orders = random_orders(seed)
        one = fim.mine(as_baskets(fim, orders), min_count=3, value_col="amount")
        many = fim.mine(as_baskets(fim, orders[::-1], 5), min_count=3, value_col="amount", settings=tiny())
        assert keyed(one.itemsets, "value") == keyed(many.itemsets, "value")


def test_customers_whose_baskets_fill_many_bitmap_words(fim):
    draw = random.Random(0)
    orders = [
        (who, [(i, 1) for i in range(3) if draw.random() < 1 / n])
        for who, n in enumerate(range(1, 300, 9))
        for _ in range(n)
    ]
    orders = [(who, [*lines, (3, 1)]) for who, lines in orders]
    result = fim.mine(as_baskets(fim, orders), min_count=1, **BOTH)
    assert keyed(result.itemsets, *FIGURES) == expected_itemsets(orders, 1, 1)


def test_one_customer_who_repeats_a_long_basket_does_not_explode_the_search(fim):
    orders = [(0, [(item, 1) for item in range(40)])] * 5 + [(1 + at, [(at % 40, 1)]) for at in range(80)]
    result = fim.mine(as_baskets(fim, orders), min_customers=3, customer_col="customer")
    assert keyed(result.itemsets, "freq", "customers") == {(item,): (7, 3) for item in range(40)}
    assert "min_customers prune" in result.report.reason


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {"customer_col": "who"}, "'who' is not a column"),
        ({}, {"min_customers": 2}, "needs customer_col"),
        ({"amount": [3.0]}, {"value_col": "amount"}, "must be an array of numbers"),
        ({"amount": [[3.0]]}, {"value_col": "amount"}, "one value for each item"),
        ({"amount": [[3.0, float("nan")]]}, {"value_col": "amount"}, "no number"),
        ({"who": [1]}, {"customer_col": "who", "algorithm": "sampling"}, "exact algorithm"),
        ({"who": [1]}, {"customer_col": "who", "min_customers": 2, "top_k": 1, "algorithm": "son"}, "'auto'"),
    ],
)
def test_what_cannot_be_measured_is_refused(fim, columns, options, message):
    with pytest.raises(spark_fim.InputError, match=message):
        fim.mine(fim.table({"items": [["a", "b"]], **columns}), min_count=1, **options)
