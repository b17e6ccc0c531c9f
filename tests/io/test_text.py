"""Text files as people really save them."""

import gzip

import pytest

import spark_fim
from spark_fim.io import lines
from tests.support import contents

LINES = "order,item,qty\n1,whole milk,2\n1,007,1\n2,NA,1\n2,7,3\n3,whole milk,1\n"
BASKETS = "whole milk,007\nNA,7,whole milk\nwhole milk\n007,7\n"
FROM_LINES = [["007", "whole milk"], ["7", "NA"], ["whole milk"]]
FROM_BASKETS = [["007", "7"], ["007", "whole milk"], ["7", "NA", "whole milk"], ["whole milk"]]
LONG = {"basket_col": "order", "item_col": "item"}


def each_cell(text, change):
    return "".join(",".join(map(change, line.split(","))) + "\n" for line in text.splitlines())


VARIATIONS = {
    "clean": lambda text: text,
    "semicolon": lambda text: text.replace(",", ";"),
    "tab": lambda text: text.replace(",", "\t"),
    "bar": lambda text: text.replace(",", "|"),
    "crlf and byte-order mark": lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip(),
    "quoted": lambda text: each_cell(text, lambda cell: f'"{cell}"'),
    "spaces": lambda text: each_cell(text, lambda cell: f" {cell}  "),
    "spaces around quotes": lambda text: each_cell(text, lambda cell: f' "{cell}" '),
    "blank and empty rows": lambda text: "\n" + text.replace("\n", "\n\n,,\n , ,\n", 2),
    "padded with NUL": lambda text: text.replace("milk", "milk\0", 1),
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "excel's hint": lambda text: "sep=;\n" + text.replace(",", ";"),
}


@pytest.mark.parametrize("name", VARIATIONS)
def test_variations_give_the_clean_files_baskets(read, name):
    assert read(VARIATIONS[name](LINES), **LONG) == FROM_LINES
    assert read(VARIATIONS[name](BASKETS), "baskets.csv") == FROM_BASKETS


@pytest.mark.core
def test_padding_below_a_skipped_line(read):
    assert read("item1,item2\na,b\nb,\n", header=True) == [["a", "b"], ["b"]]


@pytest.mark.parametrize("title", ["Sales; March\n\n", "Sales report,,\nExported,2024-03-01,\n,,\n"])
def test_a_title_above_the_header(read, title):
    assert read(title + LINES, **LONG) == FROM_LINES
    assert read(title + LINES, "other.csv", basket_col=0, item_col=1) == FROM_LINES


@pytest.mark.parametrize(
    "text",
    ["order,item\n" + "1,tea\n" * 2000 + "1,Tea\n", '{"order": 1, "item": "tea"}\n{"order": 1, "item": "Tea"}'],
    ids=["late", "json"],
)
def test_items_that_look_alike_stay_apart_and_are_named(fim, save, text):
    with pytest.warns(spark_fim.FimWarning, match="'Tea' and 'tea'"), fim.mine(save(text), 0.5, **LONG) as result:
        assert result.report.distinct_items == 2


def test_column_names_in_another_case_with_spaces_and_dots(fim, tmp_path):
    (tmp_path / "a.csv").write_text(LINES.replace("order,item", " Order No. ,ITEM.`name`"))
    baskets = fim.read_baskets(tmp_path / "a.csv", basket_col="order no.", item_col="item.`name`")
    assert (list(baskets.columns), contents(baskets)) == (["Order No.", "items"], FROM_LINES)


@pytest.mark.core
def test_quotes_hold_separators_quotes_and_line_breaks(read):
    text = 'order,item\n1,"salt, coarse"\n1,"6"" pan"\n2,"two\n\nlines"\n2,5" disk\n2,back\\\n'
    assert read(text, **LONG) == [['5" disk', "back\\", "two\n\nlines"], ['6" pan', "salt, coarse"]]


def test_a_quoted_line_break_survives_the_splitting_of_a_large_file(fim, tmp_path):
    filler = "x" * 1000
    (tmp_path / "a.csv").write_text(
        "order,item,note\n" + "".join(f'{n},"a\n{filler}\n{filler}",\n' for n in range(5000))
    )
    assert contents(fim.read_baskets(tmp_path / "a.csv", **LONG)) == [[f"a\n{filler}\n{filler}"]] * 5000


@pytest.mark.parametrize(
    ("text", "name", "options", "expected"),
    [
        ("1 2  3 \n\n01 2\t\n", "a.dat", {}, [["01", "2"], ["1", "2", "3"]]),
        ("a,b,c\nb,,\nc,a,\n", "a.csv", {}, [["a", "b", "c"], ["a", "c"], ["b"]]),
        ("a,b\nc,d\n", "a.csv", {"layout": "basket"}, [["a", "b"], ["c", "d"]]),
        ("item1,item2\na,b\nb,\n", "a.csv", {"header": True}, [["a", "b"], ["b"]]),
        ("id,p,q\n1,a,b\n2,b,\n", "a.csv", {"layout": "basket", "basket_col": "id"}, [["a", "b"], ["b"]]),
        ('id,all\n1,"a; b"\n2,b\n', "a.csv", {"items_col": "all", "item_sep": ";"}, [["a", "b"], ["b"]]),
        (
            "@CONVERTED_FROM_TEXT\n@ITEM=1=a=b\n1 2\n@ITEM=2=c d\n# note\n2 3\n",
            "a.txt",
            {},
            [["3", "c d"], ["a=b", "c d"]],
        ),
        ("#tag @me\n#tag word\n", "a.txt", {}, [["#tag", "@me"], ["#tag", "word"]]),
        (
            ",Tea,Ice cream\n0,TRUE,false\n1,True,1\n2,0,\n",
            "a.csv",
            {"layout": "onehot"},
            [[], ["Ice cream", "Tea"], ["Tea"]],
        ),
        ("Survey\nwho;a;b\nann;1;0\nbob;1;1\n", "a.csv", {"layout": "onehot"}, [["a"], ["a", "b"]]),
        ("a;b\n1.000e+00;0E+00\n1,0;1.0000\n", "a.csv", {"layout": "onehot", "sep": ";"}, [["a"], ["a", "b"]]),
        ("a,b,\n1,0,0\n1,1,1\n0,0,2\n", "a.csv", {"layout": "onehot"}, [[], ["a"], ["a", "b"]]),
        ("order,item\n12,a\n\uff11\uff12,b\n", "a.csv", LONG, [["a", "b"]]),
        ("order,items\n,[a]\n2,[b]\n", "a.csv", {"basket_col": "order"}, [["a"], ["b"]]),
        ("order;item;paid\n1;a;4,5\n2;b;1.250\n", "a.csv", LONG | {"where": "paid > 100"}, [["b"]]),
        ('"a,b",c\n",","""",\nc\n"c","a,b",d', "a.csv", {}, [['"', ","], ["a,b", "c"], ["a,b", "c", "d"], ["c"]]),
        ("order,item\n1,a\n1,?\n2,?\n", "a.csv", LONG | {"missing": "?"}, [[], ["a"]]),
        ("order,item\nNA,a\nUS,b\n", "a.csv", LONG, [["a"], ["b"]]),
        ("s1;a\ns1;b\ns2;a\n", "a.dat", {"basket_col": 0, "item_col": 1, "header": False}, [["a"], ["a", "b"]]),
        ("u,d,i\n1,x,a\n1,y,a\n1,x,b\n", "a.csv", {"basket_col": ["u", "d"], "item_col": "i"}, [["a"], ["a", "b"]]),
        ("order,item,stars\n1,a,4.5\n1,b,3\n2,a,10\n", "a.csv", LONG | {"where": "stars > 4"}, [["a"], ["a"]]),
        ("order,item,code\n1,a,15\n2,b,51\n", "a.csv", LONG | {"where": "code LIKE '%5'"}, [["a"]]),
        ("order,item\n1,a\nOrder,Item\n2,b\n", "a.csv", LONG, [["a"], ["b"]]),
        ('{"items": ["a", "b"]}\n{"items": ["a"]}\n', "a.jsonl", {}, [["a"], ["a", "b"]]),
        ('["a", "b"]\n\n["a"]\n', "a.txt", {}, [["a"], ["a", "b"]]),
        ("", "a.txt", {}, []),
    ],
)
def test_layouts(fim, read, text, name, options, expected):
    if "where" in options and fim.name == "local":
        pytest.skip("needs Spark SQL")
    assert read(text, name, **options) == expected


@pytest.mark.core
def test_gzip_folders_and_globs_with_a_header_in_each_file(fim, tmp_path):
    (tmp_path / "jan.csv.gz").write_bytes(gzip.compress(LINES.encode()))
    (tmp_path / "feb [1].csv").write_text("February\nORDER,item,qty\n3,tea,1\n")
    assert contents(fim.read_baskets(tmp_path, **LONG)) == [*FROM_LINES[:2], ["tea", "whole milk"]]
    assert contents(fim.read_baskets(f"file://{tmp_path}/j*.gz", **LONG)) == FROM_LINES
    assert contents(fim.read_baskets(tmp_path / "feb [1].csv", **LONG)) == [["tea"]]


def test_files_whose_columns_differ_are_refused(fim, tmp_path):
    (tmp_path / "a.csv").write_text("order,item\n1,a\n")
    (tmp_path / "b.csv").write_text("item,order\nb,2\n")
    with pytest.raises(spark_fim.InputError, match="different headers"):
        fim.mine(fim.read_baskets(tmp_path, **LONG), min_count=1)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_read_only_when_named(read, encoding):
    content = "order,item\n1,café\n1,€\n".encode(encoding)
    assert read(content, encoding=encoding, **LONG) == [["café", "€"]]
    with pytest.raises(spark_fim.InputError, match="--encoding"):
        read(content, **LONG)


@pytest.mark.slow
def test_utf16_is_decoded_in_parts_up_to_a_limit(read, monkeypatch):
    content = ("order,item\r\n" + "".join(f"{n},café\r\n" for n in range(150_000))).encode("utf-16")
    assert read(content, encoding="utf-16", **LONG) == [["café"]] * 150_000
    monkeypatch.setattr(lines, "_MOST_WHOLE_BYTES", 1 << 20)
    with pytest.raises(spark_fim.LimitError, match="Convert it to UTF-8"):
        read(content, encoding="utf-16", **LONG)


@pytest.mark.parametrize(
    ("tail", "message"), [(b"caf\xe9 a\n", "--encoding"), (b"a,b\n", "--sep")], ids=["bad bytes", "another separator"]
)
def test_trouble_far_into_a_file_is_still_found(fim, tmp_path, tail, message):
    (tmp_path / "a.txt").write_bytes(b"a b\n" * 3000 + tail)
    with pytest.raises(spark_fim.InputError, match=message):
        fim.mine(fim.read_baskets(tmp_path / "a.txt"), min_count=1)


@pytest.mark.filterwarnings("ignore::spark_fim.FimWarning")
def test_rows_without_a_key_are_counted_and_join_no_basket(fim, tmp_path):
    (tmp_path / "a.csv").write_text("order,item\n1,a\n,b\n ,c\nNA,d\n2,\nTotal: 4 lines\n")
    with fim.mine(tmp_path / "a.csv", min_count=1, **LONG) as result:
        assert (result.report.baskets, result.report.itemsets) == (2, 1)
    assert result.report.left_out == {
        "rows with a missing basket key": 3,
        "rows too short to hold the named columns": 1,
    }


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (LINES, {}, "layout is ambiguous"),
        ("Sales\n\n" + LINES, {}, "layout is ambiguous"),
        ("order,item,note\n1,a,\n1,b,gift\n2,a,\n", {}, "layout is ambiguous"),
        (LINES + "Total\n", {}, "layout is ambiguous"),
        ("a,b;c\nd;e,f,g;h\n", {}, "separator is ambiguous(.|\n)*--sep comma(.|\n)*--sep semicolon"),
        ("My baskets\n\n" + BASKETS, {}, "title or header(.|\n)*--no-header"),
        ("# Exported: 2024\n" + BASKETS, {}, "title or header"),
        ("item1,item2,item3\na,b,\nb,,\n", {}, "title or header"),
        ("x,y\np,q\nr,s\n", {"basket_col": 0, "item_col": 1}, "may or may not be a header"),
        (LINES, {"basket_col": "invoice", "item_col": "item"}, "The columns are: 'order', 'item', 'qty'"),
        (LINES, {"item_col": "item"}, "give both"),
        (LINES, LONG | {"where": "colour = 1"}, "--where.*colour"),
        (LINES, LONG | {"encoding": "klingon"}, "unknown"),
        ("order,item\n1,salt, coarse\n", LONG, "has 3 cells"),
        ('order,item\n1,"a\n2,b\n', LONG, "not properly closed"),
        ('order,item\n1,"a\n2,6" pan\n', LONG, "not properly closed"),
        ("a,b\n1,1\n0,0\n1,two\n", {"layout": "onehot"}, "Column 'b' holds 'two'"),
        ("PK\x03\x04", {}, "workbook"),
        (BASKETS + "Total: 4 baskets\n", {}, "footer"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(fim, tmp_path, text, options, message):
    message = "needs Spark" if "where" in options and fim.name == "local" else message
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(spark_fim.InputError, match=message):
        fim.mine(fim.read_baskets(tmp_path / "a.csv", **options), min_count=1)
