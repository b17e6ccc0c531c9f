"""Explosions are refused from an estimate, and answers under the limit never are."""

import random

import numpy as np
import pytest

import spark_fim
import spark_fim.local as local
from spark_fim.algorithms import eclat
from spark_fim.engine.blocks import BLOCK
from spark_fim.engine.packed import PackedBaskets
from spark_fim.engine.run import Run
from spark_fim.io.inputs import open_input
from spark_fim.runners.threads import ThreadRunner
from tests import oracle
from tests.support import found, random_baskets, size, tiny

EACH_LACKS_ONE = [[item for item in range(40) if item != row] for row in range(40)]


@pytest.mark.parametrize("options", [{"kind": "closed"}, {"kind": "maximal"}, {"kind": "closed", "min_support": 0}])
def test_closed_and_maximal_explosions_are_refused(options):
    with pytest.raises(spark_fim.LimitError, match="max_itemsets=100,000,000"):
        local.mine(EACH_LACKS_ONE, **{"min_support": 0.5, **options})


def test_an_answer_of_exactly_the_limit_is_given(monkeypatch):
    monkeypatch.setattr(eclat, "_ENTRIES_UNSIZED", 1)
    for seed in range(12):
        baskets, kind = random_baskets(seed, rows=20, items=12, longest=12), ("all", "closed", "maximal")[seed % 3]
        expected = oracle.itemsets(baskets, 2, kind=kind)
        result = local.mine(baskets, min_count=2, kind=kind, max_itemsets=len(expected))
        rules = len(oracle.rules(baskets, expected, 0.8, None)) if seed < 6 else 0
        assert not rules or size(result.rules(0.8, max_consequent=None, max_rules=rules)) == rules
        assert found(result) == expected


def test_a_rule_explosion_is_refused_unless_a_filter_thins_it(fim):
    result = fim.mine([list(range(18))] * 5, min_count=5)
    with pytest.raises(spark_fim.LimitError, match="max_rules=100,000,000"):
        result.rules(0.5, max_consequent=None, max_rules=100_000_000)
    assert size(result.rules(0.5, max_consequent=None, consequent_in=[0], max_rules=2**17 - 1)) == 2**17 - 1


def test_very_long_closed_sets():
    items = np.random.default_rng(0).permutation(150_000).tolist()
    a, b, c = items[::3], items[1::3], items[2::3]
    result = local.mine([a + b, b + c, c + a], min_count=1, kind="closed")
    assert found(result) == {tuple(sorted(s)): 2 for s in (a, b, c)} | {
        tuple(sorted(s)): 1 for s in (a + b, b + c, c + a)
    }


def test_blocks_are_budgeted_in_bytes():
    draw, runner = random.Random(0), ThreadRunner()
    baskets = [["a", "b", *(draw.randbytes(100).hex() for _ in range(5))] for _ in range(2000)]
    settings = spark_fim.Settings(block_items=100_000)
    packed = PackedBaskets(Run(runner, settings), *open_input(runner, baskets, "items", (), {}), None)
    assert max(block.codebook.nbytes for block in packed._blocks(BLOCK).collect()) < 4 * settings.block_items
    assert found(local.mine(baskets, 0.01, settings=settings)) == {("a",): 2000, ("b",): 2000, ("a", "b"): 2000}
    with pytest.raises(spark_fim.LimitError, match="names of the frequent items take over 640,000 bytes"):
        local.mine(baskets, min_count=1, max_length=1, settings=tiny(max_frequent_items=20_000, block_items=10**5))
