import numpy as np
import pytest

from tests.support import examples, rows, size

pytestmark = pytest.mark.filterwarnings("ignore::spark_fim.FimWarning")


def noise(seed):
    """10,000 baskets of 1,000 independent items, each in 0.5%."""
    return [np.flatnonzero(row).tolist() for row in np.random.default_rng(seed).random((10_000, 1000)) < 0.005]


def significant(fim, baskets):
    with fim.mine(baskets, min_count=4) as result:
        return sorted((*row.antecedent, *row.consequent) for row in rows(result.rules(0, max_p_value=0.05)))


def test_noise_gives_no_rule(fim):
    seeds = examples(fim, local=20, spark=2)
    assert sum(significant(fim, noise(seed)) == [] for seed in seeds) >= 0.85 * len(seeds)


def test_a_planted_pair_is_still_found(fim):
    baskets = [[*basket, 1, 2] if row < 15 else basket for row, basket in enumerate(noise(0))]
    assert significant(fim, baskets) == [(1, 2), (2, 1)]


@pytest.mark.parametrize(
    ("sides", "possible", "passing"),
    [({}, 12, 4), ({"consequent_in": "b"}, 3, 1), ({"consequent_in": "b", "antecedent_in": "a"}, 1, 1)],
)
def test_the_error_rate_is_shared_among_the_rules_that_could_be_asked_for(fim, sides, possible, passing):
    with fim.mine(fim.frame("ab cd " * 5), min_count=2) as result:  # Each rule has a p-value of 1/252.
        assert size(result.rules(0, max_p_value=(possible + 0.01) / 252, **sides)) == passing
        assert size(result.rules(0, max_p_value=(possible - 0.01) / 252, **sides)) == 0


def test_each_length_that_was_asked_for_takes_a_share_after_loading_too(fim, tmp_path):
    baskets = fim.frame("ab cd " * 4 + "abx cdy")
    for max_length, layers in ((2, 1), (None, 2)):
        fim.mine(baskets, min_count=2, max_length=max_length).save(tmp_path / "out", overwrite=True)
        with fim.load(tmp_path / "out") as loaded:
            assert [size(loaded.rules(0, max_p_value=(12 * layers + nudge) / 252)) for nudge in (0.01, -0.01)] == [4, 0]
