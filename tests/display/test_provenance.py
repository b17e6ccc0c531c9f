"""A result says what made it, and gives away no credential."""

import datetime
import decimal
import json
import re
import zipfile

import numpy as np
import pytest

import spark_fim
import spark_fim.local
from spark_fim.cli import main
from spark_fim.provenance import describe_files, plain, without_credentials
from spark_fim.runners.threads import ThreadRunner
from tests.display.pages import facts
from tests.support import ROOT, D

BAKERY = ROOT / "examples" / "bakery.csv"


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        ("data/day-?.csv", "data/day-?.csv"),
        (r"C:/me@home/a#1.csv", r"C:/me@home/a#1.csv"),
        ("hdfs://nn:8020/sales/day=1", "hdfs://nn:8020/sales/day=1"),
        ("s3://shop/ann@home/x.csv", "s3://shop/ann@home/x.csv"),
        ("abfss://sales@shop.example/x", "abfss://sales@shop.example/x"),
        ("abfss://sales:SECRET@shop.example/x", "abfss://shop.example/x"),
        ("s3a://SECRET:SEC/RET+x@shop/x.csv", "s3a://shop/x.csv"),
        ("https://SECRET@shop.example/x.csv", "https://shop.example/x.csv"),
        ("ftp://ann:SE@CR ET@shop.example:21/x", "ftp://shop.example:21/x"),
        ("ftp://ann:SEC?RET@shop.example/x", "ftp://…"),
        ("https://shop.example:443/x?to=a@b&sig=SECRET", "https://…"),
        ("https://shop.example/x.csv?X-Amz-Signature=SECRET", "https://shop.example/x.csv?…"),
        ("wasbs://sales@shop.example/x?sig=SECRET", "wasbs://sales@shop.example/x?…"),
        ("https://shop.example/x#SECRET", "https://shop.example/x#…"),
        ("jdbc:sqlserver://shop.example;password=SECRET", "jdbc:sqlserver://shop.example;…"),
        ("s3a:/SECRET:SECRET@shop/x", "s3a:/shop/x"),
    ],
)
def test_a_uri_loses_its_credentials(path, shown):
    assert without_credentials(path) == plain(path) == shown


def test_any_option_becomes_json_without_credentials():
    options = {
        "where": "page = 'https://a:SECRET@shop.example/x?key=SECRET' AND n > 1",
        "exclude": (datetime.date(2024, 3, 1), decimal.Decimal("2.5"), np.int8(3), float("inf"), "ftp://SECRET@x/"),
        "many": range(5000),
    }
    assert plain(options) == {
        "where": "page = 'https://shop.example/x?…' AND n > 1",
        "exclude": ["2024-03-01", "2.5", 3, "inf", "ftp://x/"],
        "many": "5,000 values",
    }
    assert describe_files(["s3a://k:SECRET@b/d/1", "s3a://k:SECRET@b/d/12"]) == "a table from 2 files in s3a://b/d/"


def test_mining_records_its_source_options_version_and_time(fim):
    options = {"basket_col": "order", "item_col": "product"}
    with fim.mine(BAKERY, 0.1, exclude="tea", algorithm=spark_fim.SON(chunks=2), **options) as result:
        made = dict(result.report.to_dict()["provenance"])
    age = datetime.datetime.now(datetime.timezone.utc) - datetime.datetime.fromisoformat(made.pop("time"))
    assert 0 <= age.total_seconds() < 600
    assert made == {
        "source": str(BAKERY),
        "reading": options,
        "mining": {"min_support": 0.1, "exclude": ["tea"], "algorithm": "son", "chunks": 2},
        "version": spark_fim.__version__,
    }


def test_the_command_line_records_the_same(fim, tmp_path):
    (tmp_path / "d.txt").write_text("\n".join(" ".join(word) for word in D.split()))
    line = f"mine {tmp_path}/d.txt --no-header --min-count 2 --output {tmp_path}/out --engine {fim.name}"
    assert main(line.split()) == 0
    saved = json.loads((tmp_path / "out" / "report.json").read_text())
    assert (saved["provenance"]["source"], saved["provenance"]["reading"]) == (f"{tmp_path}/d.txt", {"header": False})
    assert "provenance" not in saved["reading"]
    assert fim.load(tmp_path / "out").report.provenance == saved["provenance"]


@pytest.mark.parametrize("version", [1, 2])
def test_a_result_saved_without_provenance_opens(version):
    assert spark_fim.local.load(ROOT / "tests" / "result" / "fixtures" / f"version-{version}").report.provenance == {}


def saved_provenance(folder):
    return json.loads((folder / "report.json").read_text())["provenance"]


def test_thresholds_follow_the_table_that_is_saved(fim, tmp_path):
    with fim.mine(fim.frame(D), min_count=2) as result:
        strong, weak = result.rules(0.7, min_lift=1.1), result.rules(0.1)
        result.save(tmp_path / "strong", strong)
        result.save(tmp_path / "filtered", weak[weak["lift"] > 1])
        result.save(tmp_path / "none")
    assert saved_provenance(tmp_path / "strong")["rules"] == {"min_confidence": 0.7, "min_lift": 1.1}
    assert saved_provenance(tmp_path / "filtered")["rules"] == {"min_confidence": 0.1, "changed_by_caller": True}
    assert "rules" not in saved_provenance(tmp_path / "none")

    with fim.load(tmp_path / "strong") as loaded:
        loaded.save(tmp_path / "new", loaded.rules(0.2))
        fim.write_report(loaded, tmp_path / "saved.html", loaded.saved_rules)
    assert saved_provenance(tmp_path / "new") == saved_provenance(tmp_path / "none") | {
        "rules": {"min_confidence": 0.2}
    }
    assert facts(tmp_path / "saved.html", "Rules") == {"min_confidence": "0.7", "min_lift": "1.1"}


def test_a_version_1_result_gives_a_report_and_new_rules(tmp_path):
    fim = spark_fim.local
    old = fim.load(ROOT / "tests" / "result" / "fixtures" / "version-1")
    fim.write_report(old, tmp_path / "old.html")
    assert "Not recorded" in facts(tmp_path / "old.html", "Rules")["note"]
    old.save(tmp_path / "new", old.rules(0.6))
    fim.write_report(fim.load(tmp_path / "new"), tmp_path / "new.html")
    assert facts(tmp_path / "new.html", "Rules") == {"min_confidence": "0.6"}
    assert facts(tmp_path / "new.html", "Data")["source"] == "not recorded"


def test_no_output_holds_a_credential_of_the_source(tmp_path, monkeypatch):
    """The URI is served from a local file, so nothing is contacted."""
    pytest.importorskip("xlsxwriter")
    uri, open_files = "s3a://SECRET:SECRET/x@shop/bakery.csv?X-Amz-Signature=SECRET", ThreadRunner.open_files
    monkeypatch.setattr(ThreadRunner, "open_files", lambda runner, _: open_files(runner, str(BAKERY)))
    result = spark_fim.local.mine(uri, 0.1, basket_col="order", item_col="product")
    result.save(tmp_path / "out", rules := result.rules(0.5))
    for name in ("a.html", "a.xlsx"):
        spark_fim.write_report(result, tmp_path / name, rules)
    with zipfile.ZipFile(tmp_path / "a.xlsx") as book:
        texts = [
            b"".join(map(book.read, book.namelist())),
            *((tmp_path / n).read_bytes() for n in ("a.html", "out/report.json")),
        ]
    assert [(b"s3a://shop/bakery.csv?" in text, b"SECRET" in text) for text in texts] == [(True, False)] * 3


def test_a_spark_frame_names_its_files_and_no_setting(spark, tmp_path):
    spark.conf.set("spark.hadoop.fs.s3a.secret.key", "SECRET")
    try:
        spark.range(4, numPartitions=2).selectExpr("array(id % 2) AS items").write.parquet(str(tmp_path / "in"))
        with spark_fim.mine(spark.read.parquet(str(tmp_path / "in")), min_count=1) as result:
            result.save(tmp_path / "out")
    finally:
        spark.conf.unset("spark.hadoop.fs.s3a.secret.key")
    assert re.fullmatch(f"a table from 2 files in file:/*{tmp_path}/in/", saved_provenance(tmp_path / "out")["source"])
    assert "SECRET" not in (tmp_path / "out" / "report.json").read_text()
