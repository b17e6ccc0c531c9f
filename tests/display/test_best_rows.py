"""Choosing the rules to show, against a brute force."""

import math
import random
from collections import Counter

import pyarrow as pa
import pytest

from spark_fim.display.columns import group_columns
from spark_fim.result import best_rows as choosing
from spark_fim.result.views import top_rules
from spark_fim.runners.choice import spark_runner
from spark_fim.runners.threads import ThreadRunner
from tests.display.hand_made import GROUP, rules_table

MEASURES = ["freq", "confidence", "lift", "value"]


def random_rules(draw, size):
    """With many ties, and groups of very different sizes."""
    groups = draw.choice([1, 3, 40])
    return [
        {
            "shop": int(groups * draw.random() ** 3) or None,
            "antecedent": sorted(draw.sample(range(9), draw.randint(1, 3))),
            "consequent": [at],
            "confidence": draw.choice([0.25, 0.5, 1.0]),
            "lift": draw.choice([0.5, 1.0, 2.0, 3.0]),
            "freq": draw.choice([1, 5, 7]),
            "value": draw.choice([None, -1.0, draw.random()]),
        }
        for at in range(size)
    ]


def brute_force(rules, most):
    """The chosen rules in order, and the place of the first that is left out."""
    rules = sorted(
        rules,
        key=lambda r: (
            -r["freq"] * math.log(r["lift"]),
            -r["confidence"],
            len(r["antecedent"]),
            r["antecedent"],
            r["consequent"],
        ),
    )
    places = [math.inf] * len(rules)
    for measure in [None, *MEASURES]:
        seen = Counter()
        own = [0 if measure is None else math.inf if rule[measure] is None else -rule[measure] for rule in rules]
        for at in sorted(range(len(rules)), key=own.__getitem__):
            places[at] = min(places[at], seen[rules[at]["shop"]])
            seen[rules[at]["shop"]] += 1
    order = sorted(range(len(rules)), key=places.__getitem__)
    return [rules[at]["consequent"] for at in sorted(order[:most])], [places[at] for at in order[most:][:1]]


@pytest.mark.parametrize("seed", range(25))
def test_the_best_by_each_measure_in_each_group(fim, arrivals, monkeypatch, seed):
    if fim.name == "spark" and seed > 1:
        pytest.skip("two seeds show that the steps run on Spark")
    draw = random.Random(seed)
    rules, most = random_rules(draw, draw.choice([30, 600])), draw.choice([1, 7, 29, 100])
    arrivals(seed)
    monkeypatch.setattr(choosing, "_FEW_ROWS", draw.choice([0, 5]))
    monkeypatch.setattr(choosing, "_ITEMS_AT_ONCE", draw.choice([100, 5000]))
    runner = ThreadRunner() if fim.name == "local" else spark_runner(fim.spark)
    typed = pa.Table.from_pylist(rules)
    table = runner.table_in(fim.table(typed.set_column(0, "shop", typed["shop"].cast(pa.int64())), draw.randint(1, 4)))
    best = choosing.best_rows(table, most, ["shop"], measures=MEASURES, in_each_group=True)
    expected, first_left_out = brute_force(rules, most)
    assert best.rows["consequent"].to_pylist() == expected
    assert all(best.depth <= place for place in first_left_out)


def test_rare_rules_of_huge_lift_and_one_customers_habits_do_not_lead():
    rules = {"antecedent": [["rare"], ["habit"], ["sound"], ["common"]], "consequent": [["x"]] * 4}
    rules |= {"confidence": [1.0] * 4, "lift": [5000.0, 50.0, 8.0, 1.01], "freq": [2, 300, 200, 9000]}

    def order(columns):
        return [
            items[0] for items in top_rules(ThreadRunner().table_in(pa.table(columns)), None, 4).column("antecedent")
        ]

    assert order(rules) == ["habit", "sound", "common", "rare"]
    assert order(rules | {"customers": [2, 1, 150, 4000]}) == ["sound", "common", "rare", "habit"]


def test_the_best_by_rank_are_the_lowest():
    table = ThreadRunner().table_in(rules_table().set_column(10, "rank", pa.array([3, 3, 1, 3, 2])))
    assert choosing.best_rows(table, 2, measures=["rank"]).rows["rank"].to_pylist() == [3, 1]


def test_measures_are_never_groups_wherever_they_stand():
    table = rules_table()
    assert group_columns(table.schema) == [GROUP]
    assert group_columns(table.select(["rank", "customers", "value", GROUP, "antecedent"]).schema) == [GROUP]
    assert group_columns(table.select(["rank", "antecedent", "value"]).schema, ["rank"]) == ["rank"]
