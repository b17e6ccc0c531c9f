"""Against pandas, on real order lines."""

import pandas as pd
import pytest

from tests import oracle
from tests.business.orders import keyed
from tests.support import SHARED_DATA, rows

pytestmark = [pytest.mark.slow, pytest.mark.shared_data]
LINES = {"basket_col": "InvoiceNo", "item_col": "StockCode"}
BOTH = {"customer_col": "CustomerID", "value_col": "Revenue"}


@pytest.fixture(scope="module")
def lines():
    frame = pd.read_parquet(SHARED_DATA / "real" / "online_retail.parquet")
    frame = frame.assign(Revenue=frame.Quantity * frame.UnitPrice, Month=frame.InvoiceDate.astype(str).str[:7])
    return frame[["InvoiceNo", "StockCode", "CustomerID", "Revenue", "Country", "Month"]]


def figures(lines, items):
    own = lines[lines.StockCode.isin(items)]
    own = own[own.groupby("InvoiceNo").StockCode.transform("nunique") == len(items)]
    customers = own.groupby("InvoiceNo").CustomerID.first()
    return len(customers), customers.nunique() + customers.isna().sum(), pytest.approx(own.Revenue.sum(), abs=1e-6)


def pair_counts(lines, least):
    own = lines[["InvoiceNo", "StockCode"]].drop_duplicates()
    own = own[own.groupby("StockCode").StockCode.transform("size") >= least]
    pairs = (
        own.merge(own, on="InvoiceNo").query("StockCode_x < StockCode_y").groupby(["StockCode_x", "StockCode_y"]).size()
    )
    return pairs[pairs >= least].to_dict()


def test_customers_and_revenue(fim, lines):
    result = fim.mine(lines, min_count=400, min_customers=250, **LINES, **BOTH)
    mined = keyed(result.itemsets, "freq", "customers", "value")
    pairs = {pair: figures(lines, pair) for pair in pair_counts(lines, 400)}
    assert {s: f for s, f in mined.items() if len(s) == 2} == {s: f for s, f in pairs.items() if f[1] >= 250}
    assert all(mined[itemset] == figures(lines, itemset) for itemset in sorted(mined)[::10])


def test_counts_scores_and_baskets_by_country(fim, lines):
    pair, countries = ["22697", "22699"], dict(list(lines.groupby("Country")))
    counted = keyed(fim.count([pair], lines, "Country", **LINES, **BOTH), "freq", "customers", "value", by=("Country",))
    assert counted == {name: figures(own, pair) for name, own in countries.items()}
    scored = fim.score([{"antecedent": pair[:1], "consequent": pair[1:]}], lines, "Country", **LINES)
    confidence = counted["France"][0] / figures(countries["France"], pair[:1])[0]
    assert keyed(scored, "confidence", by=("Country",))["France"] == (confidence,)
    invoices = set.intersection(*(set(lines.InvoiceNo[lines.StockCode == item]) for item in pair))
    assert {row.InvoiceNo for row in rows(fim.supporting(pair, lines, **LINES))} == invoices


def test_two_months(fim, lines):
    before, after = (lines[lines.Month == month] for month in ("2011-10", "2011-11"))
    changed = fim.compare(
        pd.concat([before, after]), "Month", "2011-10", min_count=80, min_length=2, max_length=2, **LINES
    )
    sizes, expected = (after.InvoiceNo.nunique(), before.InvoiceNo.nunique()), {}
    for pair in {*pair_counts(before, 80), *pair_counts(after, 80)}:
        new, old = figures(after, pair)[0], figures(before, pair)[0]
        expected[pair] = new, old, pytest.approx(oracle.two_sided_p_value(new, sizes[0], old, sizes[1]))
    assert keyed(changed, "freq", "baseline_freq", "p_value") == expected


def test_a_hierarchy_of_code_prefixes(fim, lines):
    products = pd.DataFrame({"code": lines.StockCode.unique()}).assign(range=lambda frame: frame.code.str[:3])
    result = fim.mine(lines, min_count=3000, max_length=2, hierarchy=products, **LINES, **BOTH)
    mined, ranges = (
        keyed(result.itemsets, "freq", "customers", "value"),
        lines.assign(StockCode="range=" + lines.StockCode.str[:3]),
    )
    assert {s for s in mined if len(s) == 2} == set(pair_counts(ranges, 3000))
    assert all(mined[itemset] == figures(ranges, itemset) for itemset in sorted(mined)[::20])
