"""CSV tables, as a spreadsheet and our own reader take them."""

from tests.support import contents


def test_a_table_is_marked_as_utf_8_and_reads_back(fim, tmp_path):
    with fim.mine([["crème", "=1+1"]], min_count=1) as result:
        result.save(tmp_path / "out", format="csv")
    (file,) = (tmp_path / "out" / "itemsets").iterdir()
    assert file.read_bytes().startswith(b"\xef\xbb\xbfitems,freq,support\n")
    assert contents(fim.read_baskets(file)) == [["=1+1"], ["=1+1", "crème"], ["crème"]]
    if fim.name == "spark":
        assert fim.spark.read.csv(str(file.parent), header=True).columns == ["items", "freq", "support"]
