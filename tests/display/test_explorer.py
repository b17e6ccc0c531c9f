"""The report's page, driven in Chromium from a file, with the network off."""

import csv
import random
import shutil
from itertools import combinations

import pyarrow as pa
import pytest

from spark_fim import local
from tests.display.hand_made import BY_STRENGTH, GROUP, HOSTILE, NAMES, ROWS, mined, rules_table
from tests.doors import LocalDoor
from tests.support import ROOT

QUIET = [
    "--no-first-run",
    *(f"--disable-{what}" for what in "gpu quic background-networking component-update sync".split()),
]
RULES = "[role=tabpanel]:not([hidden])"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield (launched := driver.chromium.launch(executable_path=program, args=QUIET))
        launched.close()


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_context(offline=True, viewport={"width": 1400, "height": 900}).new_page()


@pytest.fixture
def visit(tab):
    """Opens a file. Afterwards, the page must have asked for nothing else, and met no error."""
    requests, opened, errors = [], [], []
    listeners = {"request": lambda request: requests.append(request.url)}
    listeners |= {
        event: lambda what: errors.append(str(what)) for event in ("pageerror", "console", "dialog", "websocket")
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def visit(file):
        opened.append(file.as_uri())
        tab.goto(opened[-1])
        return tab

    yield visit
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert ([url for url in requests if not url.startswith("blob:")], errors) == (opened, [])


@pytest.fixture(scope="module")
def hand_made(tmp_path_factory):
    file = tmp_path_factory.mktemp("page") / "rules.html"
    local.write_report(mined(LocalDoor()), file, rules_table(), names=NAMES)
    return file


@pytest.fixture
def page(visit, hand_made):
    return visit(hand_made)


def column(page, name):
    at = page.locator(f"{RULES} .rows th").all_text_contents().index(name)
    return page.locator(f"{RULES} .rows td:nth-child({at + 1})").all_text_contents()


def shown(page):
    """The positions in ROWS of the table's rows."""
    return [[row[6] for row in ROWS].index(int(freq)) for freq in column(page, "freq")]


def control(page, label):
    return page.locator(RULES).get_by_label(label, exact=True)


def click(page, button):
    page.locator(RULES).get_by_role("button", name=button, exact=True).first.click()


def plotted(page, selector):
    page.wait_for_selector(f"{RULES} [aria-busy=false]")
    return page.locator(selector)


def test_it_leads_with_strong_and_common_rules_and_sorts(page):
    assert shown(page) == BY_STRENGTH
    assert column(page, "value")[:2] == ["1,234.50", "20.00"]
    for heading, order in [("lift", [2, 1, 0, 3, 4]), ("lift", [4, 3, 0, 1, 2]), ("conviction", [2, 0, 1, 4, 3])]:
        click(page, heading)
        assert shown(page) == order
    click(page, "antecedent")
    assert column(page, "antecedent")[-2:] == ["Crème", "CrèmeJam"]


def test_it_filters_by_name_code_side_and_measure(page):
    for label, text, rows in [
        ("If (antecedent) has", "CREME", [0, 1]),
        ("If (antecedent) has", "creme, jam", [1]),
        ("If (antecedent) has", "tea", []),
        ("Then (consequent) has", "tea", [0, 1]),
        ("Then (consequent) has", '"Tea (3)"', [1]),
        ("Either side has", "6", [3, 2]),
        ("Without", "jam, hyperlink", [0, 4]),
        ("confidence from", "50", [0, 2]),
        ("confidence to", "7", [1]),
        ("customers from", "40", [0, 1]),
        ("size from", "3", [1]),
    ]:
        control(page, label).fill(text)
        assert shown(page) == rows, (label, text)
        control(page, label).fill("")
    page.locator(f"{RULES} .item", has_text="$data").click()
    assert shown(page) == [4]
    click(page, "Clear filters")
    assert shown(page) == BY_STRENGTH


def test_the_table_and_plots_follow_the_group(page):
    assert page.locator(f"{RULES} .filters select").count() == 1  # No measure is taken for a group.
    assert control(page, GROUP).locator("option").all_text_contents() == ["All groups", "=South", "North", "(none)"]
    assert plotted(page, ".rule polygon").count() == 5
    control(page, GROUP).select_option(label="=South")
    assert shown(page) == [3]
    assert plotted(page, ".matrix td").all_text_contents() == ["25%"]
    assert plotted(page, "canvas").get_attribute("aria-label") == "1 rules by support and confidence"
    tail, head = (plotted(page, ".node").filter(has_text=text).bounding_box() for text in ("HYPERLINK", "<r>"))
    tip = plotted(page, ".rule polygon").bounding_box()
    to_tail, to_head = (abs(box["x"] + box["width"] / 2 - tip["x"]) - box["width"] / 2 for box in (tail, head))
    assert to_head < to_tail


def test_it_downloads_the_filtered_rows_in_their_order(page):
    control(page, "Without").fill("jam")
    click(page, "value")
    with page.expect_download() as download:
        click(page, "Download CSV")
    text = download.value.path().read_bytes().decode()
    assert (download.value.suggested_filename, text[0]) == ("rules.csv", "\ufeff")
    rows = list(csv.DictReader(text[1:].splitlines()))
    assert [(row[GROUP], row["antecedent"], row["antecedent codes"], row["value"]) for row in rows] == [
        ("North", HOSTILE[0], "5", "9000"),
        ("North", "Crème", "1", "1234.5"),
        ("(none)", HOSTILE[2], "7", "0"),
        ("'=South", f"'{HOSTILE[1]}", "6", "-5"),
    ]


def test_hostile_names_stay_text_and_shared_names_differ(page):
    expected = {"Crème", "Tea (2)", "Tea (3)", "Jam", *HOSTILE[:3], f'"{HOSTILE[3]}"'}
    assert set(page.locator(f"{RULES} .item").all_text_contents()) == expected
    labels = plotted(page, ".node").all_text_contents()
    assert {label.replace(" ", "") for label in labels} == {label.replace(" ", "") for label in expected}
    assert HOSTILE[0] in plotted(page, ".matrix th").all_text_contents()
    page.get_by_role("tab", name="Itemsets").click()
    assert column(page, "freq") == ["2"] * 3 + ["1"] * 7
    page.get_by_role("tab", name="About").click()
    assert f"group_by{GROUP}" in page.locator(".facts").text_content()
    assert page.locator("img, r, i:not([style])").count() == 0
    assert page.title() == "Association rules in a table"


def test_no_labels_overlap_in_a_crowded_network(visit, tmp_path):
    result = local.mine(ROOT / "examples" / "bakery.csv", 0.005, basket_col="order", item_col="product")
    local.write_report(result, tmp_path / "bakery.html", result.rules(0.1))
    page = visit(tmp_path / "bakery.html")
    control(page, "Rules in the network").select_option("80")
    boxes = plotted(page, ".node rect").evaluate_all("boxes => boxes.map(box => box.getBoundingClientRect().toJSON())")
    assert (page.locator(".rule").count(), len(boxes) > 10) == (80, True)
    for one, other in combinations(boxes, 2):
        assert any(
            a[end] <= b[start]
            for a, b in ((one, other), (other, one))
            for start, end in (("left", "right"), ("top", "bottom"))
        )


def test_a_page_that_cannot_hold_all_rules_says_so_and_holds_the_extremes(visit, tmp_path):
    draw, size = random.Random(0), 50_000
    figures = {name: [draw.random() for _ in range(size)] for name in ("confidence", "lift", "support")}
    sides = {name: [[at % base] for at in range(size)] for name, base in (("antecedent", 499), ("consequent", 503))}
    rules = pa.table(sides | figures | {"freq": draw.sample(range(size), size)})
    local.write_report(local.mine([[1]], min_count=1), tmp_path / "many.html", rules)
    page = visit(tmp_path / "many.html")
    assert "20,000 of 50,000 rules: at least the best" in page.locator(".notice").text_content()
    click(page, "freq")
    click(page, "Next")
    assert column(page, "freq") == [f"{size - at:,}" for at in range(11, 21)]
    assert plotted(page, "canvas").get_attribute("aria-label").startswith("20,000 rules")


def test_a_rule_with_no_measures_comes_last(visit, tmp_path):
    rules = pa.table({"antecedent": [["x"], ["a"]], "consequent": [["a"], ["b"]]})
    local.write_report(local.score(rules, [["a", "b"], ["c"]]), tmp_path / "scored.html")
    page = visit(tmp_path / "scored.html")
    assert (column(page, "lift"), plotted(page, ".matrix td[title]").all_text_contents()) == (
        ["2.00", ""],
        ["100%", ""],
    )


def test_a_page_with_no_rules_works(visit, tmp_path):
    local.write_report(mined(LocalDoor()), tmp_path / "none.html", rules_table().slice(0, 0))
    page = visit(tmp_path / "none.html")
    assert plotted(page, ".plot").all_text_contents() == ["No rule matches."] * 3
