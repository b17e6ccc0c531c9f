"""Every exact algorithm against brute force, with budgets so low that the distributed paths run."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spark_fim as fim
from tests import oracle
from tests.support import EXACT, found, frame, random_baskets, seeds, tiny

pytestmark = pytest.mark.filterwarnings("ignore::spark_fim.FimWarning")


def random_algorithm(name, draw):
    return {
        "son": fim.SON(chunks=draw.randint(1, 4), local=draw.choice(["apriori", "eclat"])),
        "pcy": fim.PCY(buckets=draw.choice([1, 7, None])),
        "multihash": fim.Multihash(buckets=draw.choice([5, 30]), tables=draw.randint(1, 3)),
        "dhp": fim.DHP(buckets=draw.choice([11, None])),
        "apriori": fim.Apriori(draw.choice(["trie", "hash-tree"])),
        "dic": fim.DIC(segments=draw.randint(1, 3)),
        "toivonen": fim.Toivonen(sample_size=draw.choice([5, 30, None]), seed=draw.randrange(9)),
    }.get(name, name)


def random_options(draw):
    threshold = draw.choice([{"min_count": draw.randint(2, 12)}, {"min_support": draw.uniform(0.03, 0.3)}])
    choices = {
        "top_k": draw.randint(1, 20),
        "min_length": 2,
        "max_length": draw.randint(2, 4),
        "kind": draw.choice(["closed", "maximal"]),
        "containing": draw.sample(range(4), 2),
        "exclude": draw.sample(range(4, 9), 2),
        "max_basket_size": draw.randint(3, 6),
    }
    return threshold | {name: value for name, value in choices.items() if draw.random() < 0.3}


def random_settings(draw):
    return tiny(
        small_items=draw.choice([1, 1, 10_000]),
        driver_counts=draw.choice([1, 10_000]),
        slice_candidates=draw.choice([60, 10_000]),
        triangle_items=draw.choice([1, 100]),
        parallelism=draw.randint(1, 3),
    )


def check_against_brute_force(spark, name, seed):
    draw = random.Random(f"{name} {seed}")
    baskets, options = random_baskets(draw.random(), draw.randint(20, 80), longest=5), random_options(draw)
    table = frame(spark, baskets, draw.randint(1, 3), "int")
    result = fim.mine(table, algorithm=random_algorithm(name, draw), settings=random_settings(draw), **options)
    assert found(result) == oracle.itemsets(baskets, **options), options
    assert name in ("auto", result.report.algorithm)


@pytest.mark.parametrize("name", EXACT)
@settings(max_examples=4)
@given(seed=seeds)
def test_agrees_with_brute_force(spark, name, seed):
    check_against_brute_force(spark, name, seed)


@pytest.mark.slow
@pytest.mark.parametrize("name", EXACT)
@settings(max_examples=40)
@given(seed=seeds)
def test_agrees_with_brute_force_at_length(spark, name, seed):
    check_against_brute_force(spark, name, -seed)


BASKETS = random_baskets(4, rows=80, longest=5)


def passes(report, name):
    return [each for each in report.passes if each.name == name]


@pytest.mark.core
def test_son_runs_several_blocks_chunks_and_slices(spark):
    result = fim.mine(frame(spark, BASKETS, 2, "int"), min_count=6, algorithm=fim.SON(chunks=3), settings=tiny())
    assert found(result) == oracle.itemsets(BASKETS, 6)
    report = result.report
    assert report.blocks > 4
    assert (report.to_dict()["chunks"], report.to_dict()["local"]) == (3, "apriori")
    assert passes(report, "census")[0].shuffled
    (counting,) = passes(report, "count candidates")
    assert counting.slices > 1
    assert counting.shuffled


@pytest.mark.core
def test_the_split_search_shuffles(spark):
    sparse = [[item + 9 * (row % 30) for item in basket] for row, basket in enumerate(BASKETS * 2)]
    result = fim.mine(
        frame(spark, sparse, 2, "int"), min_count=1, algorithm="eclat", settings=tiny(driver_counts=10**6)
    )
    assert found(result) == oracle.itemsets(sparse, 1)
    assert passes(result.report, "search")[0].shuffled


@pytest.mark.parametrize(
    "options", [{}, {"kind": "closed"}, {"kind": "maximal", "min_length": 2}, {"containing": [1], "max_length": 3}]
)
def test_a_projection_past_the_budget_is_split_again(spark, options):
    baskets = [[0, 1, 2]] * 20 + [[0, 1], [1, 2, 3], [0, 3], [1, 2], [2, 3, 4], [3, 4]] * 2
    budget = tiny(task_items=80, driver_counts=10**6, parallelism=1)
    result = fim.mine(frame(spark, baskets, 1, "int"), min_count=2, algorithm="eclat", settings=budget, **options)
    assert found(result) == oracle.itemsets(baskets, 2, **options)
    assert passes(result.report, "split a projection")


@settings(max_examples=8)
@given(seed=seeds, is_small=st.booleans())
def test_each_group_is_mined_as_if_alone(spark, seed, is_small):
    draw = random.Random(f"{seed} {is_small}")
    keys = [("a", 1), ("a", None), (None, 1), ("", 2)]
    groups = {key: random_baskets(draw.random(), draw.choice([1, 5, 70]), longest=4) for key in keys}
    rows = [(basket, *key) for key, baskets in groups.items() for basket in baskets]
    table = spark.createDataFrame(draw.sample(rows, len(rows)), "items array<int>, store string, month int")
    options = random_options(draw)
    budgets = fim.Settings() if is_small else tiny(driver_counts=draw.choice([1, 10_000]))
    with fim.mine(table, group_by=["store", "month"], settings=budgets, **options) as result:
        assert result.itemsets.columns == ["store", "month", "items", "freq", "support"]
        listed = sorted(
            (repr((r.store, r.month)), tuple(r["items"]), r.freq, r.support) for r in result.itemsets.collect()
        )
    sizes = {key: sum(len(b) <= options.get("max_basket_size", 99) for b in baskets) for key, baskets in groups.items()}
    assert listed == sorted(
        (repr(key), itemset, count, count / sizes[key])
        for key, baskets in groups.items()
        for itemset, count in oracle.itemsets(baskets, **options).items()
    )
