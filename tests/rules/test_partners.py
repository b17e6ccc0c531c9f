import json
import random

import numpy as np
import pyarrow as pa
import pytest

import spark_fim
from spark_fim.kernels.likelihood import log_likelihood_ratio
from spark_fim.rules import shortlists
from spark_fim.rules.measures import MEASURES
from tests.rules import self_join
from tests.rules.marks import slow_on_spark
from tests.support import SHARED_DATA, D, examples, random_baskets, rows, size, tiny

pytestmark = pytest.mark.filterwarnings("ignore:No partners", "ignore:No basket holds")

L = {
    "order": [1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 5],
    "item": "tea jam tea jam jam tea jam bun tea bun latte bun".split(),
}
BUDGETS = [None, tiny(), tiny(task_items=300), tiny(task_items=60, slice_candidates=3, parallelism=3)]


def listed(table, *more):
    figures = ("freq", "confidence", "lift", *more)
    return sorted((*row.antecedent, row.rank, *row.consequent, *map(row.get, figures)) for row in rows(table))


def sparse_baskets(seed):
    draw = random.Random(seed)
    return [draw.choices(range(40), [1 / (1 + at) for at in range(40)], k=draw.randint(0, 6)) for _ in range(80)]


def random_options(draw):
    return {
        "top_n": draw.choice([1, 2, 3, 50]),
        "min_count": draw.randint(1, 3),
        "rank_by": draw.choice([*self_join.ORDERS, "llr", "llr"]),
        "min_lift": draw.choice([None, 1.0, 1.25]),
        "exclude": draw.choice([[], [0]]),
        "max_basket_size": draw.choice([None, 4]),
    }


@pytest.mark.smoke
@pytest.mark.core
def test_each_item_gets_its_best_partner(fim):
    options = {"top_n": 1, "min_count": 1, "rank_by": "freq", "basket_col": "order", "item_col": "item"}
    found = fim.partners(fim.table(L), **options)
    assert list(found.columns) == "antecedent consequent confidence lift support freq interest rank".split()
    assert {row[0]: row[2] for row in listed(found)} == {"tea": "jam", "jam": "tea", "bun": "latte", "latte": "bun"}
    assert listed(fim.partners(fim.table(L), **options, min_lift=None))[0] == ("bun", 1, "tea", 2, 2 / 3, 5 / 6)


@pytest.mark.core
def test_partners_equal_a_self_join(fim, arrivals, monkeypatch):
    monkeypatch.setattr(shortlists, "_FEWEST_TO_SORT", 1)
    for seed in examples(fim, local=80, spark=4):
        arrivals(seed)
        draw = random.Random(seed)
        baskets, options = draw.choice([random_baskets, sparse_baskets])(seed), random_options(draw)
        found = fim.partners(fim.frame(baskets, draw.randint(1, 4), "int"), **options, settings=BUDGETS[seed % 4])
        assert listed(found) == self_join.partners(baskets, **options), seed


@slow_on_spark
def test_each_group_has_its_own_partners(fim, arrivals):
    for seed in examples(fim, local=24, spark=2):
        arrivals(seed)
        stores = {"n": sparse_baskets(seed), "s": random_baskets(seed, rows=20), None: [[1, 2], [1, 2], [3]], "e": [[]]}
        owned = [(store, basket) for store, baskets in stores.items() for basket in baskets]
        random.Random(seed).shuffle(owned)
        table = fim.table(dict(zip(("store", "items"), map(list, zip(*owned, strict=True)), strict=True)), 3)
        options = random_options(random.Random(seed))
        found = rows(fim.partners(table, **options, group_by="store", settings=BUDGETS[-seed % 4]))
        for store, baskets in stores.items():
            own = sorted((*r.antecedent, r.rank, *r.consequent, r.freq) for r in found if r.store == store)
            assert own == [row[:4] for row in self_join.partners(baskets, **options)]


@pytest.mark.core
@slow_on_spark
def test_customers_are_counted_before_the_best_are_chosen(fim, arrivals):
    for seed in examples(fim, local=40, spark=2):
        arrivals(seed)
        draw = random.Random(seed)
        baskets, options = draw.choice([random_baskets, sparse_baskets])(seed), random_options(draw)
        buyers = [draw.choice([None, "regular", "regular", *"abcde"]) for _ in baskets]
        options |= {"min_customers": draw.choice([None, 2, 4]), "rank_by": draw.choice(["llr", "customers"])}
        table = fim.table({"items": pa.array(baskets, pa.list_(pa.int32())), "buyer": buyers}, 3)
        found = fim.partners(table, **options, customer_col="buyer", settings=BUDGETS[seed * 3 % 4])
        assert listed(found, "customers") == self_join.partners(baskets, **options, customers=buyers), seed


@pytest.mark.parametrize("measure", MEASURES)
def test_any_measure_ranks_the_rules_that_mining_gives(measure):
    from spark_fim import local

    baskets, sign = sparse_baskets(1), 1 if measure == "p_value" else -1
    mined = rows(local.mine(baskets, min_count=2, max_length=2).rules(0, min_lift=1.01, measures="all"))
    mined.sort(
        key=lambda r: (r.antecedent, np.isnan(r[measure]), sign * np.nan_to_num(r[measure]), -r.freq, r.consequent)
    )
    firsts = [rule for at, rule in enumerate(mined) if at < 2 or mined[at - 2].antecedent != rule.antecedent]
    found = rows(local.partners(baskets, 2, rank_by=measure, min_lift=1.01, measures="all"))
    assert len(found) > 10
    np.testing.assert_equal([{name: row[name] for name in mined[0]} for row in found], firsts)


@pytest.mark.parametrize("table", [(3, 1, 2, 2), (2, 0, 0, 5), (4, 0, 0, 0), (1, 1, 1, 1), (110, 2442, 111, 29114)])
def test_llr_is_the_g_test_statistic(table):
    xy, only_x, only_y, _ = table
    counts = xy, xy + only_x, xy + only_y, sum(table)
    assert log_likelihood_ratio(*(np.array([n]) for n in counts))[0] == pytest.approx(self_join.llr(*counts), 1e-11)


@pytest.mark.shared_data
@pytest.mark.parametrize(
    "rank_by", ["llr", *(pytest.param(by, marks=pytest.mark.slow) for by in ("lift", "confidence"))]
)
@slow_on_spark
def test_online_retail_agrees_with_a_product_of_matrices(fim, rank_by):
    import pandas as pd
    from scipy import sparse, special

    path = SHARED_DATA / "real" / "online_retail.parquet"
    lines = pd.read_parquet(path, columns=["InvoiceNo", "StockCode"])
    lines["StockCode"] = lines["StockCode"].str.strip()
    lines = lines.drop_duplicates()
    (orders, _), (items, codes) = (pd.factorize(lines[name], sort=True) for name in lines)
    matrix = sparse.csr_matrix((np.ones(len(lines)), (orders, items)))
    n, singles, found = matrix.shape[0], np.bincount(items).astype(float), {}
    table = fim.partners(path, rank_by=rank_by, basket_col="InvoiceNo", item_col="StockCode")
    for row in sorted(rows(table), key=lambda row: row.rank):
        found.setdefault(row.antecedent[0], []).append((row.consequent[0], row.freq))
    for item, both in enumerate((matrix.T @ matrix).toarray()):
        own = np.flatnonzero((both >= 2) & (both * n >= singles[item] * singles) & (np.arange(len(both)) != item))
        counts = xy, x, y, _ = both[own], singles[item], singles[own], n
        scores = xy / x if rank_by == "confidence" else xy / y
        if rank_by == "llr":
            scores = sum(special.xlogy(k, k * n / (row * column)) for row, column, k in self_join.cells(*counts))
        best = own[np.lexsort((own, -xy, -scores))[:10]]
        assert found.get(codes[item], []) == list(zip(codes[best], both[best], strict=True))


@pytest.mark.parametrize("baskets", ["a b c", []])
@slow_on_spark
def test_no_partners_is_an_empty_table_and_a_hint(fim, baskets):
    with pytest.warns(spark_fim.FimWarning, match="no two items are together|there are no baskets"):
        found = fim.partners(fim.frame(baskets))
    assert (size(found), list(found.columns)[-2:]) == (0, ["llr", "rank"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top_n": 0}, "top_n must be a whole number"),
        ({"min_count": 0.01}, "min_count must be a whole number"),
        ({"rank_by": "margin"}, "rank_by must be one of freq, customers, confidence"),
        ({"min_customers": 2}, "min_customers .* needs customer_col"),
        ({"group_by": "rank"}, "'rank' has the name of a result column"),
    ],
)
def test_bad_requests_are_refused(fim, options, message):
    with pytest.raises(spark_fim.InputError, match=message):
        fim.partners(fim.table({"items": [["a", "b"]], "rank": [1]}), **options)


@slow_on_spark
def test_partners_serve_wherever_rules_do(fim):
    found = fim.partners(fim.frame(D))
    (first,) = rows(fim.recommend(found, fim.frame("b"), rank_by="rank"))
    assert [each.item for each in first.recommendations] == ["a", "c"]
    assert fim.evaluate(found, fim.frame("ab ac")).hit_rate == 1
    assert listed(fim.label(found, {"a": "Apple"}))[0][:3] == ("Apple", 1, "b")
    assert fim.plot_rules(found).data
    pytest.importorskip("networkx")
    assert fim.plot_network(found).data


@pytest.mark.core
@pytest.mark.parametrize("table_format", ["parquet", "csv"])
@slow_on_spark
def test_saved_partners_load_and_are_guarded_like_a_result(fim, tmp_path, table_format):
    table = fim.table({"store": pa.array([1] * 8, pa.int32()), "items": [list(word) for word in D.split()]})
    found, path = fim.partners(table, group_by="store"), tmp_path / "out"
    fim.save_rules(found, path, names={"a": "Apple"}, format=table_format)
    loaded = fim.load(path)
    assert (listed(loaded.saved_rules, "store", "llr"), loaded.group_by) == (listed(found, "store", "llr"), ["store"])
    assert json.loads((path / "report.json").read_text())["rules"] == 6
    fim.write_report(loaded, tmp_path / "page.html", loaded.saved_rules)
    assert "Apple" in (tmp_path / "page.html").read_text(encoding="utf-8")
    with pytest.raises(spark_fim.InputError, match="no itemsets to make other rules from"):
        loaded.rules(0.5)
    with pytest.raises(spark_fim.InputError, match="already holds a result"):
        fim.save_rules(found, path)
    fim.save_rules(fim.partners(fim.frame(D), 1), path, overwrite=True)
    assert size(fim.load(path).saved_rules) == 3
    file = min((path / "rules").glob("*.parquet"))
    file.write_bytes(file.read_bytes().replace(b"PAR1", b"PAR2"))
    for load in (fim.load, fim.Recommender.load):
        with pytest.raises(spark_fim.InputError, match="damaged"):
            load(path)
