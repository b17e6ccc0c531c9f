"""Different items never look the same."""

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_fim import local
from spark_fim.display.grids import Grid
from tests.display.hand_made import NAMES, rules_table
from tests.support import rows


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        ({1: "Tea", 2: "Tea", 3: "Jam"}, ["Tea (1)", "Tea (2)", "Jam"]),
        ({1: "Tea bag", 2: "Tea\u00a0 bag", 3: "TEA BAG"}, ["Tea bag (1)", "Tea\u00a0 bag (2)", "TEA BAG"]),
        ({1: "Caf\u00e9", 2: "Cafe\u0301\u200b"}, ["Caf\u00e9 (1)", "Cafe\u0301\u200b (2)", "3"]),
        ({1: "Tea", 2: "Tea", 3: "Tea (1)"}, ["Tea (1)", "Tea (2)", "Tea (1) (3)"]),
        ({1: "3", 2: None, 4: " "}, ["3", "2", "3 (no name)"]),
    ],
)
def test_label_adds_the_code_only_where_it_is_needed(names, labels):
    assert rows(local.label([[1, 2, 3]], names))[0].items == labels


def test_a_rule_between_namesakes_shows_both_codes(fim):
    rules = fim.table({"antecedent": [["2"]], "consequent": [["3"]]})
    assert [(row.antecedent, row.consequent) for row in rows(fim.label(rules, NAMES))] == [(["Tea (2)"], ["Tea (3)"])]


def test_names_by_a_column_also_serve_items_that_are_spelt_with_it():
    names = pa.table({"sku": [1, 2], "text": ["Tea", "Jam"]})
    assert rows(local.label([["sku=1", "aisle=2", "sku=3"]], names))[0].items == ["Tea", "aisle=2", "sku=3"]


def as_seen(text):
    return " ".join(text.replace("\u200b", "").replace("e\u0301", "\u00e9").split())


@settings(max_examples=60)
@given(
    st.dictionaries(st.sampled_from("abcd"), st.sampled_from(["a", "b", "x", "x ", "x (a)", "x (a) (c)", "\u200bx"]))
)
def test_no_two_codes_get_the_same_label(names):
    (labels,) = local.label(pa.table({"items": [list("abcd")]}), names)["items"]
    assert len(set(map(as_seen, labels))) == 4


def test_a_table_spells_out_items_that_differ_invisibly_or_read_as_two():
    items = ["tea", "tea ", "t\u200bea", "\u00e9", "e\u0301", "a  b", "a b", "a, b", "age=[1, 5)", "jam "]
    texts = [text for (text,) in Grid("", ["items"], [([item],) for item in items]).text_rows()]
    assert len(set(map(as_seen, texts))) == len(items)
    assert (texts[:2], texts[-3:]) == (["'tea'", "'tea '"], ['"a, b"', "age=[1, 5)", "jam "])


def test_the_plots_keep_items_apart_and_the_network_has_a_direction():
    rules = rules_table().slice(0, 2)
    assert (
        "Crème → Tea (2)<br>confidence 0.5, lift 2, support 0.1, customers 90"
        in local.plot_rules(rules, names=NAMES).data[0].hovertext[0]
    )
    figure = local.plot_network(rules, names=NAMES)
    nodes = figure.data[1]
    at = dict(zip(zip(nodes.x, nodes.y, strict=True), nodes.text, strict=True))
    widths = {(at[arrow.ax, arrow.ay], at[arrow.x, arrow.y]): arrow.arrowwidth for arrow in figure.layout.annotations}
    assert set(widths) == {("Crème", "Tea (2)"), ("Crème", "Tea (3)"), ("Jam", "Tea (3)")}
    assert widths["Crème", "Tea (3)"] > widths["Crème", "Tea (2)"]
    assert "sendChartToCloud" in figure.layout.modebar.remove
