import math
import random
from fractions import Fraction

import pytest

import spark_fim
from tests import oracle
from tests.support import D, examples, random_baskets, rows, rule_figures, size


@pytest.fixture(scope="module")
def d(fim):
    with fim.mine(fim.frame(D, 2), min_count=2) as result:
        yield result


def arrows(rules):
    return sorted(f"{''.join(x)}>{''.join(y)}" for x, y in rule_figures(rules))


@pytest.mark.smoke
@pytest.mark.core
def test_the_rules_table(fim):
    expected = [(["A"], ["C"], 2 / 3, 4 / 3, 0.5, 2, 1 / 6), (["C"], ["A"], 1.0, 4 / 3, 0.5, 2, 1 / 4)]
    with fim.mine(fim.frame("ABC AC AD BEF"), 0.5) as result:
        rules = result.rules(0.5)
        assert list(rules.columns) == "antecedent consequent confidence lift support freq interest".split()
        assert sorted(tuple(row.values()) for row in rows(rules)) == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"min_confidence": 0.7}, "b>a bc>a c>a"),
        ({"min_confidence": 0, "min_lift": 1.3}, "ab>c ac>b bc>a"),
        ({"min_confidence": 0, "min_interest": 0.2}, "bc>a"),
        ({"min_confidence": 0, "consequent_in": "a"}, "b>a bc>a c>a"),
        ({"min_confidence": 0, "antecedent_in": ["a"], "max_consequent": None}, "a>b a>bc a>c"),
    ],
)
def test_choosing_rules(d, options, expected):
    assert arrows(d.rules(**options)) == expected.split()


def test_consequents_of_one_item_or_any_size(d):
    assert (size(d.rules(0)), size(d.rules(0, max_consequent=None))) == (9, 12)


def test_interest_may_be_negative(fim):
    with fim.mine(fim.frame("ab a a a b b b"), min_count=1) as result:
        assert [row.interest for row in rows(result.rules(0, min_interest=0.3))] == [-9 / 28] * 2


def test_the_worked_measures(d):
    names = "support confidence lift interest leverage conviction zhangs_metric jaccard certainty kulczynski".split()
    expected = {
        "a>b": "3/8 3/5 6/5 1/10 1/16 5/4 4/9 1/2 1/5 27/40",
        "b>c": "1/4 1/2 1 0 0 1 0 1/3 0 1/2",
        "bc>a": "1/4 1 8/5 3/8 3/32 inf 1/2 2/5 1 7/10",
        "a>bc": "1/4 2/5 8/5 3/20 3/32 5/4 1 2/5 1/5 7/10",
    }
    by_arrow = {
        f"{''.join(r.antecedent)}>{''.join(r.consequent)}": r
        for r in rows(d.rules(0, max_consequent=None, measures="all"))
    }
    for rule, figures in expected.items():
        assert [by_arrow[rule][name] for name in names] == [
            math.inf if f == "inf" else float(Fraction(f)) for f in figures.split()
        ]
    assert (by_arrow["a>b"].imbalance, by_arrow["bc>a"].odds_ratio) == (1 / 6, math.inf)


def test_a_confidence_on_the_threshold_is_kept(fim):
    with fim.mine(fim.frame("ab ab ab ab a c"), min_count=2) as result:
        assert "a>b" in arrows(result.rules(0.8))


def test_a_rule_no_more_confident_than_a_simpler_one_is_redundant(fim):
    with fim.mine(fim.frame("xyz xyz xz w"), min_count=2) as result:
        assert arrows(result.rules(0.9, drop_redundant=True)) == ["x>z", "y>x", "y>z", "z>x"]


@pytest.mark.parametrize("options", [{"kind": "maximal"}, {"min_length": 2}, {"containing": "c"}])
def test_a_result_that_omits_subsets_counts_them(fim, options):
    with fim.mine(fim.frame(D), min_count=2, **options) as result:
        assert rule_figures(result.rules(0.5))[("a", "b"), ("c",)] == (2, 2 / 3, 4 / 3)


def test_no_rules_come_with_the_best_confidence(fim):
    with (
        fim.mine(fim.frame("ab ab a b"), min_count=2) as result,
        pytest.warns(spark_fim.FimWarning, match="best confidence is 2/3"),
    ):
        assert rows(result.rules(0.9)) == []


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"min_confidence": 80}, spark_fim.InputError, "For 80%, pass 0.8"),
        ({"min_confidence": 0.5, "measures": ["gini"]}, spark_fim.InputError, "one of confidence"),
        ({"min_confidence": 0.5, "max_consequent": 0}, spark_fim.InputError, "at least 1"),
        ({"min_confidence": 0, "max_rules": 8}, spark_fim.LimitError, "Raise min_confidence"),
    ],
)
def test_refusals(d, options, error, message):
    with pytest.raises(error, match=message):
        d.rules(**options)


def check_against_brute_force(fim, arrivals, seed, task_items):
    arrivals(seed)
    draw = random.Random(f"{seed} {task_items}")
    baskets = random_baskets(draw.random(), rows=40, longest=4)
    wanted = {"min_count": draw.randint(2, 6)} | draw.choice(
        [{}, {}, {"kind": "closed"}, {"min_length": 3}, {"top_k": 30}]
    )
    options = {"min_confidence": draw.choice([0, 0.5, 0.75]), "max_consequent": draw.choice([1, 2, None])}
    choices = {
        "antecedent_in": draw.sample(range(9), 7),
        "consequent_in": draw.sample(range(9), 6),
        "drop_redundant": True,
        "min_lift": 1.1,
        "min_interest": 0.1,
        "max_p_value": 0.9,
    }
    options |= {name: value for name, value in choices.items() if draw.random() < 0.35}
    settings = spark_fim.Settings(task_items=task_items, parallelism=draw.randint(1, 5))
    with fim.mine(fim.frame(baskets, draw.randint(1, 4), "int"), settings=settings, **wanted) as result:
        listed = oracle.itemsets(baskets, **wanted)
        frequent = [item for (item,) in oracle.itemsets(baskets, result.report.min_count, max_length=1)]
        expected = oracle.rules(baskets, listed, **options, searched=(frequent, wanted.get("min_length", 1)))
        assert rule_figures(result.rules(**options)) == expected, (seed, wanted, options)


@pytest.mark.filterwarnings("ignore::spark_fim.FimWarning")
@pytest.mark.parametrize("task_items", [10**6, 160], ids=["table in every task", "table sharded"])
def test_rules_agree_with_brute_force(fim, arrivals, task_items):
    for seed in examples(fim, local=60, spark=4):
        check_against_brute_force(fim, arrivals, seed, task_items)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::spark_fim.FimWarning")
@pytest.mark.parametrize("task_items", [10**6, 160])
def test_rules_agree_with_brute_force_at_length(fim, arrivals, task_items):
    for seed in examples(fim, local=600, spark=20):
        check_against_brute_force(fim, arrivals, -1 - seed, task_items)


@pytest.mark.core
def test_rules_work_when_no_task_can_hold_the_itemsets(fim):
    baskets = [list(word) for word in D.split()]
    with fim.mine(fim.frame(D), min_count=2, settings=spark_fim.Settings(task_items=20)) as result:
        assert rule_figures(result.rules(0, max_consequent=2)) == oracle.rules(
            baskets, oracle.itemsets(baskets, 2), 0, 2
        )


def test_measures_agree_with_mlxtend_and_scipy(fim):
    patterns, stats = pytest.importorskip("mlxtend.frequent_patterns"), pytest.importorskip("scipy.stats")
    import pandas

    baskets = random_baskets(4, rows=300)
    onehot = pandas.DataFrame([{str(item): item in basket for item in range(9)} for basket in baskets])
    theirs = patterns.association_rules(
        patterns.fpgrowth(onehot, 0.099, use_colnames=True), len(baskets), min_threshold=0
    )
    with fim.mine(onehot, 0.099) as result:
        ours = {
            (frozenset(r.antecedent), frozenset(r.consequent)): r
            for r in rows(result.rules(0, max_consequent=None, measures="all"))
        }
    assert len(ours) == len(theirs) > 100
    for expected in theirs.to_dict("records"):
        row = ours[expected["antecedents"], expected["consequents"]]
        for name in "support confidence lift leverage conviction zhangs_metric jaccard certainty kulczynski".split():
            assert row[name] == pytest.approx(expected[name], abs=1e-9), name
        x, y = (onehot[list(expected[side])].all(axis=1) for side in ("antecedents", "consequents"))
        cells = [[(x & y).sum(), (x & ~y).sum()], [(~x & y).sum(), (~x & ~y).sum()]]
        assert (row.odds_ratio, row.p_value) == pytest.approx(
            tuple(stats.fisher_exact(cells, alternative="greater")), nan_ok=True
        )
        assert row.chi_squared == pytest.approx(stats.chi2_contingency(cells, correction=False).statistic)
        assert row.cosine == pytest.approx((x & y).sum() / math.sqrt(x.sum() * y.sum()))
