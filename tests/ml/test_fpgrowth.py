import shutil
from pathlib import Path

import pytest
from chispa import assert_df_equality
from hypothesis import given, settings
from hypothesis import strategies as st
from pyspark.ml import Pipeline, PipelineModel, fpm
from pyspark.ml.linalg import Vectors
from pyspark.sql import functions as F  # noqa: N812

import spark_fim as fim
from spark_fim.ml import FPGrowth, FPGrowthModel
from tests.doors import SparkDoor
from tests.support import D, random_baskets, seeds

FIXTURES = Path(__file__).parents[1] / "result" / "fixtures"


def frame(spark, *arguments):
    return SparkDoor(spark).frame(*arguments)


def comparable(table):
    """MLlib orders the items of an itemset by frequency, and rounds lift twice."""
    kinds = dict(table.dtypes)
    return table.select(*((F.array_sort(n) if "array" in kinds[n] else F.round(n, 9)).alias(n) for n in table.columns))


@pytest.mark.filterwarnings("ignore::spark_fim.FimWarning")
@settings(max_examples=5)
@given(
    seed=seeds,
    count=st.integers(3, 15),
    confidence=st.sampled_from([0.0, 0.5, 0.8]),
    item_type=st.sampled_from(["int", "string"]),
)
def test_both_estimators_give_the_same_tables(classic, seed, count, confidence, item_type):
    baskets = [*random_baskets(seed, rows=49, longest=5), [], None]
    table = frame(classic, baskets, 2, "int").selectExpr(f"CAST(items AS array<{item_type}>) AS bought")
    params = {
        "minSupport": (count - 0.5) / 50,
        "minConfidence": confidence,
        "itemsCol": "bought",
        "predictionCol": "next",
    }
    ours, theirs = FPGrowth(**params).fit(table), fpm.FPGrowth(**params).fit(table)
    for view in (
        lambda model: model.freqItemsets,
        lambda model: model.associationRules,
        lambda model: model.transform(table),
    ):
        assert view(ours).dtypes == view(theirs).dtypes
        assert_df_equality(
            comparable(view(ours)), comparable(view(theirs)), ignore_row_order=True, ignore_nullable=True
        )
    ours.result.unpersist()


def test_every_mllib_parameter_and_method_is_there(classic):
    theirs, ours = fpm.FPGrowth(), FPGrowth()
    defaults = {param.name: value for param, value in theirs.extractParamMap().items()}
    assert {name: ours.getOrDefault(name) for name in defaults} == defaults
    for mine, other in ((FPGrowth, fpm.FPGrowth), (FPGrowthModel, fpm.FPGrowthModel)):
        assert {name for name in dir(other) if not name.startswith("_")} <= set(dir(mine))


@pytest.fixture(scope="module")
def model(spark):
    fitted = FPGrowth(minSupport=0.25).fit(frame(spark, D))
    yield fitted
    fitted.result.unpersist()


def test_confidence_can_change_after_fitting_and_in_a_copy(model):
    copy = model.copy({model.minConfidence: 0.7})
    assert (copy.associationRules.count(), model.associationRules.count()) == (3, 1)
    assert copy.setMinConfidence(0.8).associationRules.count() == 1


def test_extra_parameters(spark):
    fitted = FPGrowth(minSupport=0.25, algorithm="son", numPartitions=1).setMaxLength(2).fit(frame(spark, D))
    with fitted.result:
        assert (fitted.freqItemsets.count(), fitted.result.report.algorithm, fitted.getMaxLength()) == (7, "son", 2)
    with pytest.raises(fim.InputError, match="minSupport"):
        FPGrowth(minSupport=2).fit(frame(spark, D))


@pytest.mark.smoke
@pytest.mark.core
def test_transform_keeps_vector_columns(spark, model):
    table = spark.createDataFrame([(["b", "c", "c"], Vectors.sparse(3, {1: 2.0}))], ["items", "features"])
    assert tuple(model.transform(table).first()) == (["b", "c", "c"], Vectors.sparse(3, {1: 2.0}), ["a"])


@pytest.mark.core
def test_save_overwrite_and_load(spark, model, tmp_path):
    path = str(tmp_path / "model")
    FPGrowth(minSupport=0.1, maxLength=3).save(path)
    assert FPGrowth.load(path).getMaxLength() == 3
    with pytest.raises(fim.InputError, match=r"write\(\).overwrite\(\)"):
        model.save(path)
    model.write().overwrite().save(path)
    loaded = FPGrowthModel.load(path)
    assert (loaded.uid, loaded.getMinSupport()) == (model.uid, 0.25)
    assert_df_equality(loaded.freqItemsets, model.freqItemsets, ignore_row_order=True, ignore_nullable=True)
    assert loaded.setMinConfidence(0.7).associationRules.count() == 3
    loaded.result.unpersist()


@pytest.mark.core
def test_a_pipeline_fits_saves_and_loads(spark, tmp_path):
    fitted = Pipeline(stages=[FPGrowth(minSupport=0.25, minConfidence=0.7)]).fit(frame(spark, D))
    fitted.write().overwrite().save(str(tmp_path / "pipeline"))
    PipelineModel.load(str(tmp_path / "pipeline")).write().overwrite().save(str(tmp_path / "pipeline"))  # In place.
    loaded = PipelineModel.load(str(tmp_path / "pipeline"))
    assert loaded.transform(frame(spark, "c")).first().prediction == ["a"]
    for each in (fitted, loaded):
        each.stages[0].result.unpersist()


@pytest.mark.parametrize("version", ["model-version-1", "model-version-2"])
def test_every_format_version_opens_and_can_be_overwritten_in_place(spark, tmp_path, version):
    path = str(shutil.copytree(FIXTURES / version, tmp_path / "model"))
    for _ in range(2):
        loaded = FPGrowthModel.load(path)
        assert (loaded.getMinSupport(), loaded.freqItemsets.count(), loaded.associationRules.count()) == (0.25, 8, 3)
        loaded.write().overwrite().save(path)
    assert fim.load(spark, f"{path}/result").itemsets.count() == 8


@pytest.mark.core
def test_any_column_name_serves(spark):
    table = frame(spark, D).selectExpr("items", "0", "1").toDF("bought.items", "Invoice No.", "Invoice No.")
    model = FPGrowth(minSupport=0.25, minConfidence=0.7, itemsCol="bought.items", predictionCol="${next}").fit(table)
    predicted = model.transform(table)
    assert (predicted.columns, [row[3] for row in predicted.collect()].count(["a"])) == ([*table.columns, "${next}"], 2)
