import datetime
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from spark_fim import FimWarning, InputError, Recommendation, Recommender, local
from tests.rules.marks import slow_on_spark
from tests.support import D, examples, random_baskets, rows

BASKETS = [list(word) for word in D.split()]


@pytest.fixture(scope="module")
def rules():
    return local.mine(BASKETS, min_count=2).rules(0.7)


@pytest.fixture(scope="module")
def by_store():
    table = pa.table({"store": [1, 1, 2, 2, None], "items": [list(word) for word in "ab ab ac ac ad".split()]})
    return Recommender(local.partners(table, min_count=1, group_by="store"))


def items(answer):
    return "".join(each.item for each in answer)


def test_a_cart_gets_each_item_once_with_its_best_rule(rules):
    recommender = Recommender(rules)
    best = Recommendation(item="a", confidence=1.0, lift=1.6, freq=2, antecedent=["b", "c"])
    for cart in (["c", "b"], ("b", "new", "c", "b", None, np.nan), {"b", "c"}, np.array(["b", "c"]), iter("bc")):
        assert recommender.recommend(cart) == [best]
    assert recommender.recommend_many([["a", "b"], [], None, ["b", "c"]]) == [[], [], [], [best]]
    assert pickle.loads(pickle.dumps(recommender)).recommend(["b", "c"]) == [best]


@pytest.mark.core
@slow_on_spark
def test_it_equals_recommend_on_every_basket(fim, tmp_path):
    for seed in examples(fim, local=12, spark=2):
        draw, baskets = random.Random(seed), random_baskets(seed, longest=5)
        stores = [draw.choice(["n", "s"]) for _ in baskets]
        table, groups = fim.table({"store": stores, "items": baskets}, 2), draw.choice([[], ["store"]])
        top_n, ranking = (
            draw.randint(1, 9),
            {"rank_by": draw.choice(["llr", "freq"]), "min_lift": draw.choice([None, 1])},
        )
        if seed % 2:
            found = fim.partners(table, 3, min_lift=None, group_by=groups)
            fim.save_rules(found, tmp_path, overwrite=True)
        else:
            result = fim.mine(table, min_count=3, group_by=groups)
            result.save(tmp_path, found := result.rules(0.2, max_consequent=2, measures="llr"), overwrite=True)
        expected = rows(fim.recommend(found, table, top_n, **ranking))
        for recommender in (Recommender.load(tmp_path, **ranking), Recommender(found, **ranking)):
            own = [row.store for row in expected] if groups else None
            answers = recommender.recommend_many([row.items for row in expected], top_n, groups=own)
            assert [[each._asdict() for each in answer] for answer in answers] == [r.recommendations for r in expected]


def test_a_cart_gets_its_own_groups_rules(by_store):
    groups = [1, (2,), {"Store": 2, "till": 9}, "2", np.int64(1), (None,), 7]
    assert [*map(items, by_store.recommend_many([["a"]] * 7, groups=groups))] == ["b", "c", "c", "c", "b", "d", ""]


@pytest.mark.parametrize(
    ("cart", "options", "message"),
    [
        (["a", 7], {"group": 1}, "items are string, but the cart has 7, of type int"),
        ([["a"]], {"group": 1}, "the cart has .'a'., of type list"),
        ("a", {"group": 1}, r"A cart is a list of items, such as \['a'\]"),
        (["a"], {}, "grouped by store"),
        (["a"], {"group": (1, 2)}, "Give a value for each of store"),
        (["a"], {"group": "north"}, "'north' is no bigint"),
        (["a"], {"group": 1, "top_n": 0}, "top_n must be a whole number"),
    ],
)
def test_a_bad_cart_is_a_clear_error(by_store, cart, options, message):
    with pytest.raises(InputError, match=message):
        by_store.recommend(cart, **options)


@pytest.mark.parametrize(
    ("data_type", "one", "other", "typed"),
    [
        (pa.int64(), 2**53 + 1, 7, np.int64(2**53 + 1)),
        (pa.float32(), 0.1, 0.5, 0.1),
        (pa.float64(), float("nan"), 0.5, float("nan")),
        (pa.decimal128(5, 2), Decimal("2.10"), Decimal("3.00"), 2.1),
        (pa.date32(), datetime.date(2024, 3, 1), datetime.date(2024, 3, 2), np.datetime64("2024-03-01")),
        (pa.binary(), b"\xff", b"b", b"\xff"),
    ],
)
def test_items_keep_their_type(tmp_path, data_type, one, other, typed):
    local.save_rules(local.partners(pa.table({"items": pa.array([[one, other]] * 2, pa.list_(data_type))})), tmp_path)
    recommender = Recommender.load(tmp_path)
    assert [each.item for each in recommender.recommend([typed])] == [other]
    with pytest.raises(InputError, match="Convert the cart's items"):
        recommender.recommend(["7"])


def test_saved_names_are_shown_on_request(tmp_path):
    local.save_rules(local.partners([[7, 8, 9]] * 2), tmp_path, names={"7": "Tea", "8": "Jam"})
    recommender = Recommender.load(tmp_path)
    assert recommender.names == {7: "Tea", 8: "Jam", 9: "9"}
    assert [(r.item, r.antecedent) for r in recommender.recommend([7], label=True)] == [
        ("Jam", ["Tea"]),
        ("9", ["Tea"]),
    ]


def test_no_rules_give_no_answer_and_unsaved_rules_an_error(rules, tmp_path):
    assert Recommender(rules, min_lift=9).recommend(["b"]) == []
    local.mine(BASKETS, min_count=2).save(tmp_path)
    with pytest.raises(InputError, match="saved without rules"):
        Recommender.load(tmp_path)


def test_many_threads_get_the_answers_of_one():
    baskets = random_baskets(5, rows=300, items=14)
    recommender = Recommender(local.mine(baskets, min_count=2).rules(0.1))
    expected = recommender.recommend_many(baskets)
    assert sum(map(len, expected)) > 500
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(recommender.recommend_many, [baskets] * 8)) == [expected] * 8


def test_it_needs_neither_pyspark_nor_java(rules, tmp_path):
    local.save_rules(rules, tmp_path)
    program = (
        "import sys; sys.modules['pyspark'] = sys.modules['py4j'] = None; from spark_fim import Recommender;"
        "print(Recommender.load(sys.argv[1]).recommend(['b'])[0].item)"
    )
    assert subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True, text=True).stdout == "a\n"


@slow_on_spark
def test_rules_over_a_hierarchy_match_plain_baskets(fim, tmp_path):
    products = {"sku": [1, 2, 3, 4], "aisle": ["drink", "drink", "food", "food"]}
    baskets, levels = fim.frame([[1, 3], [2, 3], [4], [9]], item_type="long"), pa.table(products)
    result = fim.mine(baskets, min_count=2, hierarchy=levels)
    result.save(tmp_path, found := result.rules(0.9, consequent_in=[3]), names={3: "Jam"})
    recommender = Recommender.load(tmp_path)
    for row in rows(
        fim.recommend(found, fim.frame([[2], [2, 3], [9, None], None], item_type="long"), hierarchy=levels)
    ):
        assert [each._asdict() for each in recommender.recommend(row.items)] == row.recommendations
        assert [(r.item, r.antecedent) for r in row.recommendations] == [("sku=3", ["aisle=drink"])] * (
            row.items == [2]
        )
    assert [items(recommender.recommend(cart, label=True)) for cart in (["1"], [1, "sku=3"])] == ["Jam", ""]
    assert {fim.evaluate(found, baskets, hierarchy=levels, seed=seed).hit_rate for seed in range(3)} - {0}
    with pytest.warns(FimWarning, match="Give the hierarchy"):
        fim.recommend(found, fim.frame([["1"]]))
    with pytest.warns(FimWarning, match="Give the hierarchy"):
        assert Recommender(found).recommend(["1"]) == []
