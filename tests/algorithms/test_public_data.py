"""The right answers for the public data.

The quick suite runs `auto` on each file, and the slow suite the rest, on both runners.
"""

import pytest

from tests.support import EXACT, SHARED_DATA, answers, expected_totals, read_shared, size, totals

WHOLE_FAMILIES = answers(where=lambda line: "itemsets" in line)
_first_counts = {}
HIGHEST_COUNTS = answers(
    where=lambda line: _first_counts.setdefault(line["file"], line["min_count"]) == line["min_count"]
)


def check(fim, line, algorithm):
    result = fim.mine(read_shared(fim, line), min_count=line["min_count"], algorithm=algorithm)
    assert totals(result) == expected_totals(line)


@pytest.mark.parametrize("line", HIGHEST_COUNTS)
def test_each_file_is_read_and_mined_right(fim, line):
    check(fim, line, "auto")


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["auto", "eclat", "son", "pcy", "toivonen"])
@pytest.mark.parametrize("line", WHOLE_FAMILIES)
def test_every_count(fim, line, algorithm):
    check(fim, line, algorithm)


@pytest.mark.slow
@pytest.mark.parametrize(
    "algorithm", [name for name in EXACT if name not in ("auto", "eclat", "son", "pcy", "toivonen")]
)
@pytest.mark.parametrize("line", HIGHEST_COUNTS)
def test_the_other_algorithms(fim, line, algorithm):
    check(fim, line, algorithm)


@pytest.mark.slow
@pytest.mark.parametrize("line", answers())
def test_closed_and_maximal(fim, line):
    for kind in ("closed", "maximal"):
        assert (
            totals(fim.mine(read_shared(fim, line), min_count=line["min_count"], kind=kind))["itemsets"] == line[kind]
        )


@pytest.mark.slow
@pytest.mark.parametrize("line", answers(where=lambda line: "rules_at_confidence" in line))
@pytest.mark.filterwarnings("ignore::spark_fim.FimWarning")
def test_rules(fim, line):
    with fim.mine(read_shared(fim, line), min_count=line["min_count"]) as result:
        counts = {confidence: size(result.rules(float(confidence))) for confidence in line["rules_at_confidence"]}
    assert counts == line["rules_at_confidence"]


@pytest.mark.slow
@pytest.mark.parametrize("line", WHOLE_FAMILIES)
def test_the_profile_expects_the_right_number(fim, line):
    (estimate,) = fim.profile(read_shared(fim, line), supports=[line["min_count"] / line["baskets"]]).estimates
    assert (estimate.min_count, estimate.itemsets) == (line["min_count"], line["itemsets"])


@pytest.mark.shared_data
def test_groceries_has_the_rules_published_for_arules(fim):
    groceries = fim.read_baskets(SHARED_DATA / "real" / "groceries.csv")
    for support, confidence, expected in ((0.001, 0.8, 410), (0.005, 0.5, 120)):
        with fim.mine(groceries, support) as result:
            assert size(result.rules(confidence)) == expected
