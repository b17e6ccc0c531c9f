import pytest

import spark_fim
from tests.doors import LocalDoor
from tests.support import totals

pytestmark = pytest.mark.slow


def test_toivonens_default_sample_seldom_needs_repair():
    fim = LocalDoor()
    baskets, reports, answers = fim.generate(5_000_000), [], []
    for seed in range(20):
        result = fim.mine(baskets, 0.001, algorithm=fim.Toivonen(seed=seed))
        reports.append(result.report)
        answers.append(totals(result))
    assert answers == [totals(fim.mine(baskets, 0.001, algorithm="eclat"))] * 20
    assert max(report.sample_size for report in reports) <= 500_000
    assert sum(report.repair_passes == 0 for report in reports) >= 19


def test_closed_sets_past_the_default_limit_are_refused(fim):
    with pytest.raises(spark_fim.LimitError, match="max_itemsets=100,000,000"):
        fim.mine([[item for item in range(40) if item != row] for row in range(40)], min_count=2, kind="closed")


@pytest.mark.parametrize("algorithm", ["son", "pcy", "toivonen"])
def test_counting_algorithms_refuse_an_explosion(fim, algorithm):
    with pytest.raises(spark_fim.LimitError, match="longest has 40 items"):
        fim.mine([list(range(40))] * 2, min_count=2, algorithm=algorithm)
