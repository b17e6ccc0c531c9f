"""What is particular to each algorithm."""

import json
import math

import pytest

import spark_fim as fim
from spark_fim.algorithms.toivonen import lowered_threshold
from tests import oracle
from tests.support import D_AT_2, SHARED_DATA, D, found, frame, random_baskets, tiny, words

BASKETS = random_baskets(4, rows=400, longest=5)


@pytest.fixture(scope="module")
def table(spark):
    return frame(spark, BASKETS, 2, "int")


def test_son_lowers_more_chunks_than_the_threshold_bears(table):
    result = fim.mine(table, min_count=65, algorithm=fim.SON(chunks=50))
    assert found(result) == oracle.itemsets(BASKETS, 65)
    assert result.report.chunks == 2
    assert "Lowered chunks from 50 to 2" in result.report.notes[0]


def test_son_names_another_algorithm_when_its_chunks_cannot_fit(table):
    with pytest.raises(fim.LimitError, match="eclat"):
        fim.mine(table, min_count=20, algorithm="son", settings=fim.Settings(task_items=100))


@pytest.mark.shared_data
def test_dealing_keeps_sons_candidates_few_on_skewed_data(spark):
    chess = fim.read_baskets(spark, SHARED_DATA / "fimi" / "chess.dat")
    with fim.mine(chess, min_count=2557, algorithm=fim.SON(chunks=8)) as result:
        assert (result.report.chunks, result.report.itemsets) == (8, 8227)
        assert result.report.passes[-1].candidates <= 3 * 8227


@pytest.mark.parametrize("algorithm", ["son", "apriori", "toivonen", "dic"])
def test_a_named_algorithm_past_its_budget_stops_and_names_one_that_works(table, algorithm):
    with pytest.raises(fim.LimitError, match=r"max_candidates.*eclat.*longest has"):
        fim.mine(table, min_count=5, algorithm=algorithm, settings=fim.Settings(max_candidates=20))


def test_auto_changes_plan_when_one_passes_its_budget(table):
    result = fim.mine(table, min_count=40, settings=fim.Settings(small_items=1, task_items=100, max_splits=1))
    assert found(result) == oracle.itemsets(BASKETS, 40)
    assert (result.report.algorithm, result.report.reason) == (
        "pcy",
        "eclat passed its memory budget, so pcy took over.",
    )


@pytest.mark.parametrize(
    ("min_count", "algorithm", "reason"), [(1000, "toivonen", "high enough"), (100, "eclat", "too low")]
)
def test_auto_samples_only_where_the_count_is_high(spark, min_count, algorithm, reason):
    with fim.mine(fim.generate(spark, 500_000), min_count=min_count) as result:
        assert result.report.algorithm == algorithm
        assert reason in result.report.reason


@pytest.mark.core
def test_pcy_reports_what_its_filter_spared(table):
    result = fim.mine(table, min_count=60, algorithm=fim.PCY(buckets=1001), settings=tiny(block_items=500))
    expected = oracle.itemsets(BASKETS, 60)
    assert found(result) == expected
    report = json.loads(json.dumps(result.report.to_dict()))
    pairs = {
        s: n
        for s, n in oracle.itemsets(BASKETS, 1, min_length=2, max_length=2).items()
        if all((i,) in expected for i in s)
    }
    assert report["pair_occurrences"] == sum(pairs.values())
    assert 0 < report["pairs_spared"] <= sum(n for n in pairs.values() if n < 60)
    assert 0 < report["frequent_bucket_shares"][0] <= len(pairs) / 1001


@pytest.mark.parametrize(
    ("algorithm", "hashing_passes"), [(fim.Multistage(13, stages=3), 3), (fim.Multihash(13, tables=3), 1)]
)
def test_more_tables_spare_more_pairs(table, algorithm, hashing_passes):
    options = {"min_count": 110, "max_length": 2}
    with (
        fim.mine(table, algorithm=fim.PCY(13), **options) as one,
        fim.mine(table, algorithm=algorithm, **options) as more,
    ):
        assert more.report.pairs_spared >= one.report.pairs_spared
        assert len(more.report.frequent_bucket_shares) == 3
        assert [each.name for each in more.report.passes].count("hash pairs") == hashing_passes


def test_dhp_filters_longer_sets(spark):
    """Every triple of abcd is frequent, so abcd is a candidate, but no basket hashes it."""
    result = fim.mine(frame(spark, "abc abd acd bcd " * 2), min_count=2, algorithm="dhp")
    assert len(found(result)) == 14
    assert result.report.longer_sets_spared == 1


def test_dic_needs_fewer_rounds_than_levels(spark):
    result = fim.mine(frame(spark, "abcdefg " * 30), min_count=10, algorithm=fim.DIC(segments=3))
    assert len(found(result)) == 127
    assert result.report.rounds < 3


@pytest.mark.core
def test_toivonen_repairs_the_misses_of_a_tiny_sample(table):
    result = fim.mine(table, min_count=8, algorithm=fim.Toivonen(sample_size=4, seed=1))
    assert found(result) == oracle.itemsets(BASKETS, 8)
    report = result.report.to_dict()
    assert 2 <= report["sample_size"] <= 6
    assert min(report["misses"], report["repair_passes"]) > 0
    assert report["border_size"] >= report["misses"]


def test_toivonen_needs_one_pass_with_a_fair_sample(table):
    result = fim.mine(table, min_count=100, algorithm=fim.Toivonen(sample_size=200))
    assert found(result) == oracle.itemsets(BASKETS, 100)
    assert (result.report.sample_size, result.report.misses) == (200, 0)
    assert [each.name for each in result.report.passes[2:]] == ["mine sample", "count family and border"]


def test_the_lowered_threshold_is_the_relative_chernoff_bound():
    assert lowered_threshold(1_000_000, 0.001, 1e-7) == 820


@pytest.mark.parametrize(("size", "delta"), [(1500, 0.134), (2000, 0.055), (3000, 0.009)])
def test_the_sample_size_formula(size, delta):
    assert fim.sample_size(0.03, delta) == pytest.approx(size, rel=0.003)
    assert fim.sample_size(0.01, 0.01) == 26_492


def test_verified_sampling_lists_only_true_counts_and_is_marked_approximate(table, tmp_path):
    with fim.mine(table, min_count=40, algorithm=fim.Sampling(epsilon=0.15)) as result:
        result.save(tmp_path / "out")
        listed = found(result)
    assert listed.items() <= oracle.itemsets(BASKETS, 40).items()
    assert max(map(len, listed)) > 2
    loaded = fim.load(spark := table.sparkSession, tmp_path / "out")
    assert not loaded.report.exact
    assert all("APPROXIMATE" in shown for shown in (repr(loaded), str(loaded.report), loaded._repr_html_()))
    assert words(fim.mine(frame(spark, D), min_count=2, algorithm="sampling")) == D_AT_2


def test_unverified_sampling_estimates_within_epsilon(table):
    result = fim.mine(table, min_count=80, algorithm=fim.Sampling(epsilon=0.1, delta=0.05, verify=False))
    assert max(row.confidence for row in result.rules(0).collect()) <= 1
    true_counts, listed = oracle.count_all(BASKETS), found(result)
    assert math.isclose(result.report.sample_size, fim.sample_size(0.1, 0.05), abs_tol=2)
    assert 0 < max(abs(count - true_counts[itemset]) for itemset, count in listed.items()) <= 0.1 * len(BASKETS)


def test_a_tiny_group_that_explodes_is_named(spark):
    table = spark.range(101).selectExpr(
        "IF(id = 0, 'kiosk', 'main') AS store", "sequence(1, IF(id = 0, 40, 2)) AS items"
    )
    with pytest.raises(fim.LimitError, match=r"Group \('kiosk'\) has 1 baskets.*min_count"):
        fim.mine(table, min_support=0.5, group_by="store")


@pytest.mark.core
@pytest.mark.parametrize(("floor", "second"), [(None, {"c": 2, "d": 1, "cd": 1}), (2, {"c": 2})])
def test_groups_have_their_own_totals(spark, floor, second):
    rows = [(1, list(basket)) for basket in ("ab", "ab", "a", "c")] + [(2, ["c"]), (2, ["c", "d"])]
    with fim.mine(
        spark.createDataFrame(rows, "store int, items array<string>"), 0.5, min_count=floor, group_by="store"
    ) as result:
        listed = {(row.store, "".join(row["items"])): row.freq for row in result.itemsets.collect()}
    assert listed == {(1, "a"): 3, (1, "b"): 2, (1, "ab"): 2} | {(2, word): count for word, count in second.items()}
