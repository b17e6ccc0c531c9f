import csv
import datetime
import decimal
import json
import os
import shutil
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spark_fim
from spark_fim.io import export
from tests.doors import LocalDoor, SparkDoor
from tests.support import D_AT_2, D, rows, rule_figures, size, words

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(scope="module")
def d(fim):
    with fim.mine(fim.frame(D, 2), min_count=2) as result:
        yield result


@pytest.fixture(scope="module")
def saved(d, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "d"
    d.save(folder, d.rules(0.7))
    return folder


def same_table(left, right):
    assert sorted(rows(left), key=str) == sorted(rows(right), key=str)


@pytest.mark.core
@pytest.mark.parametrize("name", ["sales [2024] 100%", "run-12:00"])
def test_a_result_loads_whole_from_an_awkward_path(fim, d, tmp_path, name):
    path, rules = tmp_path / "new" / name, d.rules(0.7, measures="jaccard")
    d.save(path, rules)
    assert sorted(entry.name for entry in path.iterdir()) == ["itemsets", "report.json", "rules", "state"]
    assert [entry.name for entry in path.parent.iterdir()] == [path.name]
    with fim.load(path) as loaded:
        same_table(loaded.itemsets, d.itemsets)
        same_table(loaded.saved_rules, rules)
        same_table(loaded.rules(0.7, measures="jaccard"), rules)
        assert loaded.report.to_dict() | {"provenance": None} == d.report.to_dict() | {"provenance": None}


def test_a_relative_path_with_a_colon_is_no_uri(fim, d, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    d.save("run-12:00")
    assert words(fim.load("run-12:00")) == D_AT_2
    assert (tmp_path / "run-12:00" / "report.json").exists()


@pytest.mark.parametrize("version", ["version-1", "version-2"])
def test_every_format_version_opens(fim, version):
    """Closed sets of D in store 1 and of `c cd` in the null store, with rules at 0.7 and names."""
    with fim.load(FIXTURES / version) as loaded:
        listed = {(row.store, "".join(row.items)): row.freq for row in rows(loaded.itemsets)}
        assert listed == {(1, word): count for word, count in D_AT_2.items() if word != "bc"} | {(None, "c"): 2}
        assert size(loaded.saved_rules) == 3
        assert rule_figures(loaded.rules(0.6))[("a", "b"), ("c",)] == (2, 2 / 3, 4 / 3)
        assert rows(loaded.names) == [{"item": "a", "name": "apple"}]
        assert (loaded.report.baskets, loaded.report.kind) == (10, "closed")


@pytest.mark.parametrize(
    "values",
    [
        pytest.param(pa.array(["é", "b"]), marks=pytest.mark.core),
        pa.array([1, 2], pa.int8()),
        pa.array([b"\0", b"\xff"]),
        pa.array([0.5, 1.5], pa.float32()),
        pa.array([datetime.date(1500, 1, 1), datetime.date(2024, 2, 29)]),
        pytest.param(pa.array([0, 10**15 + 1], pa.timestamp("us", "UTC")), marks=pytest.mark.core),
        pa.array([0, 10**15 + 1], pa.timestamp("us")),
        pa.array([decimal.Decimal("1.50"), decimal.Decimal("-2.25")]),
    ],
    ids=lambda values: str(values.type),
)
def test_a_result_saved_by_either_runner_loads_in_the_other(spark, tmp_path, values):
    table = pa.table({"key": values, "items": pa.ListArray.from_arrays([0, 2, 3], values.take([0, 1, 0]))})
    doors = LocalDoor(), SparkDoor(spark)
    results = [door.mine(table, min_count=1, kind="closed", group_by="key") for door in doors]
    for door, result in zip(doors, results, strict=True):
        result.save(tmp_path / door.name)
    for door, other, result in zip(doors, doors[::-1], results, strict=True):
        loaded = door.load(tmp_path / other.name)
        assert loaded.report.engine == other.name
        same_table(loaded.itemsets, result.itemsets)
        same_table(loaded.rules(0), result.rules(0))


@pytest.mark.core
@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_spark_writes_where_tasks_cannot(spark, tmp_path, monkeypatch, format):
    with SparkDoor(spark).mine(SparkDoor(spark).frame(D, 2), min_count=2) as result:
        result.save(tmp_path / "direct", format=format)
        monkeypatch.setattr(type(result.runner), "tasks_reach", lambda *_: False)
        monkeypatch.setattr(export, "_DRIVER_BYTES", 0)
        result.save(tmp_path / "jvm 100%", format=format)
    assert (
        words(spark_fim.load(spark, tmp_path / "jvm 100%")) == D_AT_2 == words(LocalDoor().load(tmp_path / "jvm 100%"))
    )
    if format == "csv":
        assert len({file.read_text() for file in tmp_path.glob("*/itemsets/*.csv")}) == 1


def test_omitted_subsets_are_saved_as_far_as_they_were_counted(fim, tmp_path):
    with fim.mine(fim.frame(D), min_count=2, kind="maximal") as result:
        result.save(tmp_path / "one")
        wide = rule_figures(result.rules(0, max_consequent=None))
        result.save(tmp_path / "any")
    with fim.load(tmp_path / "one") as loaded:
        assert rule_figures(loaded.rules(0))[("a", "b"), ("c",)][1] == 2 / 3
        with pytest.raises(spark_fim.InputError, match="consequents of up to 1"):
            loaded.rules(0, max_consequent=2)
    with fim.load(tmp_path / "any") as loaded:
        assert rule_figures(loaded.rules(0, max_consequent=None)) == wide


def test_an_empty_result_saves_and_loads(fim, tmp_path):
    with pytest.warns(spark_fim.FimWarning), fim.mine(fim.frame(""), 0.5, min_length=2) as result:
        result.save(tmp_path / "out")
    assert rows(fim.load(tmp_path / "out").itemsets) == []
    assert pq.read_table(tmp_path / "out" / "itemsets").column_names == ["items", "freq", "support"]


def test_csv_keeps_formulas_as_text_and_still_loads(fim, tmp_path):
    table = fim.table({"+store": ["=cmd()"], "items": [["=1+1", 'a "b", c']]})
    with fim.mine(table, min_count=1, min_length=2, group_by="+store") as result:
        result.save(tmp_path / "out", format="csv", names={"=1+1": "@two"})
        same_table(fim.load(tmp_path / "out").itemsets, result.itemsets)
    (file,) = (tmp_path / "out" / "itemsets").glob("*.csv")
    header, row = csv.reader(file.read_text(encoding="utf-8-sig").splitlines())
    assert header == ["'+store", "items", "freq", "support", "items_names"]
    assert (row[0], json.loads(row[1]), row[2:4]) == ("'=cmd()", ["=1+1", 'a "b", c'], ["1", "1.0"])
    assert json.loads(row[4])[0] == "@two"
    assert "'@two" in next((tmp_path / "out" / "names").glob("*.csv")).read_text()


def test_json_lines(d, tmp_path):
    d.save(tmp_path / "out", d.rules(1, measures="conviction"), format="jsonl")
    itemsets, (rule,) = (
        [json.loads(line) for file in tmp_path.glob(f"out/{name}/*.json") for line in file.read_text().splitlines()]
        for name in ("itemsets", "rules")
    )
    assert {"".join(row["items"]): row["freq"] for row in itemsets} == D_AT_2
    assert (rule["antecedent"], rule["conviction"]) == (["b", "c"], "Infinity")


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("start", "file", "overwrite", "message"),
    [
        ("result", None, False, "already holds a result"),
        ("result", "notes.txt", True, "also holds 'notes.txt'"),
        ("result", "rules/notes.txt", True, "also holds 'rules/notes.txt'"),
        ("version-1", "rules/_notes", True, "also holds 'rules/_notes'"),
        (None, "thesis.tex", True, "not a spark_fim result"),
        (None, "report.json", True, "not a spark_fim result"),
        (None, "rules", True, "not a spark_fim result"),
    ],
)
def test_only_our_own_files_are_replaced_and_only_on_request(fim, d, saved, tmp_path, start, file, overwrite, message):
    target = tmp_path / "out"
    shutil.copytree(saved if start == "result" else FIXTURES / start, target) if start else target.mkdir()
    if file:
        (target / file).write_text("{}")
    before = snapshot(tmp_path)
    with pytest.raises(spark_fim.InputError, match=message):
        d.save(target, overwrite=overwrite)
    assert snapshot(tmp_path) == before
    assert not start or size(fim.load(target).saved_rules) == 3


def test_the_folder_itself_stays(fim, d, tmp_path, monkeypatch):
    (target := tmp_path / "out").mkdir(0o700)
    (target / "lost+found").mkdir()
    monkeypatch.chdir(target)
    before = target.stat()
    for _ in range(2):
        d.save(".", overwrite=True)
    assert (target.stat().st_ino, target.stat().st_mode) == (before.st_ino, before.st_mode)
    assert (words(fim.load(".")), os.listdir(tmp_path)) == (D_AT_2, ["out"])


def test_a_mount_point_is_overwritten_in_place(fim, d, tmp_path):
    (volume := tmp_path / "volume").mkdir()
    if (
        not shutil.which("mount")
        or subprocess.run(["mount", "-t", "tmpfs", "tmpfs", volume], capture_output=True).returncode
    ):
        pytest.skip("needs the right to mount")
    try:
        for _ in range(2):
            d.save(volume, overwrite=True)
        assert words(fim.load(volume)) == D_AT_2
    finally:
        subprocess.run(["umount", "--lazy", volume], check=True)


@pytest.mark.core
def test_a_cached_table_of_the_earlier_result_is_not_served(spark, tmp_path):
    fim, cached = SparkDoor(spark), []
    for baskets in ("a a b", "a b b b"):
        fim.mine(fim.frame(baskets), min_count=1).save(tmp_path / "out", overwrite=True)
        cached.append(fim.load(tmp_path / "out").itemsets.cache())
        assert {row["items"][0]: row.freq for row in cached[-1].collect()} == {i: baskets.count(i) for i in "ab"}
    for table in cached:
        table.unpersist()


def test_a_folder_that_holds_the_input_is_not_replaced_even_if_linked_or_cached(fim, saved, tmp_path):
    shutil.copytree(saved, tmp_path / "out")
    (tmp_path / "link").symlink_to(tmp_path / "out")
    baskets = tmp_path / "link" / "itemsets"
    baskets = fim.spark.read.parquet(str(baskets)).cache() if fim.name == "spark" else baskets
    with fim.mine(baskets, min_count=1) as result, pytest.raises(spark_fim.InputError, match="holds the input"):
        result.save(tmp_path / "out", overwrite=True)


def test_a_failed_write_leaves_the_earlier_result(fim, d, saved, tmp_path):
    shutil.copytree(saved, tmp_path / "out")
    before = snapshot(tmp_path)
    for path in ("out", "new"):
        with pytest.raises(spark_fim.InputError, match="cannot be read"):
            d.save(tmp_path / path, pa.table({"x": pa.array([2**63], pa.uint64())}), overwrite=True)
    assert snapshot(tmp_path) == before


def flip_a_bit(pattern):
    def damage(folder):
        file = next(folder.glob(pattern))
        content = bytearray(file.read_bytes())
        content[len(content) // 2] ^= 1
        file.write_bytes(content)

    return damage


def edit_report(change):
    def damage(folder):
        report = json.loads((folder / "report.json").read_text())
        change(report)
        (folder / "report.json").write_text(json.dumps(report))

    return damage


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "does not exist"),
        (lambda folder: [shutil.rmtree(folder), folder.mkdir()], "is not a spark_fim result"),
        (lambda folder: next(folder.glob("itemsets/*.parquet")).unlink(), "damaged"),
        (flip_a_bit("state/**/groups.parquet"), "damaged"),
        (flip_a_bit("itemsets/*.parquet"), "damaged"),
        (flip_a_bit("rules/*.parquet"), "damaged"),
        (flip_a_bit("report.json"), "damaged"),
        (edit_report(lambda report: report.pop("saved")), "damaged"),
        (edit_report(lambda report: report.pop("baskets")), "damaged"),
        (edit_report(lambda report: report.update(format_version=99)), "Upgrade"),
    ],
)
def test_load_says_what_is_wrong(fim, saved, tmp_path, damage, message):
    damage(shutil.copytree(saved, tmp_path / "out"))
    with pytest.raises(spark_fim.InputError, match=message):
        fim.load(tmp_path / "out")


@pytest.mark.parametrize("key", ["saved", "exact", "files", "format_version"])
def test_a_key_missing_from_version_1_is_damage(fim, tmp_path, key):
    edit_report(lambda report: report.pop(key))(shutil.copytree(FIXTURES / "version-1", tmp_path / "out"))
    with pytest.raises(spark_fim.InputError, match="damaged"):
        fim.load(tmp_path / "out")
