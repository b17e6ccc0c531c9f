"""A result says what made it, and gives away no credential."""

import datetime
import decimal
import json

import numpy as np
import pytest

import spark_fim
from spark_fim.cli import main
from spark_fim.provenance import describe_files, plain, without_credentials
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
def test_a_result_saved_without_provenance_opens(fim, version):
    assert fim.load(ROOT / "tests" / "result" / "fixtures" / f"version-{version}").report.provenance == {}
