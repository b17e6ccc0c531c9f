"""Every exact algorithm against brute force, with budgets so low that the distributed paths run.

Each case also draws its number of tasks, and the order in which their pieces arrive.
"""

import random

import pyarrow as pa
import pytest

import spark_fim
from tests import oracle
from tests.support import EXACT, examples, found, random_baskets, rows, tiny

pytestmark = pytest.mark.filterwarnings("ignore::spark_fim.FimWarning")


def random_algorithm(name, draw):
    return {
        "son": spark_fim.SON(chunks=draw.randint(1, 4), local=draw.choice(["apriori", "eclat"])),
        "pcy": spark_fim.PCY(buckets=draw.choice([1, 7, None])),
        "multihash": spark_fim.Multihash(buckets=draw.choice([5, 30]), tables=draw.randint(1, 3)),
        "dhp": spark_fim.DHP(buckets=draw.choice([11, None])),
        "apriori": spark_fim.Apriori(draw.choice(["trie", "hash-tree"])),
        "dic": spark_fim.DIC(segments=draw.randint(1, 3)),
        "toivonen": spark_fim.Toivonen(sample_size=draw.choice([5, 30, None]), seed=draw.randrange(9)),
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
        parallelism=draw.randint(1, 7),
    )


def check_against_brute_force(fim, arrivals, name, seed):
    arrivals(seed)
    draw = random.Random(f"{name} {seed}")
    baskets, options = random_baskets(draw.random(), draw.randint(20, 80), longest=5), random_options(draw)
    table = fim.frame(baskets, draw.randint(1, 5), "int")
    result = fim.mine(table, algorithm=random_algorithm(name, draw), settings=random_settings(draw), **options)
    assert found(result) == oracle.itemsets(baskets, **options), (seed, options)
    assert name in ("auto", result.report.algorithm)


@pytest.mark.smoke
@pytest.mark.core
@pytest.mark.parametrize("name", EXACT)
def test_agrees_with_brute_force(fim, arrivals, name):
    for seed in examples(fim, local=30, spark=1):
        check_against_brute_force(fim, arrivals, name, seed)


@pytest.mark.slow
@pytest.mark.parametrize("name", EXACT)
def test_agrees_with_brute_force_at_length(fim, arrivals, name):
    for seed in examples(fim, local=500, spark=15):
        check_against_brute_force(fim, arrivals, name, -1 - seed)


def check_dense(fim, seed, kind, tasks):
    """Dense data with few items, where tasks share their roots, and many candidates tie."""
    draw = random.Random(seed)
    baskets = [[item for item in range(9) if draw.random() < 0.5] for _ in range(draw.randint(8, 40))]
    settings = spark_fim.Settings(small_items=1, block_items=30, parallelism=tasks)
    result = fim.mine(fim.frame(baskets, 4, "int"), min_count=2, kind=kind, settings=settings)
    assert found(result) == oracle.itemsets(baskets, 2, kind=kind), seed


@pytest.mark.core
@pytest.mark.parametrize("kind", ["all", "closed", "maximal"])
def test_tasks_that_share_a_search_list_each_itemset_once(fim, arrivals, kind):
    for seed in examples(fim, local=40, spark=2):
        arrivals(seed)
        check_dense(fim, seed, kind, tasks=2 + seed % 5)


@pytest.mark.slow
def test_fifty_dense_inputs_in_the_clusters_own_order(fim):
    """`make test-slow` also runs this on `local-cluster`, whose two executors fetch in different orders."""
    for seed in range(50):
        check_dense(fim, seed, "all", tasks=2)


BASKETS = random_baskets(4, rows=80, longest=5)


def passes(report, name):
    return [each for each in report.passes if each.name == name]


@pytest.mark.core
def test_son_runs_several_blocks_chunks_and_slices(fim):
    result = fim.mine(fim.frame(BASKETS, 2, "int"), min_count=6, algorithm=spark_fim.SON(chunks=3), settings=tiny())
    assert found(result) == oracle.itemsets(BASKETS, 6)
    report = result.report
    assert report.blocks > 4
    assert (report.to_dict()["chunks"], report.to_dict()["local"]) == (3, "apriori")
    assert passes(report, "census")[0].shuffled
    (counting,) = passes(report, "count candidates")
    assert counting.slices > 1
    assert counting.shuffled


@pytest.mark.core
def test_the_split_search_shuffles(fim):
    sparse = [[item + 9 * (row % 30) for item in basket] for row, basket in enumerate(BASKETS * 2)]
    result = fim.mine(fim.frame(sparse, 2, "int"), min_count=1, algorithm="eclat", settings=tiny(driver_counts=10**6))
    assert found(result) == oracle.itemsets(sparse, 1)
    assert passes(result.report, "search")[0].shuffled


@pytest.mark.parametrize(
    "options", [{}, {"kind": "closed"}, {"kind": "maximal", "min_length": 2}, {"containing": [1], "max_length": 3}]
)
def test_a_projection_past_the_budget_is_split_again(fim, options):
    baskets = [[0, 1, 2]] * 20 + [[0, 1], [1, 2, 3], [0, 3], [1, 2], [2, 3, 4], [3, 4]] * 2
    budget = tiny(task_items=80, driver_counts=10**6, parallelism=1)
    result = fim.mine(fim.frame(baskets, 1, "int"), min_count=2, algorithm="eclat", settings=budget, **options)
    assert found(result) == oracle.itemsets(baskets, 2, **options)
    assert passes(result.report, "split a projection")


@pytest.mark.parametrize("is_small", [True, False])
def test_each_group_is_mined_as_if_alone(fim, arrivals, is_small):
    for seed in examples(fim, local=30, spark=3):
        arrivals(seed)
        check_groups(fim, random.Random(f"{seed} {is_small}"), is_small)


def check_groups(fim, draw, is_small):
    keys = [("a", 1), ("a", None), (None, 1), ("", 2)]
    groups = {key: random_baskets(draw.random(), draw.choice([1, 5, 70]), longest=4) for key in keys}
    lines = [(basket, *key) for key, baskets in groups.items() for basket in baskets]
    table = fim.table(
        pa.table([list(c) for c in zip(*draw.sample(lines, len(lines)), strict=True)], ["items", "store", "month"]), 2
    )
    options = random_options(draw)
    budgets = spark_fim.Settings() if is_small else random_settings(draw)
    with fim.mine(table, group_by=["store", "month"], settings=budgets, **options) as result:
        assert list(result.itemsets.columns) == ["store", "month", "items", "freq", "support"]
        listed = sorted((repr((r.store, r.month)), tuple(r["items"]), r.freq, r.support) for r in rows(result.itemsets))
    sizes = {key: sum(len(b) <= options.get("max_basket_size", 99) for b in baskets) for key, baskets in groups.items()}
    assert listed == sorted(
        (repr(key), itemset, count, count / sizes[key])
        for key, baskets in groups.items()
        for itemset, count in oracle.itemsets(baskets, **options).items()
    )
