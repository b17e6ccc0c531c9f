"""A Connect session that forbids what Databricks documents as forbidden on serverless. A folder plays the volume."""

import inspect
import re

import pytest
from pyspark.errors import AnalysisException, IllegalArgumentException

import spark_fim as fim
from spark_fim.ml import FPGrowth, FPGrowthModel
from spark_fim.runners import filesystem
from tests.doors import SparkDoor
from tests.support import D_AT_2, D, words

pytestmark = pytest.mark.core

SETTINGS = {"spark.sql.session.timeZone", "spark.sql.ansi.enabled", "spark.sql.shuffle.partitions"}
FRAME_CALLS = "cache persist unpersist checkpoint localCheckpoint createGlobalTempView createOrReplaceGlobalTempView"


@pytest.fixture
def volume(spark, tmp_path, monkeypatch):
    if "_sc" in vars(spark):
        pytest.skip("needs Spark Connect")
    (folder := tmp_path.resolve() / "Volumes" / "main" / "shop" / "files").mkdir(parents=True)
    pattern = filesystem._VOLUME.pattern.replace("/Volumes/", f"{re.escape(str(folder.parents[2]))}/")
    monkeypatch.setattr(filesystem, "_VOLUME", re.compile(pattern))

    def forbid(kind, name):
        def refuse(*_, **__):
            raise AnalysisException(f"[NOT_SUPPORTED_WITH_SERVERLESS] {name.upper()} TABLE is not supported.")

        monkeypatch.setattr(kind, name, refuse)

    def guard(kind, name, check, argument):
        def guarded(self, *arguments, **options):
            given = arguments[0] if arguments else options[argument]
            for each in given if isinstance(given, list) else [given]:
                check(each)
            return call(self, *arguments, **options)

        call = getattr(kind, name)
        monkeypatch.setattr(kind, name, guarded)

    def check_path(path):
        if not re.match(r"/|\w+:/", path):
            raise IllegalArgumentException(f"Path must be absolute: {path}")
        if path.startswith("file:"):
            raise PermissionError(f"Cannot access non /Workspace local filesystem path: {path}")

    def check_setting(name):
        is_ours = inspect.currentframe().f_back.f_back.f_globals["__name__"].startswith("spark_fim")
        if is_ours and name not in SETTINGS:  # What its own client reads is the vendor's affair.
            raise AnalysisException(f"[CONFIG_NOT_AVAILABLE] Configuration {name} is not available.")

    frame = spark.range(1)
    for name in FRAME_CALLS.split():
        forbid(type(frame), name)
    for kind, name in [(spark, "addArtifacts"), (spark, "addArtifact"), (spark.conf, "set")]:
        forbid(type(kind), name)
    guard(type(spark.read), "load", check_path, "path")
    guard(type(frame.write), "save", check_path, "path")
    guard(type(spark.conf), "get", check_setting, "key")
    return folder


def test_a_file_in_a_volume_is_mined_saved_and_loaded(spark, volume, monkeypatch):
    (volume / "d.csv").write_text("\n".join(",".join(word) for word in D.split()))
    baskets = fim.read_baskets(spark, volume / "d.csv", layout="basket", header=False)
    with pytest.raises(fim.InputError, match="SPARK_FIM_CHECKPOINT_DIR"):
        fim.mine(baskets, min_count=2)
    monkeypatch.setenv("SPARK_FIM_CHECKPOINT_DIR", str(volume / "work"))
    with fim.mine(baskets, min_count=2) as result:
        result.save(f"dbfs:{volume}/out", result.rules(0.7))
        with pytest.raises(fim.InputError, match="holds the input"):
            result.save(volume, overwrite=True)
    assert not list((volume / "work").iterdir())
    loaded = fim.load(spark, volume / "out")
    assert fim.recommend(loaded.saved_rules, [["b", "c"]]).first().recommendations[0].item == "a"
    assert words(loaded) == D_AT_2


def test_a_tables_name_is_no_path(spark, volume):
    SparkDoor(spark).frame(D).createOrReplaceTempView("serverless_sales")
    assert fim.read_baskets(spark, "serverless_sales").count() == 8
    with pytest.raises(fim.InputError, match="does not exist"):
        fim.read_baskets(spark, "default.none")


@pytest.mark.slow
def test_the_drop_in_takes_a_folder(spark, volume, monkeypatch):
    model = FPGrowth(minSupport=0.25, checkpointDir=str(volume / "work")).fit(baskets := SparkDoor(spark).frame(D))
    assert model.transform(baskets).count() == model.freqItemsets.count() == 8
    model.save(str(volume / "model"))
    monkeypatch.setenv("SPARK_FIM_CHECKPOINT_DIR", str(volume / "work"))
    assert FPGrowthModel.load(str(volume / "model")).associationRules.count() == 1
