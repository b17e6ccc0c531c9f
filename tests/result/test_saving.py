import csv
import itertools
import json
import shutil
from pathlib import Path

import pytest
from chispa import assert_df_equality

import spark_fim as fim
from spark_fim.engine import filesystem
from spark_fim.result import commit
from spark_fim.result.saving import RESULT
from tests.support import D_AT_2, D, frame, rule_figures, words

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(scope="module")
def d(spark):
    with fim.mine(frame(spark, D, 2), min_count=2) as result:
        yield result


@pytest.fixture(scope="module")
def saved(d, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "d"
    d.save(folder)
    return folder


def same_table(left, right):
    assert_df_equality(left, right, ignore_row_order=True, ignore_nullable=True)


@pytest.mark.core
def test_a_result_loads_whole_from_an_awkward_path(spark, d, tmp_path):
    path, rules = tmp_path / "new" / "sales [2024] 100%", d.rules(0.7, measures="jaccard")
    d.save(path, rules)
    assert sorted(entry.name for entry in path.iterdir()) == ["itemsets", "report.json", "rules", "state"]
    assert [entry.name for entry in path.parent.iterdir()] == [path.name]
    with fim.load(spark, path) as loaded:
        same_table(loaded.itemsets, d.itemsets)
        same_table(loaded.saved_rules, rules)
        same_table(loaded.rules(0.7, measures="jaccard"), rules)
        assert loaded.report.to_dict() == d.report.to_dict()


def test_format_version_1_still_opens(spark):
    """Closed sets of D in store 1 and of `c cd` in the null store, with rules at 0.7 and names."""
    with fim.load(spark, FIXTURES / "version-1") as loaded:
        listed = {(row.store, "".join(row["items"])): row.freq for row in loaded.itemsets.collect()}
        assert listed == {(1, word): count for word, count in D_AT_2.items() if word != "bc"} | {(None, "c"): 2}
        assert loaded.saved_rules.count() == 3
        assert rule_figures(loaded.rules(0.6))[("a", "b"), ("c",)] == (2, 2 / 3, 4 / 3)
        assert dict(loaded.names.collect()) == {"a": "apple"}
        assert (loaded.report.baskets, loaded.report.kind) == (10, "closed")


def test_omitted_subsets_are_saved_as_far_as_they_were_counted(spark, tmp_path):
    with fim.mine(frame(spark, D), min_count=2, kind="maximal") as result:
        result.save(tmp_path / "one")
        wide = rule_figures(result.rules(0, max_consequent=None))
        result.save(tmp_path / "any")
    with fim.load(spark, tmp_path / "one") as loaded:
        assert rule_figures(loaded.rules(0))[("a", "b"), ("c",)][1] == 2 / 3
        with pytest.raises(fim.InputError, match="consequents of up to 1"):
            loaded.rules(0, max_consequent=2)
    with fim.load(spark, tmp_path / "any") as loaded:
        assert rule_figures(loaded.rules(0, max_consequent=None)) == wide


def test_an_empty_result_saves_and_loads(spark, tmp_path):
    with pytest.warns(fim.FimWarning), fim.mine(frame(spark, ""), 0.5, min_length=2) as result:
        result.save(tmp_path / "out")
    assert fim.load(spark, tmp_path / "out").itemsets.collect() == []


def test_csv_keeps_formulas_as_text_and_still_loads(spark, tmp_path):
    table = spark.createDataFrame([("=cmd()", ["=1+1", 'a "b", c'])], "`+store` string, items array<string>")
    with fim.mine(table, min_count=1, min_length=2, group_by="+store") as result:
        result.save(tmp_path / "out", format="csv", names=spark.createDataFrame([("=1+1", "@two")]))
        same_table(fim.load(spark, tmp_path / "out").itemsets, result.itemsets)
    (file,) = (tmp_path / "out" / "itemsets").glob("*.csv")
    header, row = csv.reader(file.read_text().splitlines())
    assert header == ["'+store", "items", "freq", "support", "items_names"]
    assert (row[0], json.loads(row[1]), json.loads(row[4])[0]) == ("'=cmd()", ["=1+1", 'a "b", c'], "@two")
    assert "'@two" in next((tmp_path / "out" / "names").glob("*.csv")).read_text()


def test_json_lines(d, tmp_path):
    d.save(tmp_path / "out", format="jsonl")
    rows = [
        json.loads(line)
        for file in (tmp_path / "out" / "itemsets").glob("*.json")
        for line in file.read_text().splitlines()
    ]
    assert {"".join(row["items"]): row["freq"] for row in rows} == D_AT_2


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("start_from_result", "file", "overwrite", "message"),
    [
        (True, None, False, "already holds a result"),
        (True, "notes.txt", True, "also holds 'notes.txt'"),
        (False, "thesis.tex", True, "not a spark_fim result"),
        (False, "report.json", True, "not a spark_fim result"),
    ],
)
def test_only_our_own_result_is_replaced_and_only_on_request(
    d, saved, tmp_path, start_from_result, file, overwrite, message
):
    target = tmp_path / "out"
    shutil.copytree(saved, target) if start_from_result else target.mkdir()
    if file:
        (target / file).write_text("{}")
    before = snapshot(tmp_path)
    with pytest.raises(fim.InputError, match=message):
        d.save(target, overwrite=overwrite)
    assert snapshot(tmp_path) == before


def test_a_folder_that_holds_the_input_is_not_replaced_even_if_cached_or_linked(spark, saved, tmp_path):
    shutil.copytree(saved, tmp_path / "out")
    (tmp_path / "link").symlink_to(tmp_path / "out")
    baskets = spark.read.parquet(str(tmp_path / "link" / "itemsets")).cache()
    with fim.mine(baskets, min_count=1) as result, pytest.raises(fim.InputError, match="holds the input"):
        result.save(tmp_path / "out", overwrite=True)
    baskets.unpersist()


def test_a_failed_write_leaves_the_earlier_result(spark, d, saved, tmp_path):
    shutil.copytree(saved, tmp_path / "out")
    before = snapshot(tmp_path)
    with pytest.raises(Exception, match="disk full"):
        d.save(
            tmp_path / "out", spark.range(1).selectExpr("CAST(raise_error('disk full') AS INT) AS x"), overwrite=True
        )
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "does not exist"),
        (lambda folder: (folder / "report.json").unlink(), "is not a spark_fim result"),
        (lambda folder: next(folder.glob("itemsets/*.parquet")).unlink(), "damaged"),
        (
            lambda folder: (f := folder / "report.json").write_text(
                f.read_text().replace('version": 1', 'version": 2')
            ),
            "Upgrade",
        ),
    ],
)
def test_load_says_what_is_wrong(spark, saved, tmp_path, damage, message):
    damage(shutil.copytree(saved, tmp_path / "out"))
    with pytest.raises(fim.InputError, match=message):
        fim.load(spark, tmp_path / "out")


class Killed(BaseException):
    pass


class Mortal:
    """A filesystem that dies at its nth change and stays dead. As an object store, it moves file by file."""

    def __init__(self, files, lives, object_store):
        self._files, self._lives, self._object_store = files, lives, object_store

    def __getattr__(self, name):
        if name in ("write", "make_folder"):
            self._spend()
        return getattr(self._files, name)

    def _spend(self):
        self._lives -= 1
        if self._lives < 0:
            raise Killed

    def rename(self, source, target):
        if not self._object_store:
            self._spend()
            return self._files.rename(source, target)
        for name in sorted(self._files.file_sizes(source), key=lambda name: name != "report.json"):
            if not name.rpartition("/")[2].startswith((".", "_")):
                self.make_folder(f"{target}/{name}".rpartition("/")[0])
                self._files.rename(f"{source}/{name}", f"{target}/{name}")
        return self.delete(source)

    def delete(self, path):
        for name in self._files.names(path) if self._files.exists(path) else ():
            self._spend()
            self._files.delete(f"{path}/{name}")
        self._spend()
        self._files.delete(path)


@pytest.mark.parametrize("object_store", [False, True])
def test_a_commit_stopped_at_each_file_operation_leaves_a_whole_result(
    spark, saved, tmp_path, monkeypatch, object_store
):
    with fim.mine(frame(spark, "xy"), min_count=1) as result:
        result.save(tmp_path / "new")

    def overwrite(target):
        """The commit alone, with a copy in place of Spark's writing."""
        target = commit.Target.at(spark, str(target), RESULT)
        target.check(overwrite=True)
        manifest = json.loads((tmp_path / "new" / "report.json").read_text())
        with target.replacing(manifest) as folder:
            shutil.copytree(
                tmp_path / "new", folder.removeprefix("file:"), dirs_exist_ok=True, ignore=lambda *_: ["report.json"]
            )

    outcomes = []
    for lives in itertools.count():
        target = shutil.copytree(saved, tmp_path / str(lives) / "out")
        with monkeypatch.context() as patch:
            patch.setattr(
                commit, "filesystem_for", lambda *a, n=lives: Mortal(filesystem.filesystem_for(*a), n, object_store)
            )
            try:
                overwrite(target)
                break
            except Killed:
                pass
        outcomes.append(words(fim.load(spark, target)))
        overwrite(target)
        assert [entry.name for entry in target.parent.iterdir()] == ["out"]
        assert fim.load(spark, target).report.itemsets == 3
    new = {"x": 1, "y": 1, "xy": 1}
    assert all(outcome in (D_AT_2, new) for outcome in outcomes)
    assert (outcomes[0], outcomes[-1]) == (D_AT_2, new)
