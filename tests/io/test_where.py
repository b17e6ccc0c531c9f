"""`where` on text. It needs Spark, and in this process it says so."""

import pytest

import spark_fim
from spark_fim.errors import SparkOnlyError
from tests.io.asking import baskets

LONG = {"basket_col": "order", "item_col": "item"}
LINES = """order;item;paid;Unit cost;qty;day;cust
1;a;9;10;NA;2024-01-31;9007199254740992
2;b;10;9;2;2024-02-01;9007199254740993
3;c;4,5;4.50;-1;2024-10-01;C17
"""


@pytest.fixture
def filtered(fim, read):
    def check(text, where, expected):
        if fim.name == "local":
            with pytest.raises(SparkOnlyError, match=r"where.*needs Spark"):
                read(text, where=where, **LONG)
        elif isinstance(expected, str):
            with pytest.raises(Exception, match=expected):
                read(text, where=where, **LONG)
        else:
            assert read(text, where=where, **LONG) == expected

    return check


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        pytest.param("paid > `unit cost`", "b", marks=pytest.mark.core),
        ("paid = `Unit cost` OR 9.5 < paid", "b c"),
        ("qty > 0", "b"),
        ("not qty between -1 and 1", "b"),
        ("cust in (9007199254740993, 1) or qty * paid = -4.5", "b c"),
        ("cust != 9007199254740993 and item like '%'", "a c"),
        ("day >= '2024-02-01' and `order` <= '10' and item != 'paid > 1'", "b c"),
    ],
)
def test_comparisons_go_by_value(filtered, where, expected):
    filtered(LINES, where, baskets(expected))


def test_long_ids_far_into_the_file(filtered):
    text = "order,item,cust\n" + "1,a,5\n" * 1200 + "2,b,9007199254740992\n3,c,9007199254740993\n"
    filtered(text, "cust = 9007199254740993", [["c"]])


@pytest.mark.parametrize(
    ("cell", "where", "message"),
    [("1,234", "x > 5", "not plainly one"), ("03/04/2024", "x > '2024-01-01'", "to_date")],
)
def test_an_ambiguous_cell_is_named(filtered, cell, where, message):
    filtered(f"order;item;x\n1;a;{cell}\n", where, message)


@pytest.mark.filterwarnings("ignore::spark_fim.FimWarning")
def test_left_out_rows_and_errors_are_as_without_it(fim, save):
    options = LONG | ({"where": "qty > 1"} if fim.name == "spark" else {})
    with fim.mine(save("order,item,qty\n1,a,2\n2\n"), min_count=1, **options) as result:
        assert result.report.left_out == {"rows too short to hold the named columns": 1}
    with pytest.raises(spark_fim.InputError, match="has 4 cells"):
        fim.mine(save("order,item,qty\n1,a,2\n2,b,0,x\n"), min_count=1, **options)
