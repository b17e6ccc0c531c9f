"""Folders, workbooks, Delta tables and large files."""

import datetime
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

import spark_fim
from spark_fim.io import delimited
from spark_fim.runners import arrow_files
from tests.io.asking import advised, baskets
from tests.support import contents, rows

LONG = {"basket_col": "order", "item_col": "item"}


@pytest.fixture(params=["by tasks", "by the JVM"])
def either_reader(request, fim, monkeypatch):
    """The JVM lists and reads whatever storage the tasks cannot reach."""
    if request.param == "by the JVM":
        if fim.name == "local":
            pytest.skip("needs Spark")
        monkeypatch.setattr("spark_fim.runners.spark.files.list_files", lambda path: None)


def write(path, columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    table = pa.table(columns)
    if path.suffix == ".csv":
        table.to_pandas().to_csv(path, index=False)
    elif path.suffix == ".json":
        path.write_text("\n".join(map(json.dumps, table.to_pylist())))
    else:
        (pq if path.suffix == ".parquet" else orc).write_table(table, path)


@pytest.mark.parametrize("extension", ["parquet", "json", "orc", "csv"])
def test_files_at_the_top_and_in_subfolders(fim, save, tmp_path, extension):
    write(tmp_path / f"a.{extension}", {"order": [1], "item": ["tea"]})
    write(tmp_path / "2023" / f"b.{extension}", {"order": [2], "item": ["jam"]})
    save("", "_SUCCESS")
    assert contents(fim.read_baskets(tmp_path, **LONG)) == baskets("tea jam")


@pytest.mark.usefixtures("either_reader")
@pytest.mark.parametrize("extension", [pytest.param("csv", marks=pytest.mark.core), "parquet", "json"])
def test_two_days_orders_never_merge_unasked(fim, tmp_path, extension):
    write(tmp_path / "day=1" / f"a.{extension}", {"order": [1, 1], "item": ["tea", "jam"]})
    write(tmp_path / "day=2" / f"a.{extension}", {"order": [1], "item": ["bun"]})
    with pytest.raises(spark_fim.AmbiguousInputError, match="order=1 is in several folders") as asked:
        fim.mine(tmp_path, min_count=1, **LONG)
    found = [contents(fim.read_baskets(tmp_path, **LONG | reading.options)) for reading in asked.value.readings]
    assert found == [baskets("tea+jam bun"), baskets("tea+jam+bun")]


def test_folders_are_columns_of_basket_lines_too(fim, save, tmp_path):
    save("a b\n", "shop=north%20side/x.txt"), save("a\n", "shop=south/x.txt")
    with fim.mine(tmp_path / "shop=*", min_count=1, group_by="shop", max_length=1) as result:
        listed = sorted((row.shop, row.items[0]) for row in rows(result.itemsets))
    assert listed == [("north side", "a"), ("north side", "b"), ("south", "a")]


def test_a_column_that_only_later_files_have(fim, tmp_path):
    write(tmp_path / "a.parquet", {"tea": [True]})
    write(tmp_path / "b.parquet", {"tea": [True], "jam": [True]})
    assert contents(fim.read_baskets(tmp_path)) == baskets("tea tea+jam")


@pytest.mark.usefixtures("either_reader")
@pytest.mark.parametrize("other", ["tea;bun\njam\n", "sep=;\ntea;bun\njam\n"])
def test_files_that_differ_in_separator(fim, save, tmp_path, other):
    save("tea,jam\ntea\njam,bun,tea\nbun\ntea\n", "a.csv"), save(other, "b.csv")
    assert contents(fim.read_baskets(tmp_path)) == baskets("tea+jam tea jam+bun+tea bun tea tea+bun jam")


def test_a_file_that_differs_beyond_those_first_seen(fim, save, tmp_path, monkeypatch):
    for number in range(arrow_files.SNIFFED_FILES):
        save("tea,jam\ntea\n", f"{number}.csv")
    save("tea; bun\ntea\n", "z.csv")
    expected = baskets("tea+jam tea " * arrow_files.SNIFFED_FILES + "tea+bun tea")
    assert contents(fim.read_baskets(tmp_path)) == expected
    monkeypatch.setattr(delimited, "_MIXED_BYTES", 100)
    with pytest.raises(spark_fim.InputError, match=r"files differ.*semicolon"):
        fim.mine(tmp_path, min_count=1)


@pytest.mark.parametrize("files", [1, arrow_files.SNIFFED_FILES])
@pytest.mark.parametrize("top", ["Sales in May", "# exported", "item1,item2,item3"])
def test_a_title_that_only_a_later_file_has(fim, save, tmp_path, files, top):
    for number in range(files):
        save("tea,jam\ntea\njam,bun,tea\n" * 8, f"{number}.csv")
    save(f"{top}\ntea,jam\ntea\n", "z.csv")
    with pytest.raises(spark_fim.InputError, match=f"begins unlike the other files, with '{top[:5]}"):
        fim.mine(tmp_path, min_count=1)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("item", ["a", "a\nb"])
def test_a_file_divided_among_tasks_loses_no_line(read, monkeypatch, end, item):
    monkeypatch.setattr(arrow_files, "_FEWEST_BYTES", 7)
    monkeypatch.setattr(arrow_files, "_MOST_BYTES", 150)
    text = "order,item" + "".join(f'{end}{n},"{item}{n}"' for n in range(40))
    assert read(text, **LONG) == sorted([f"{item}{n}"] for n in range(40))


@pytest.mark.core
@pytest.mark.usefixtures("either_reader")
@pytest.mark.parametrize("inside", ["sales", "sales/day=1", "sales/day=*/*.parquet", "sales/day=1/a.parquet", "."])
def test_a_delta_table_never_gives_its_deleted_rows(fim, save, tmp_path, inside):
    write(tmp_path / "sales/day=1/a.parquet", {"items": [["deleted"]]})
    save('{"remove": {"path": "day=1/a.parquet"}}', "sales/_delta_log/00000000000000000001.json")
    with pytest.raises(spark_fim.InputError, match="Delta table"):
        fim.read_baskets(f"file://{tmp_path}/{inside}".removesuffix("/."))


def test_orc_with_no_extension(fim, tmp_path):
    write(tmp_path / "000000_0", {"items": [["tea", "jam"]]})
    assert contents(fim.read_baskets(tmp_path / "000000_0")) == baskets("tea+jam")


def test_one_json_document(read):
    text = '[\n {"order": 1, "item": "2024-03-01"},\n {"order": 1, "item": "2024-03-02"}\n]'
    assert read(text, "a.json", **LONG) == baskets("2024-03-01+2024-03-02")


def test_a_workbook_reads_as_its_csv_would(fim, tmp_path):
    pytest.importorskip("python_calamine")
    book = pytest.importorskip("openpyxl").Workbook()
    day = datetime.date(2024, 3, 1)
    for row in [["Sales"], [], ["order", "item"], [1, "salt, coarse"], [1, 7], [2.0, "007"], [2, day]]:
        book.active.append(row)
    book.active.merge_cells("A4:A5")
    book.create_sheet("Empty")
    book.create_sheet("Notes").append(["Made in March"])
    book.save(tmp_path / "a.xlsx")
    expected = [["007", "2024-03-01"], ["7", "salt, coarse"]]
    assert contents(fim.read_baskets(tmp_path / "a.xlsx", **LONG)) == expected

    for row in [["order", "item"], [1, "tea"]]:
        book["Empty"].append(row)
    book.save(tmp_path / "a.xlsx")
    assert advised(fim, tmp_path / "a.xlsx", **LONG) == expected
    assert contents(fim.read_baskets(tmp_path / "a.xlsx", sheet=1, **LONG)) == [["tea"]]


def test_a_spreadsheets_error_is_no_amount(fim, tmp_path):
    pytest.importorskip("python_calamine")
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [["order", "item", "paid"], [1, "tea", 2.5], [1, "jam", "#DIV/0!"]]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(spark_fim.InputError, match="#DIV/0!"):
        fim.read_baskets(tmp_path / "a.xlsx", value_col="paid", **LONG)


@pytest.mark.parametrize(
    ("extension", "cause"), [("ods", "'#DIV/0!'"), ("xls", "1,jam,,2.* Save the workbook as .xlsx")]
)
def test_nor_is_it_in_the_other_formats(fim, extension, cause):
    pytest.importorskip("python_calamine")
    book = Path(__file__).parent / "fixtures" / f"error_cell.{extension}"
    with pytest.raises(spark_fim.InputError, match=cause):
        fim.read_baskets(book, value_col="paid", **LONG)
    assert contents(fim.read_baskets(book, value_col="qty", **LONG)) == baskets("tea+jam")


def test_a_nul_byte_in_a_column_that_is_not_read(read):
    assert read('order,item,note\n1,tea,a\0b\n1, "jam",\n', **LONG) == baskets("tea+jam")


def test_a_region_called_na_loses_no_row(read):
    text = "region,order,item\n" + "".join(f"NA,{n},tea\n" for n in range(1200)) + "EU,1,jam\n"
    assert read(text, basket_col=["region", "order"], item_col="item") == baskets("tea " * 1200 + "jam")
