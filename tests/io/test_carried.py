"""The customer and value columns, which go along with the baskets."""

import math
import random
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

import spark_fim
from spark_fim.io import grouping
from spark_fim.io.reading import open_baskets
from spark_fim.runners.threads import ThreadRunner
from tests.io.asking import question
from tests.support import contents, examples, rows

LONG = {"basket_col": "order", "item_col": "item"}
BOTH = LONG | {"customer_col": "who", "value_col": "paid"}


def listed(table, *names):
    return sorted(([row[name] for name in names] for row in rows(table)), key=repr)


def paid(*cells):
    return "order;item;paid\n" + "".join(f"{n};tea;{cell}\n" for n, cell in enumerate(cells))


@pytest.mark.smoke
def test_order_lines(fim, save):
    text = "paid,who,order,item\n3,c1,1,tea\n2,,1,jam\n2.5,NA,1,jam\n,c2,2,tea\n9,c2,2,\n4,NULL,3,bun\n"
    table = fim.read_baskets(save(text), **BOTH)
    assert list(table.columns) == ["order", "who", "items", "paid"]
    assert listed(table, *table.columns) == [
        ["1", "c1", ["jam", "tea"], [4.5, 3]],
        ["2", "c2", ["tea"], [0]],
        ["3", None, ["bun"], [4]],
    ]


def test_order_lines_agree_with_brute_force(fim, arrivals, monkeypatch):
    monkeypatch.setattr(grouping, "_ROWS_AT_ONCE", 16)
    monkeypatch.setattr(grouping, "_BYTES_PER_TASK", 200)
    for seed in examples(fim, local=25, spark=2):
        monkeypatch.setattr(grouping, "_WORKING_BYTES", [1 << 28, 6000, 1500][seed % 3])
        arrivals(seed)
        draw = random.Random(seed)
        orders = [draw.randrange(12) for _ in range(150)]
        lines = [
            (order, draw.choice([None, order % 5]), draw.choice(["a", "b", "c", None]), draw.randint(-99, 999) / 100)
            for order in draw.choice([orders, sorted(orders)])
        ]
        expected = []
        for order in set(orders):
            own = [line for line in lines if line[0] == order]
            items = sorted({line[2] for line in own} - {None})
            sums = [math.fsum(line[3] for line in own if line[2] == item) for item in items]
            expected.append([order, max({line[1] for line in own} - {None}, default=None), items, sums])
        columns = dict(zip(["order", "who", "item", "paid"], map(list, zip(*lines, strict=True)), strict=True))
        table = fim.to_baskets(fim.table(columns, draw.choice([1, 3, 7])), **BOTH)
        assert listed(table, "order", "who", "items", "paid") == sorted(expected, key=repr)


def test_an_order_of_two_customers(fim, save):
    path = save("order,item,who\n1,tea,ann\n2,tea,ann\n1,jam,bo\n")
    with pytest.raises(
        spark_fim.InputError, match=r"order=1 has two customers.*'ann' and 'bo'.*add 'who' to basket_col"
    ):
        fim.mine(fim.read_baskets(path, **LONG, customer_col="who"), min_count=1)
    table = fim.read_baskets(path, basket_col=["order", "who"], item_col="item", customer_col="who")
    assert list(table.columns) == ["order", "who", "items"]
    assert contents(table) == [["jam"], ["tea"], ["tea"]]


def test_a_row_that_ends_before_its_customer_stays(read):
    assert read("order,item,who,paid\n1,tea,ann,2\n1,jam\n", **BOTH) == [["jam", "tea"]]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("tea,who,jam\n1,7,0\n1,,1", {}, [["tea"], ["tea", "jam"]]),
        ("order,who,tea,jam\n11,7,yes,no\n12,NA,yes,yes", {"layout": "onehot"}, [["tea"], ["tea", "jam"]]),
        ("order,who,tea,jam\n11,7,1,0\n12,NA,1,1", {}, [["tea"], ["tea", "jam"]]),
        ("who,Item 1,Item 2\n7,tea,\n,tea,jam", {"layout": "basket"}, [["tea"], ["tea", "jam"]]),
        ("7,tea\n,tea,jam", {"layout": "basket", "customer_col": 0, "header": False}, [["tea"], ["tea", "jam"]]),
        ('bought,who\n{tea},7\n"{tea,jam}",', {}, [["tea"], ["tea", "jam"]]),
        ("a,b,who\nx,tea,7\ny,tea+jam,", {"items_col": "b", "item_sep": "+"}, [["tea"], ["tea", "jam"]]),
        ("drink,who\ntea,7\nnone,", {"layout": "attributes"}, [["drink=tea"], ["drink=none"]]),
    ],
)
def test_a_customer_is_kept_in_every_layout(fim, save, text, options, expected):
    table = fim.read_baskets(save(text), **{"customer_col": "WHO"} | options)
    assert list(table.columns)[-2:] in (["who", "items"], ["_c0", "items"])
    assert listed(table, *table.columns[-2:]) == [["7", expected[0]], [None, expected[1]]]


def test_a_folder_as_the_customer(fim, save, tmp_path):
    save("tea,jam\ntea", "in/who=ann/a.csv")
    assert listed(fim.read_baskets(tmp_path / "in", customer_col="Who"), "who") == [["ann"], ["ann"]]


def test_a_sparse_frame_keeps_its_customer(fim):
    frame = pd.get_dummies(pd.Series(["a", "b"]), sparse=True).assign(who=[1, 0])
    assert listed(fim.to_baskets(frame, customer_col="who"), "who", "items") == [[0, ["b"]], [1, ["a"]]]


def test_advice_keeps_the_customer_and_value_out_of_the_key(fim, save):
    path = save("who,order,item,paid\n7,1,tea,2\n7,1,jam,1\n7,2,tea,2\n8,3,tea,2")
    advice = question(fim, path, customer_col="who", value_col="paid").readings[0]
    assert advice.options == {"basket_col": ["order"], "item_col": "item"}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["3", "-2.5", "1e3", ".5", "1.234", "", "NA"], [3, -2.5, 1000, 0.5, 1.234, 0, 0]),
        (["3,50", "1.234", "1.234,5", "1 234,50 €", "-0,125", "2,5-"], [3.5, 1234, 1234.5, 1234.5, -0.125, -2.5]),
        (["$1,234", "($3.50)", "-$2", "$-2", " $ -   ", "US$ 4", "$ (1.00)"], [1234, -3.5, -2, -2, 0, 4, -1]),
        (["CHF 1'234.50", "Fr. 2.50", "\u22123"], [1234.5, 2.5, -3]),
        (["₹1,23,456.00", "Rs. 5", "1,234,567"], [123456, 5, 1234567]),
        (["1\u202f234", "kr. 12", "12 zł"], [1234, 12, 12]),
    ],
)
def test_amounts_as_people_save_them(fim, save, cells, expected):
    table = fim.read_baskets(save(paid(*cells)), **LONG, value_col="paid")
    assert listed(table, "order", "paid") == [[str(n), [value]] for n, value in enumerate(expected)]


def test_thousands_or_decimals_are_a_question(fim, save):
    path = save(paid("1,234", "12"))
    readings = question(fim, path, **LONG, value_col="paid").readings
    tables = [fim.read_baskets(path, **LONG, value_col="paid", **reading.options) for reading in readings]
    assert [listed(table, "order", "paid")[0][1] for table in tables] == [[1234], [1.234]]


@pytest.mark.parametrize(
    ("cells", "shown"),
    [
        (["1", "free"], "'free', which is no number"),
        (["1", "NaN"], "'NaN'"),
        (["1.5", "inf"], "'inf'"),
        (["1", "1e999"], "'1e999'"),
        (["1", "5%"], "'5%'"),
        (["1", "SKU12"], "'SKU12'"),
        (["1", "(-2)"], r"'\(-2\)'"),
        (["1.5", "1.2.3"], "'1.2.3'"),
        (["$1", "€2"], "one currency"),
        (["1.5"] * 1200 + ["2,5"], "'2,5', which is no amount with a point"),
        (["1"] * 1200 + ["2,500"], "'2,500'.*thousands or decimals"),
    ],
)
def test_a_value_that_is_no_number_is_shown(fim, save, cells, shown):
    with pytest.raises(spark_fim.InputError, match=shown):
        fim.mine(fim.read_baskets(save(paid(*cells)), **LONG, value_col="paid"), min_count=1)


@pytest.mark.parametrize(("value", "shown"), [(math.nan, "nan"), (-math.inf, "-inf"), (True, "needs numbers")])
def test_typed_values_that_are_no_numbers(fim, value, shown):
    with pytest.raises(spark_fim.InputError, match=shown):
        fim.mine(fim.to_baskets(pa.table({"order": [1], "item": ["a"], "paid": [value]}), **LONG, value_col=2), 0.5)


def test_decimals(fim):
    lines = pa.table({"order": [1, 1], "item": ["a", "b"], "paid": [Decimal("0.35"), None]})
    assert listed(fim.to_baskets(lines, **LONG, value_col="paid"), "paid") == [[[0.35, 0]]]


def test_amounts_beside_items(fim, save):
    arrays = pa.table({"paid": [[3, None], None], "bought": [["tea", "jam"], ["tea"]], "who": [1, 2]})
    lists = "paid,bought,who\n\"[3, None]\",\"['tea', 'jam']\",1\n,['tea'],2"
    cells = "paid,bought,who\n$3.00;9;,tea; ;jam,1\n,tea,2"
    for source, options in [(arrays, {}), (save(lists), {}), (save(cells, "cells.csv"), {"item_sep": ";"})]:
        table = fim.read_baskets(source, customer_col="who", value_col="paid", **options)
        assert list(table.columns) == ["who", "items", "paid"]
        assert listed(table, "items", "paid") == [[["tea", "jam"], [3, 0]], [["tea"], [0]]]


@pytest.mark.parametrize(
    ("source", "options", "shown"),
    [
        ("tea,jam,paid\n1,0,3", {"layout": "onehot"}, "this layout has none"),
        ("a,paid\nx,3", {"layout": "attributes"}, "this layout has none"),
        ("paid,a,b\n3,x,y", {"layout": "basket"}, "this layout has none"),
        ("order,item\n1,a", LONG, "value_col='paid' is not a column"),
        ("order,item\n1,a", LONG | {"value_col": "item"}, "holds the items"),
        ("order,item\n1,a", LONG | {"value_col": "order"}, "cannot be both"),
        (pa.table({"items": [["a"]], "paid": [3]}), {}, "an amount for each item"),
        (pa.table({"items": [["a"]], "paid": [[3, 4]]}), {}, r"\['a'\] has the amounts \[3, 4\]"),
    ],
)
def test_values_that_cannot_be_had(fim, save, source, options, shown):
    source = save(source) if isinstance(source, str) else source
    with pytest.raises(spark_fim.InputError, match=shown):
        fim.mine(fim.read_baskets(source, **{"value_col": "paid"} | options), min_count=1)


def test_the_reading_names_columns_given_by_position(save):
    def opened(source, **reading):
        table, _ = open_baskets(ThreadRunner(), source, "items", (), reading)
        return table.columns, table.reading.get("customer_col"), table.reading.get("value_col")

    path = save("2,tea,1,7\n")
    found = opened(path, basket_col=2, item_col=1, customer_col=3, value_col=0, header=False)
    assert found == (["_c2", "_c3", "items", "_c0"], "_c3", "_c0")
    baskets = pa.table({"paid": [[1]], "items": [["a"]], "Who": [1]})
    assert opened(baskets, customer_col=2, value_col=None) == (["paid", "items", "Who"], "Who", None)
