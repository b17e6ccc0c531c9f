import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_fim.kernels.entries import Itemsets
from spark_fim.kernels.fisher import fisher_greater
from spark_fim.kernels.matching import best_offers, index_offers, outscored_by_a_subset
from spark_fim.kernels.rules import Sides, split_further, unsplit
from tests import oracle
from tests.kernels.support import ITEMS, databases, itemset_lists, to_arrays, to_rows

item_sets = st.sets(st.integers(0, ITEMS - 1))


@settings(max_examples=200)
@given(itemset_lists.map(set), item_sets, item_sets, st.integers(1, 4), st.sampled_from([1, 1000]))
def test_splitting_reaches_each_allowed_rule_once(itemsets, not_left, not_right, most, batch):
    sides = Sides(~np.isin(np.arange(ITEMS), list(not_left)), ~np.isin(np.arange(ITEMS), list(not_right)), most)
    made, pending = [], [unsplit(Itemsets(to_arrays(list(itemsets)), np.ones(len(itemsets), np.int64)))]
    while pending:
        for rules in split_further(pending.pop(), sides, batch):
            made += zip(to_rows(rules.antecedents), to_rows(rules.consequents), strict=True)
            pending.append(rules)
    left, right = set(range(ITEMS)) - not_left, set(range(ITEMS)) - not_right
    expected = oracle.rules(list(itemsets), dict.fromkeys(itemsets, 1), 0, most, left, right)
    assert sorted(rule for rule in made if set(rule[0]) <= left) == sorted(expected)


@given(databases, st.lists(st.tuples(item_sets.map(sorted), st.integers(0, ITEMS - 1)), min_size=1), st.integers(1, 9))
def test_each_lacking_item_gets_its_first_matching_offer(baskets, offers, top_n):
    antecedents = [antecedent[:3] for antecedent, _ in offers]
    index = index_offers(to_arrays(antecedents), np.arange(len(offers)), np.array([i for _, i in offers], np.uint32))
    for basket, chosen in zip(baskets, to_rows(best_offers(index, to_arrays(baskets), ITEMS, top_n)), strict=True):
        first = {}
        for number, (_, item) in enumerate(offers):
            if item not in basket and set(antecedents[number]) <= set(basket):
                first.setdefault(item, number)
        assert list(chosen) == list(first.values())[:top_n]


@given(st.dictionaries(item_sets.filter(bool).map(frozenset), st.integers(0, 3)))
def test_a_set_is_outscored_by_a_subset_that_ties_or_wins(scores):
    marked = outscored_by_a_subset(to_arrays([sorted(s) for s in scores]), np.array(list(scores.values()), np.float64))
    assert marked.tolist() == [any(t < s and scores[t] >= scores[s] for t in scores) for s in scores]


@settings(max_examples=300)
@given(st.lists(st.one_of(st.integers(0, 12), st.integers(0, 10**6)), min_size=4, max_size=4))
def test_fishers_test_agrees_with_scipy(cells):
    stats = pytest.importorskip("scipy.stats")
    both, only_left, only_right, neither = cells
    counts = (np.array([n]) for n in (both, both + only_left, both + only_right, sum(cells)))
    expected = stats.fisher_exact([[both, only_left], [only_right, neither]], alternative="greater").pvalue
    assert fisher_greater(*counts)[0] == pytest.approx(expected, rel=1e-6, abs=1e-290)
