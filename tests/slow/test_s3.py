"""Object storage, through PyArrow in this process and through Hadoop's S3A on Spark. Run with `make test-s3`."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spark_fim
from spark_fim.cli import main
from spark_fim.io import export
from tests.support import D_AT_2, D, rows, tiny, words

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("s3")]

ODD = "a b/é+ü/12%3A00"
LINES = [(order, item) for order, word in enumerate(D.split()) for item in word]
COLUMNS = {"basket_col": "order", "item_col": "item"}


def as_file(format, lines):
    if format == "csv":
        return "".join(f"{order},{item}\n" for order, item in [("order", "item"), *lines]).encode()
    table = pa.table(dict(zip(["order", "item"], zip(*lines, strict=True), strict=True)))
    pq.write_table(table, sink := pa.BufferOutputStream())
    return sink.getvalue().to_pybytes()


@pytest.fixture(params=["odd name", "bucket root", "one prefix"])
def place(request, s3):
    """A folder, with the markers that consoles and EMR leave."""
    if request.param == "bucket root":
        yield s3.new_bucket()
        return
    path = "locked/team/out" if request.param == "one prefix" else f"{s3.new_bucket()}/{ODD}"
    s3.put(f"{path}/")
    yield path
    s3.empty(path)


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_reading(fim, s3, place, format):
    for day, lines in (("a b", LINES[:8]), ("08%3A00", LINES[8:])):
        s3.put(f"{place}/day={day}/")
        s3.put(f"{place}/day={day}_$folder$")
        s3.put(f"{place}/day={day}/é 1%3A.{format}", as_file(format, lines))
    s3.put(f"{place}/_SUCCESS")
    baskets = rows(fim.read_baskets(f"s3a://{place}", basket_col=["day", "order"], item_col="item"))
    expected = [("a b" if order < 3 else "08:00", word) for order, word in enumerate(D.split())]
    assert sorted((row.day, "".join(sorted(row.items))) for row in baskets) == sorted(expected)
    for one in (f"day=a b/é 1%3A.{format}", f"day=a*/*.{format}"):
        assert len(rows(fim.read_baskets(f"s3a://{place}/{one}", **COLUMNS))) == 3


def test_saving_overwriting_and_loading(fim, s3, place):
    path = f"s3a://{place}"
    with pytest.raises(spark_fim.InputError, match=r"is not a spark_fim result|does not exist"):
        fim.load(path)
    fim.mine(fim.frame("xy xy"), min_count=2).save(path, format="csv")
    s3.put(f"{place}/itemsets_$folder$")
    result = fim.mine(fim.frame(D), min_count=2)
    with pytest.raises(spark_fim.InputError, match="already holds a result"):
        result.save(path)
    result.save(f"{path}/", result.rules(0.7), overwrite=True)
    assert [key for key in s3.keys(place) if "000000001-" in key or "outgoing" in key or key.endswith(".csv")] == []
    loaded = fim.load(path)
    assert len(rows(loaded.saved_rules)) == 3
    assert words(loaded) == D_AT_2


def test_a_damaged_file_is_found_by_the_tasks_checksums(fim, s3, monkeypatch):
    monkeypatch.setattr(export, "_DRIVER_BYTES", 0)
    place = f"{s3.new_bucket()}/{ODD}"
    fim.mine(fim.frame(D), min_count=2).save(f"s3a://{place}")
    assert words(fim.load(f"s3a://{place}")) == D_AT_2
    name = next(key for key in s3.keys(place) if key.startswith("itemsets/part"))
    s3.put(f"{place}/{name}", bytes(len(s3.get(f"{place}/{name}"))))
    with pytest.raises(spark_fim.InputError, match="is damaged"):
        fim.load(f"s3a://{place}")


def test_other_files_are_never_replaced(fim, s3):
    s3.put(f"{(bucket := s3.new_bucket())}/sales/a.csv", as_file("csv", LINES))
    result = fim.mine(fim.read_baskets(f"s3a://{bucket}/sales", **COLUMNS), min_count=2)
    for path in (f"s3a://{bucket}/sales", f"s3a://{bucket}"):
        with pytest.raises(spark_fim.InputError, match="never replaced"):
            result.save(path, overwrite=True)
    assert s3.keys(bucket) == ["sales/a.csv"]


@pytest.mark.parametrize("path", ["s3a://locked/other/out", "s3a://no-such-bucket/out"])
def test_a_place_that_cannot_be_used_is_named(fim, path):
    for call in (fim.mine(fim.frame(D), min_count=2).save, fim.load, fim.read_baskets):
        with pytest.raises(spark_fim.InputError, match=path):
            call(path)


def test_a_checkpoint_folder_is_emptied(spark, s3, place):
    s3.put(f"{(bucket := s3.new_bucket())}/a.parquet", as_file("parquet", LINES))
    settings = tiny(checkpoint_dir=f"s3a://{place}", driver_counts=10**6)
    result = spark_fim.mine(spark.read.parquet(f"s3a://{bucket}/"), min_count=2, **COLUMNS, settings=settings)
    assert not result.report.reading["direct_parquet"]
    assert any("until-unpersist" in key for key in s3.keys(place))
    assert words(result) == D_AT_2
    assert [key for key in s3.keys(place) if key] == []


def test_a_model_is_overwritten_in_place(spark, s3, place):
    from spark_fim.ml import FPGrowth, FPGrowthModel

    baskets = spark.createDataFrame([(list(word),) for word in D.split()], "items array<string>")
    FPGrowth(minSupport=0.25).fit(baskets).save(path := f"s3a://{place}")
    FPGrowthModel.load(path).setMinConfidence(0.7).write().overwrite().save(path)
    assert FPGrowthModel.load(path).associationRules.count() == 3


def test_the_command_line(fim, s3, capsys):
    s3.put(f"{(bucket := s3.new_bucket())}/{ODD}.csv", as_file("csv", LINES))
    flags = ["--basket-col", "order", "--item-col", "item", "--min-count", "2", "--engine", fim.name]
    assert main(["mine", f"s3a://{bucket}/{ODD}.csv", *flags, "--output", f"s3a://{bucket}/out"]) == 0
    assert words(fim.load(f"s3a://{bucket}/out")) == D_AT_2
