"""Lists, keyed rows, one-hot tables and attributes."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import spark_fim
from tests.io.asking import advised, baskets
from tests.support import contents, found, rows

ONEHOT = {"layout": "onehot"}


@pytest.mark.parametrize(
    "text",
    [
        "['tea', 'jam']\n['tea']\n",
        '["tea","jam"]\n["tea"]\n',
        "{tea,jam}\n{tea}\n",
        "items\n\"['tea' 'jam']\"\n['tea']\n",
        'id;bought\n1;c("tea", "jam")\n2;c("tea")\n',
        "id,bought\n1,\"frozenset({'tea', 'jam'})\"\n2,frozenset({'tea'})\n",
        "1,('tea', 'jam')\n2,('tea',)\n",
        "[1] {tea,jam}\n[2] {tea}\n",
        '[["tea", "jam"],\n ["tea"]]',
    ],
)
def test_lists_in_lines_and_cells(read, text):
    assert read(text) == baskets("tea+jam tea")


@pytest.mark.parametrize("top", ["order,bought\n1001,", "Report,\norder,bought\n1001,NA", "id,bought\n1000,NULL"])
def test_the_first_row_of_lists_may_have_none(read, top):
    assert read(f"{top}\n1002,\"['tea', 'jam']\"\n1003,['tea']\n1004,['jam']\n") == baskets("+ tea+jam tea jam")


def test_a_cell_among_lists_that_is_none_is_named(fim, tmp_path):
    (tmp_path / "a.csv").write_text("order,bought\n1001,bun\n1002,\"['tea', 'jam']\"\n1003,['tea']\n1004,['jam']\n")
    with pytest.raises(spark_fim.InputError, match="'bun' is not a list"):
        fim.mine(tmp_path / "a.csv", min_count=1)


def test_lists_keep_awkward_items(fim):
    items = ["salt, coarse", "Ben's", '6" pan', "a]b", "back\\", "é"]
    assert contents(fim.read_baskets(fim.table({"bought": [str(items), "[]"]}))) == [[], sorted(items)]


def test_our_own_csv_export(fim, tmp_path):
    with fim.mine([["tea", "jam"]], min_count=1) as result:
        result.save(tmp_path / "out", format="csv")
    (folder,) = {file.parent for file in (tmp_path / "out").rglob("*.csv")}
    assert contents(fim.read_baskets(folder / "*.csv")) == baskets("tea jam tea+jam")


def test_item_sep_alone_is_enough(read):
    assert read('"tea,jam"\n"jam,tea,bun"\n"tea"', item_sep=",") == baskets("tea+jam jam+tea+bun tea")
    assert read('tid,items\n1,"tea,jam"\n2,tea', item_sep=",") == baskets("tea+jam tea")


def test_a_keyed_row_may_be_wider_than_all_before_it(read):
    text = "".join(f"{n},tea{',jam' * (n % 2)}\n" for n in range(1500)) + "1500,tea,jam,bun\n"
    expected = baskets("tea tea+jam " * 750 + "tea+jam+bun")
    assert read(text, layout="basket", basket_col=0) == expected


def test_gaps_in_a_frame_make_no_floats(fim, save):
    frame = pd.read_csv(save("1,2,3\n3,1\n3,2"), header=None)
    assert contents(fim.read_baskets(frame, layout="basket")) == [[1, 2, 3], [1, 3], [2, 3]]
    mixed = fim.table({"a": ["x", "3"], "b": [3.0, float("nan")]})
    assert contents(fim.read_baskets(mixed, layout="basket")) == [["3"], ["3", "x"]]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("1,0\n1,1\n1,0", ONEHOT, "_c0 _c0+_c1 _c0"),
        ("#tag\ttea\tjam\n1\t0\t0\n1\t1\t0", {}, "#tag #tag+tea"),
        ("order,tea,jam\n17,1,0\n,1,1\n19,0,1", {}, "tea tea+jam jam"),
        ("index,tea\n1,0\n1,1\n0,1", {}, "index index+tea tea"),
        ("has_id,tea\ntrue,false\nfalse,true", {}, "has_id tea"),
        ("tea,jam\n2,1\n0,1\n1,0", ONEHOT, "tea+jam jam tea"),
        ("order,tea,jam\n17,1,0\n18,1,1", {}, "tea tea+jam"),
        ("101,102\n1,0\n1,1", ONEHOT | {"header": True}, "101 101+102"),
        ("who,tea,jam\nann,1,0\nbo,1,1\nTotal,2,1", ONEHOT, "tea tea+jam"),
    ],
)
@pytest.mark.filterwarnings("ignore::spark_fim.FimWarning")
def test_onehot_text(read, text, options, expected):
    assert read(text, **options) == baskets(expected)


@pytest.mark.parametrize("name", ["index", "has_id", "Photo ID"])
def test_flags_are_items_whatever_their_name(fim, name):
    table = fim.table({name: [1, 0, 1], "tea": [0, 3, 1]})
    assert contents(fim.read_baskets(table, **ONEHOT)) == [[name], [name, "tea"], ["tea"]]


@pytest.mark.parametrize("dtype", [bool, "uint8", pd.SparseDtype(bool), pd.SparseDtype(int, 0)], ids=str)
def test_a_frame_of_flags_with_a_named_index(fim, dtype):
    frame = pd.DataFrame({"a": [1, 1], "b": [0, 1]}, index=pd.Index([0, 1], name="visit")).astype(dtype)
    assert found(fim.mine(frame, min_count=1)) == {("a",): 2, ("b",): 1, ("a", "b"): 1}
    assert [row.visit for row in rows(fim.to_baskets(frame))] == [0, 1]


def test_matrices(fim):
    matrix = np.array([[1, 0, 1], [1, 0, 0]])
    for data in (matrix, matrix > 0, pytest.importorskip("scipy.sparse").csr_matrix(matrix)):
        assert found(fim.mine(data, min_count=2)) == {("0",): 2}
    assert contents(fim.read_baskets(matrix + 4)) == [[4, 4, 5], [4, 5, 5]]


def test_a_sparse_frame_never_goes_dense(fim, monkeypatch):
    frame = pd.get_dummies(pd.Series(["a", "b", "a"]), sparse=True)
    monkeypatch.setattr(pd.arrays.SparseArray, "to_dense", None)
    assert found(fim.mine(frame, min_count=2)) == {("a",): 2}


@pytest.mark.core
def test_attributes(fim):
    survey = fim.table({"smoker": ["yes", "no", "yes", None], "cough": ["no", "yes", "yes", None]})
    counts = found(fim.mine(survey, min_count=1, layout="attributes"))
    assert [counts[own] for own in [("smoker=yes",), ("cough=yes",), ("cough=yes", "smoker=yes")]] == [2, 2, 1]
    assert len(counts) == 7


@pytest.mark.parametrize("partitions", [None, 3])
def test_bins_are_exact_however_the_rows_are_divided(fim, partitions):
    table = fim.table({"spend": [*range(1, 17), None], "kids": [0.0] * 12 + [1.0] * 5}, partitions)
    with fim.mine(table, min_count=1, max_length=1, bins={"spend": 4, "kids": 4}) as result:
        assert result.report.reading["bins"] == {"spend": [5, 9, 13], "kids": [1]}
        assert {row.items[0]: row.freq for row in rows(result.itemsets)} == {
            **dict.fromkeys(["spend=(-inf, 5)", "spend=[5, 9)", "spend=[9, 13)", "spend=[13, inf)"], 4),
            "kids=(-inf, 1)": 12,
            "kids=[1, inf)": 5,
        }


def test_bins_by_edges_in_text(read):
    text = "id;Spend\n1;9,5\n2;10\n3;NA\n4;1.250,00\n"
    expected = [[], ["Spend=(-inf, 10)"], ["Spend=[10, 99.5)"], ["Spend=[99.5, inf)"]]
    assert read(text, basket_col="id", bins={"spend": [10, 99.5]}) == expected
    with pytest.raises(spark_fim.InputError, match="'ten', which is no number"):
        read(text + "5;ten", basket_col="id", bins={"spend": 2})


def test_bins_go_by_the_columns_decimal_mark(read):
    expected = [["spend=(-inf, 10)"], ["spend=[10, inf)"], ["spend=[10, inf)"]]
    assert read("id;spend\n1;9,5\n2;1.250\n3;12 €", basket_col="id", bins={"spend": [10]}) == expected


def test_many_numbers_with_no_bins_are_a_question(fim):
    table = pa.table({"id": range(16), "spend": [7 * n % 16 for n in range(16)]})
    quarters = ["spend=(-inf, 4)", "spend=[12, inf)", "spend=[4, 8)", "spend=[8, 12)"]
    assert advised(fim, table, layout="attributes") == [[name] for name in quarters for _ in range(4)]
    assert advised(fim, table, 1, layout="attributes")[0] == ["id=0", "spend=0"]


@pytest.mark.parametrize("bins", [4, {"a": [2, 1]}, {"a": -1}, {"a": "4"}, {"b": 2}])
def test_bad_bins(fim, bins):
    with pytest.raises(spark_fim.InputError, match="bins"):
        fim.read_baskets(pa.table({"a": [1]}), bins=bins)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("@relation shop\n@attribute tea {t}\n@data\nt\n", "ARFF"),
        ("1 2:9:4 5\n2:3:3\n", "SPMF's utility"),
        ("1 -1 2 3 -1 -2\n", "SPMF's sequence"),
    ],
)
def test_other_formats_are_refused_by_name(read, text, name):
    with pytest.raises(spark_fim.InputError, match=name):
        read(text, "data.txt")


def test_the_report_says_what_was_taken(fim, save):
    with fim.mine(save("order;tea;jam\n17;1;0\n18;1;1"), min_count=1) as result:
        taken = result.report.reading
    expected = {"format": "text", "layout": "onehot", "sep": ";", "header": True, "basket_col": ["order"]}
    assert expected.items() <= taken.items()
