import pytest

import spark_fim as fim
from tests.support import totals

pytestmark = pytest.mark.slow


def test_toivonens_default_sample_seldom_needs_repair(spark, tmp_path):
    fim.generate(spark, 5_000_000).write.parquet(str(tmp_path / "tall"))
    baskets, reports, answers = spark.read.parquet(str(tmp_path / "tall")), [], []
    for seed in range(20):
        result = fim.mine(baskets, 0.001, algorithm=fim.Toivonen(seed=seed))
        reports.append(result.report)
        answers.append(totals(result))
    assert answers == [totals(fim.mine(baskets, 0.001, algorithm="eclat"))] * 20
    assert max(report.sample_size for report in reports) <= 500_000
    assert sum(report.repair_passes == 0 for report in reports) >= 19


def test_closed_sets_past_the_default_limit_are_refused(spark):
    with pytest.raises(fim.LimitError, match="max_itemsets=100,000,000"):
        fim.mine(spark.range(40).selectExpr("array_remove(sequence(0L, 39L), id) AS items"), min_count=2, kind="closed")


@pytest.mark.parametrize("algorithm", ["son", "pcy", "toivonen"])
def test_counting_algorithms_refuse_an_explosion(spark, algorithm):
    with pytest.raises(fim.LimitError, match="longest has 40 items"):
        fim.mine(spark.range(2).selectExpr("sequence(1, 40) AS items"), min_count=2, algorithm=algorithm)
