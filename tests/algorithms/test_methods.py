"""What is particular to each algorithm."""

import json
import math
from unittest.mock import Mock

import pytest

import spark_fim
from spark_fim import local
from spark_fim.algorithms import eclat, planner
from spark_fim.algorithms.toivonen import lowered_threshold
from spark_fim.engine import counting
from spark_fim.engine.family import sealed
from spark_fim.kernels.trie import single_items
from tests import oracle
from tests.support import D_AT_2, SHARED_DATA, D, found, random_baskets, rows, tiny, words

BASKETS = random_baskets(4, rows=400, longest=5)


@pytest.fixture(scope="module")
def table(fim):
    return fim.frame(BASKETS, 2, "int")


def test_son_lowers_more_chunks_than_the_threshold_bears(fim, table):
    result = fim.mine(table, min_count=65, algorithm=spark_fim.SON(chunks=50))
    assert found(result) == oracle.itemsets(BASKETS, 65)
    assert result.report.chunks == 2
    assert "Lowered chunks from 50 to 2" in result.report.notes[0]


def test_son_names_another_algorithm_when_its_chunks_cannot_fit(fim, table):
    with pytest.raises(spark_fim.LimitError, match="eclat"):
        fim.mine(table, min_count=20, algorithm="son", settings=spark_fim.Settings(task_items=100))


@pytest.mark.shared_data
def test_dealing_keeps_sons_candidates_few_on_skewed_data(fim):
    chess = fim.read_baskets(SHARED_DATA / "fimi" / "chess.dat")
    with fim.mine(chess, min_count=2557, algorithm=spark_fim.SON(chunks=8)) as result:
        assert (result.report.chunks, result.report.itemsets) == (8, 8227)
        assert result.report.passes[-1].candidates <= 3 * 8227


@pytest.mark.parametrize("algorithm", ["son", "apriori", "toivonen", "dic"])
def test_a_named_algorithm_past_its_budget_stops_and_names_one_that_works(fim, table, algorithm):
    with pytest.raises(spark_fim.LimitError, match=r"max_candidates.*eclat.*longest has"):
        fim.mine(table, min_count=5, algorithm=algorithm, settings=spark_fim.Settings(max_candidates=20))


def test_auto_changes_plan_when_one_passes_its_budget(fim, table):
    result = fim.mine(table, min_count=40, settings=spark_fim.Settings(small_items=1, task_items=100, max_splits=1))
    assert found(result) == oracle.itemsets(BASKETS, 40)
    assert (result.report.algorithm, result.report.reason) == (
        "pcy",
        "eclat passed its budget, so pcy took over.",
    )


def test_auto_leaves_toivonen_when_its_border_is_large(fim, monkeypatch):
    monkeypatch.setattr(planner, "_LARGEST_USEFUL_BORDER", 3)
    table = fim.generate(500_000)
    result = fim.mine(table, 0.01, settings=spark_fim.Settings(small_items=1))
    assert result.report.reason == "toivonen passed its budget, so eclat took over."
    assert found(result) == found(fim.mine(table, 0.01, algorithm="toivonen"))


@pytest.mark.parametrize(
    ("min_count", "algorithm", "reason"), [(1000, "toivonen", "high enough"), (100, "eclat", "too low")]
)
def test_auto_samples_only_where_the_count_is_high(fim, min_count, algorithm, reason):
    with fim.mine(fim.generate(500_000), min_count=min_count) as result:
        assert result.report.algorithm == algorithm
        assert reason in result.report.reason


@pytest.mark.core
def test_pcy_reports_what_its_filter_spared(fim, table):
    result = fim.mine(table, min_count=60, algorithm=spark_fim.PCY(buckets=1001), settings=tiny(block_items=500))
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
    ("algorithm", "hashing_passes"), [(spark_fim.Multistage(13, stages=3), 3), (spark_fim.Multihash(13, tables=3), 1)]
)
def test_more_tables_spare_more_pairs(fim, table, algorithm, hashing_passes):
    options = {"min_count": 110, "max_length": 2}
    with (
        fim.mine(table, algorithm=spark_fim.PCY(13), **options) as one,
        fim.mine(table, algorithm=algorithm, **options) as more,
    ):
        assert more.report.pairs_spared > one.report.pairs_spared
        assert len(more.report.frequent_bucket_shares) == 3
        assert [each.name for each in more.report.passes].count("hash pairs") == hashing_passes


def test_dhp_filters_longer_sets(fim):
    """Every triple of abcd is frequent, so abcd is a candidate, but no basket hashes it."""
    result = fim.mine(fim.frame("abc abd acd bcd " * 2), min_count=2, algorithm="dhp")
    assert len(found(result)) == 14
    assert result.report.longer_sets_spared == 1


def test_dhp_filters_triples(fim):
    """Every pair of abc is frequent, so abc is a candidate, but no basket hashes it."""
    result = fim.mine(fim.frame("ab ac bc " * 2), min_count=2, algorithm="dhp")
    assert len(found(result)) == 6
    assert result.report.spared_by_level == [1]
    assert not [each for each in result.report.passes if "3-sets" in each.name]


def test_apriori_tid_shrinks_the_data_and_dhp_shrinks_it_more(fim):
    """In abcd, d is in one frequent pair, which keeps it for Apriori-TID but not for DHP."""
    baskets = fim.frame("abc abc abcd cd cd de xy xy e")
    tid, dhp = (fim.mine(baskets, min_count=2, algorithm=name) for name in ("apriori-tid", "dhp"))
    assert words(tid) == words(dhp)
    assert (tid.report.items_left, dhp.report.items_left) == ([10], [9])


def test_a_trimmed_database_can_be_sampled_segmented_and_conditioned(fim):
    seen = {}

    class Probe(spark_fim.Apriori):
        def frequent(self, db, max_length):
            pairs = counting.frequent_pairs(db)
            trimmed, items = db.trimmed(pairs.trie, 1).db, single_items(db.vocabulary.counts).trie
            parts = [trimmed.segment(at, 2) for at in range(2)]
            views = [trimmed, *parts, trimmed.sample(0.25, 0, db.min_counts), trimmed.given(0)]
            seen.update(enumerate(counting.count(view, items, "probe") for view in views))
            return pairs

    fim.mine(fim.frame("abc " * 20 + "bcd " * 60), min_count=20, algorithm=Probe()).unpersist()
    assert [seen[at].baskets for at in range(5)] == [80, 40, 40, 20, 20]
    assert (seen[1].counts + seen[2].counts).tolist() == seen[0].counts.tolist() == [20, 60, 80, 80]
    assert seen[4].counts.tolist() == [0, 0, 20, 20]


def test_a_dense_search_takes_as_many_tasks_as_its_size_is_worth(monkeypatch):
    for items, are_enough in ((12, lambda tasks: tasks == 8), (25, lambda tasks: tasks > 64)):
        monkeypatch.setattr(eclat, "sealed", each_task := Mock(wraps=sealed))
        baskets = [[item for item in range(items) if item != row] for row in range(items)]
        result = local.mine(baskets, min_count=2, settings=spark_fim.Settings(parallelism=512))
        assert result.report.itemsets == 2**items - items - 2
        assert are_enough(len(each_task.call_args_list))


def test_son_says_why_it_leaves_cores_idle(fim, table):
    result = fim.mine(table, min_count=65, algorithm="son", settings=spark_fim.Settings(parallelism=2))
    assert result.report.chunks == 1
    assert "minimum count of 65" in result.report.notes[0]


def test_verified_sampling_finds_the_borderline_sets(fim):
    """Each of 50 pairs is exactly on the threshold, so a sample at the scaled threshold would miss half."""
    baskets = [[2 * (row % 50), 2 * (row % 50) + 1] for row in range(20_000)]
    result = fim.mine(baskets, min_count=400, min_length=2, algorithm=spark_fim.Sampling(epsilon=0.02))
    assert result.report.sample_size < 7000
    assert len(found(result)) >= 48


def test_dic_needs_fewer_rounds_than_levels(fim):
    result = fim.mine(fim.frame("abcdefg " * 30), min_count=10, algorithm=spark_fim.DIC(segments=3))
    assert len(found(result)) == 127
    assert result.report.rounds < 3


@pytest.mark.core
def test_toivonen_repairs_the_misses_of_a_tiny_sample(fim, table):
    result = fim.mine(table, min_count=8, algorithm=spark_fim.Toivonen(sample_size=4, seed=1))
    assert found(result) == oracle.itemsets(BASKETS, 8)
    report = result.report.to_dict()
    assert 2 <= report["sample_size"] <= 6
    assert min(report["misses"], report["repair_passes"]) > 0
    assert report["border_size"] >= report["misses"]


def test_toivonen_needs_one_pass_with_a_fair_sample(fim, table):
    result = fim.mine(table, min_count=100, algorithm=spark_fim.Toivonen(sample_size=200))
    assert found(result) == oracle.itemsets(BASKETS, 100)
    assert (result.report.sample_size, result.report.misses) == (200, 0)
    assert [each.name for each in result.report.passes[2:]] == ["mine sample", "count family and border"]


def test_the_lowered_threshold_is_the_relative_chernoff_bound():
    assert lowered_threshold(1_000_000, 0.001, 1e-7) == 820


@pytest.mark.parametrize(("size", "delta"), [(1500, 0.134), (2000, 0.055), (3000, 0.009)])
def test_the_sample_size_formula(size, delta):
    assert spark_fim.sample_size(0.03, delta) == pytest.approx(size, rel=0.003)
    assert spark_fim.sample_size(0.01, 0.01) == 26_492


def test_verified_sampling_lists_only_true_counts_and_is_marked_approximate(fim, table, tmp_path):
    with fim.mine(table, min_count=40, algorithm=spark_fim.Sampling(epsilon=0.15)) as result:
        result.save(tmp_path / "out")
        listed = found(result)
    assert listed.items() <= oracle.itemsets(BASKETS, 40).items()
    assert max(map(len, listed)) > 2
    loaded = fim.load(tmp_path / "out")
    assert not loaded.report.exact
    assert all("APPROXIMATE" in shown for shown in (repr(loaded), str(loaded.report), loaded._repr_html_()))
    assert words(fim.mine(fim.frame(D), min_count=2, algorithm="sampling")) == D_AT_2


def test_unverified_sampling_estimates_within_epsilon(fim, table):
    result = fim.mine(table, min_count=80, algorithm=spark_fim.Sampling(epsilon=0.1, delta=0.05, verify=False))
    assert max(row.confidence for row in rows(result.rules(0))) <= 1
    true_counts, listed = oracle.count_all(BASKETS), found(result)
    assert math.isclose(result.report.sample_size, spark_fim.sample_size(0.1, 0.05), abs_tol=2)
    assert 0 < max(abs(count - true_counts[itemset]) for itemset, count in listed.items()) <= 0.1 * len(BASKETS)


def test_a_tiny_group_that_explodes_is_named(fim):
    table = fim.table({"store": ["kiosk"] + ["main"] * 100, "items": [list(range(40))] + [[1, 2]] * 100})
    with pytest.raises(spark_fim.LimitError, match=r"Group \('kiosk'\) has 1 baskets.*min_count"):
        fim.mine(table, min_support=0.5, group_by="store")


@pytest.mark.core
@pytest.mark.parametrize(("floor", "second"), [(None, {"c": 2, "d": 1, "cd": 1}), (2, {"c": 2})])
def test_groups_have_their_own_totals(fim, floor, second):
    table = fim.table({"store": [1, 1, 1, 1, 2, 2], "items": [list(word) for word in "ab ab a c c cd".split()]})
    with fim.mine(table, 0.5, min_count=floor, group_by="store") as result:
        listed = {(row.store, "".join(row["items"])): row.freq for row in rows(result.itemsets)}
    assert listed == {(1, "a"): 3, (1, "b"): 2, (1, "ab"): 2} | {(2, word): count for word, count in second.items()}
