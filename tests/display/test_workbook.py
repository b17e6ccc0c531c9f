"""The report as a workbook, read back by another library."""

import datetime

import pyarrow as pa
import pytest

import spark_fim
from spark_fim import local
from spark_fim.cli import main
from spark_fim.display import report_files
from tests.display.hand_made import BY_STRENGTH, COLUMNS, HOSTILE, NAMES, ROWS, mined, rules_table
from tests.doors import LocalDoor
from tests.support import ROOT

pytest.importorskip("xlsxwriter")
openpyxl = pytest.importorskip("openpyxl")


def values(sheet):
    return list(sheet.iter_rows(values_only=True))


def test_sheets_have_readable_items_real_numbers_and_only_text_for_text(fim, tmp_path):
    with mined(fim) as result:
        fim.write_report(result, tmp_path / "a.xlsx", fim.table(rules_table(), 2), names=NAMES)
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert book.sheetnames == ["Rules", "Itemsets", "About"]
    header, *rows = values(rules := book["Rules"])
    assert header == (*COLUMNS, "strength", "antecedent codes", "consequent codes")
    assert [row[3:7] + row[8:11] for row in rows] == [ROWS[at][3:7] + ROWS[at][8:] for at in BY_STRENGTH]
    assert [row[:3] for row in rows[:4]] == [
        ("North", "Crème", "Tea (2)"),
        ("North", "Crème, Jam", "Tea (3)"),
        ("=South", HOSTILE[1], HOSTILE[2]),
        ("North", HOSTILE[0], HOSTILE[1]),
    ]
    assert ([row[7] for row in rows], rows[1][-2:]) == ([1.5, 1.25, None, "∞", 0.75], ("1, 4", "3"))
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n"}
    assert (rules.freeze_panes, rules.auto_filter.ref, book["Itemsets"].max_row) == ("A2", "A1:N6", 11)


def test_past_the_row_limit_it_says_what_it_left_out(tmp_path, monkeypatch):
    fim = LocalDoor()
    monkeypatch.setitem(report_files._FORMS, ".xlsx", report_files.WORKBOOK._replace(most_rows=4))
    with mined(fim) as result:
        fim.write_report(result, tmp_path / "a.xlsx", fim.table(rules_table()))
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert [row[6] for row in values(book["Rules (not all, see About)"])[1:]] == [100, 50, 30, 20]
    assert dict(values(book["About"]))["rules"] == (
        "4 of 5 rules: at least the best 2 by strength, in every group. The other 1 are left out, since a sheet has "
        "only 1,048,576 rows."
    )


@pytest.mark.parametrize(
    ("key", "cell"),
    [
        (7, 7),
        (2**53 + 1, "9007199254740993"),
        ("007", "007"),
        (datetime.date(2024, 3, 1), datetime.datetime(2024, 3, 1)),
    ],
)
def test_keys_and_long_items_keep_their_meaning(tmp_path, key, cell):
    result = local.mine(pa.table({"value": [key], "items": [["😀" * 20_000]]}), min_count=1, group_by="value")
    local.write_report(result, tmp_path / "a.xlsx")
    group, items, *_ = values(openpyxl.load_workbook(tmp_path / "a.xlsx")["Itemsets"])[1]
    assert (group, items[0], items[-21:]) == (cell, "😀", "(cut to fit the cell)")


def test_only_our_own_workbook_is_replaced(tmp_path):
    result, file = local.mine([["a"]], min_count=1), tmp_path / "a.xlsx"
    local.write_report(result, file)
    with pytest.raises(spark_fim.InputError, match="already exists"):
        local.write_report(result, file)
    local.write_report(result, file, overwrite=True)
    openpyxl.Workbook().save(file)
    with pytest.raises(spark_fim.InputError, match="never replaced"):
        local.write_report(result, file, overwrite=True)
    with pytest.raises(spark_fim.InputError, match=r"ends in \.html or \.xlsx"):
        local.write_report(result, tmp_path / "a.xls")
    assert [each.name for each in tmp_path.iterdir()] == ["a.xlsx"]


def test_mine_writes_a_workbook_that_says_how_it_was_made(tmp_path):
    source = str(ROOT / "examples" / "bakery.csv")
    flags = "--basket-col order --item-col product --min-support 2% --min-confidence 0.5"
    assert main(["mine", source, *flags.split(), "--output", str(tmp_path / "a.xlsx")]) == 0
    about = dict(values(openpyxl.load_workbook(tmp_path / "a.xlsx")["About"]))
    assert [about[name] for name in ("source", "item_col", "min_support")] == [source, "product", "0.02"]
    assert about["mined by"] == f"spark_fim {spark_fim.__version__}"
    assert about["mined at"] <= about["written at"]
