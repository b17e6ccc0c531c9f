import random
from itertools import combinations

import pytest

import spark_fim
from tests import oracle
from tests.business.orders import (
    AISLES,
    BOTH,
    LINES,
    as_baskets,
    budgets,
    keyed,
    lines_of_l,
    random_hierarchy,
    random_orders,
)
from tests.support import examples, rows

pytestmark = pytest.mark.filterwarnings("ignore::spark_fim.FimWarning")
SIDES = ("antecedent", "consequent")


@pytest.mark.core
def test_no_item_stands_with_its_own_ancestor(fim, tmp_path):
    with fim.mine(lines_of_l(fim), min_count=3, hierarchy=fim.table(AISLES), **LINES) as result:
        short = {"+".join(i.split("=")[1] for i in items): n for items, (n,) in keyed(result.itemsets, "freq").items()}
        singles = {"tea": 4, "jam": 3, "bun": 3, "drink": 5, "food": 5}
        assert short == singles | {"jam+tea": 3, "food+tea": 4, "drink+jam": 3, "drink+bun": 3, "drink+food": 5}
        result.save(tmp_path / "out", names={"tea": "Assam"})
    loaded = fim.load(tmp_path / "out")
    rules = loaded.rules(0.9, across="Aisle", consequent_in=["tea"])
    assert [row.consequent for row in rows(fim.label(rules, loaded.names))] == [["Assam"]]


def test_mining_and_rules_across_equal_brute_force(fim, arrivals):
    for seed in examples(fim, 16, 1):
        arrivals(seed)
        draw, orders, hierarchy = random.Random(seed), random_orders(seed, rows=24, items=6), random_hierarchy(seed)
        extended, kin = oracle.with_ancestors(orders, hierarchy)
        baskets, least = [[item for item, _ in lines] for _, lines in extended], draw.choice([1, 3])
        listed = {
            s: n for s, n in oracle.itemsets(baskets, 4, max_length=4).items() if kin.isdisjoint(combinations(s, 2))
        }
        expected = {s: figures for s in listed if (figures := oracle.figures(extended, s))[1] >= least}
        options = {"min_count": 4, "max_length": 4, "min_customers": least, "settings": budgets(seed), **BOTH}
        result = fim.mine(as_baskets(fim, orders, 1 + seed % 3), hierarchy=hierarchy, **options)
        mined = keyed(result.itemsets, "freq", "customers", "value")
        assert mined == {s: pytest.approx(figures, rel=1e-13, abs=1e-9) for s, figures in expected.items()}, seed

        def shelves(side, kin=kin):
            return {a for item in side for a in ("shelf=a", "shelf=b", "shelf=c") if a == item or (a, item) in kin}

        rules = oracle.rules(baskets, {s: listed[s] for s in expected}, 0.6)
        apart = {(x, y) for x, y in rules if not shelves(x) & shelves(y)}
        assert set(keyed(result.rules(0.6, across="shelf"), by=SIDES)) == apart, seed


def test_groups_top_k_and_items_named_without_their_column(fim):
    options = {"group_by": "day", "top_k": 1, "containing": "bun", "exclude": "aisle=drink"}
    result = fim.mine(lines_of_l(fim), hierarchy=list(zip(*AISLES.values(), strict=True)), **options, **LINES)
    assert keyed(result.itemsets, "freq", by=("day", "items")) == {
        ("tue", ("item=bun",)): (3,),
        ("tue", ("item=bun", "level1=drink")): (3,),
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hierarchy": [{"sku": "cake", "aisle": "food"}]}, "holds none of the baskets' items"),
        ({"hierarchy": [{"sku": "tea"}]}, "one for each level"),
        ({"kind": "closed"}, "does not go with a hierarchy"),
        ({"algorithm": "son"}, "use eclat or auto"),
    ],
)
def test_a_hierarchy_that_cannot_serve_is_refused(fim, options, message):
    with pytest.raises(spark_fim.InputError, match=message):
        fim.mine(lines_of_l(fim), min_count=1, **{"hierarchy": [("tea", "drink")], **options}, **LINES)


def test_across_needs_a_hierarchy_and_unknown_items_get_one_warning(fim):
    result = fim.mine(fim.frame("ab ab"), min_count=1)
    with pytest.raises(spark_fim.InputError, match="mined without one"):
        result.rules(0.5, across="aisle")
    with pytest.warns(spark_fim.FimWarning, match="7 of the named items .* and 2 more") as caught:
        result.rules(0.5, antecedent_in=list("axyz"), consequent_in=list("btuvwx"))
    assert len(caught) == 1


def test_ancestors_that_differ_only_in_case_get_a_warning(fim):
    with pytest.warns(spark_fim.FimWarning, match="'level1=FOOD' and 'level1=food'"):
        fim.mine(lines_of_l(fim), min_count=1, hierarchy=[("jam", "food"), ("bun", "FOOD")], **LINES)
