"""CSV tables, as a spreadsheet and our own reader take them."""

import itertools
from contextlib import suppress

import pytest

from spark_fim import local
from tests.result.test_commit import Killed, before_each_change, check_is_tidy, whole_result
from tests.support import contents


def test_a_table_is_marked_as_utf_8_and_reads_back(fim, tmp_path):
    with fim.mine([["crème", "=1+1"]], min_count=1) as result:
        result.save(tmp_path / "out", format="csv")
    file = tmp_path / "out" / "itemsets" / "itemsets.csv"
    assert file.read_bytes().startswith(b"\xef\xbb\xbfitems,freq,support\n")
    assert contents(fim.read_baskets(file)) == [["=1+1"], ["=1+1", "crème"], ["crème"]]
    if fim.name == "spark":
        assert fim.spark.read.csv(str(file.parent), header=True).columns == ["items", "freq", "support"]


def save(path, name, format):
    with local.mine([[f"{name}1", f"{name}2"]], min_count=1) as result:
        result.save(path, result.rules(1), overwrite=True, format=format)


def test_each_save_gives_the_same_names(tmp_path):
    for name in ("old", "new"):
        save(tmp_path, name, "csv")
        files = {str(file.relative_to(tmp_path)): file.read_text("utf-8") for file in tmp_path.glob("*/*.*")}
        assert {file: f"{name}1" in text for file, text in files.items()} == {
            "itemsets/itemsets.csv": True,
            "rules/rules.csv": True,
        }


@pytest.mark.slow
@pytest.mark.parametrize(("before", "during"), [("parquet", "csv"), ("csv", "csv"), ("csv", "parquet")])
def test_a_killed_save_leaves_a_whole_result_and_no_file_that_blocks_the_next(tmp_path, monkeypatch, before, during):
    for lives in itertools.count():
        path, steps = tmp_path / str(lives) / "out", itertools.count()
        save(path, "old", before)

        def die_in_time(lives=lives, steps=steps):
            if next(steps) >= lives:
                raise Killed

        with monkeypatch.context() as patch, suppress(Killed):
            before_each_change(patch, die_in_time, object_store=False)
            save(path, "new", during)
            break
        assert whole_result(path) in ("old", "new")
        save(path, "next", "parquet")
        check_is_tidy(path)
    assert lives > 15
