"""Hierarchies, itemsets and rules from a path."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spark_fim
from spark_fim.io.side_tables import open_table
from spark_fim.runners.threads import ThreadRunner

AISLES = {"item": ["007", "green tea"], "aisle": ["NA", None]}


def opened(source, **hints):
    return open_table(ThreadRunner(), source, **hints).collect().to_pydict()


@pytest.mark.parametrize(
    "text",
    [
        "item,aisle\n007,NA\ngreen tea,",
        "\ufeffProducts;;\r\n;;\r\nitem;aisle;\r\n007 ;NA;\r\ngreen tea;;\r\n",
        '{"item": "007", "aisle": "NA"}\n{"item": "green tea"}',
    ],
)
def test_text(save, text):
    assert opened(save(text)) == AISLES


def test_tables_and_parquet(tmp_path):
    pq.write_table(pa.table(AISLES), tmp_path / "aisles.parquet")
    assert opened(tmp_path / "aisles.parquet") == opened(pa.table(AISLES)) == AISLES


def test_a_workbook(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Aisles")
    for row in [list(AISLES), *zip(*AISLES.values(), strict=True)]:
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    assert opened(tmp_path / "book.xlsx", columns=["item"]) == AISLES
    with pytest.raises(spark_fim.InputError, match=r"several sheets.*Save it as one sheet"):
        opened(tmp_path / "book.xlsx")


def test_cells_of_lists_become_lists(save):
    assert opened(save('items,freq\n"[""tea"",""jam""]",2\n[],1')) == {
        "items": [["tea", "jam"], []],
        "freq": ["2", "1"],
    }
    assert opened(save("items\n{tea,jam}\n{tea}"), columns=["items"]) == {"items": [["tea", "jam"], ["tea"]]}
