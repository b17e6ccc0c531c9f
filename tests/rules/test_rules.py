import math
import random
from fractions import Fraction

import pytest
from chispa import assert_approx_df_equality
from hypothesis import given, settings

import spark_fim as fim
from tests import oracle
from tests.support import D, frame, random_baskets, rule_figures, seeds


@pytest.fixture(scope="module")
def d(spark):
    with fim.mine(frame(spark, D, 2), min_count=2) as result:
        yield result


def arrows(rules):
    return sorted(f"{''.join(x)}>{''.join(y)}" for x, y in rule_figures(rules))


@pytest.mark.core
def test_the_rules_table(spark):
    rows = [(["A"], ["C"], 2 / 3, 4 / 3, 0.5, 2, 1 / 6), (["C"], ["A"], 1.0, 4 / 3, 0.5, 2, 1 / 4)]
    schema = "antecedent array<string>, consequent array<string>, "
    schema += "confidence double, lift double, support double, freq long, interest double"
    with fim.mine(frame(spark, "ABC AC AD BEF"), 0.5) as result:
        assert_approx_df_equality(
            result.rules(0.5).orderBy("antecedent"), spark.createDataFrame(rows, schema), 1e-12, ignore_nullable=True
        )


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
    assert (d.rules(0).count(), d.rules(0, max_consequent=None).count()) == (9, 12)


def test_interest_may_be_negative(spark):
    with fim.mine(frame(spark, "ab a a a b b b"), min_count=1) as result:
        assert [row.interest for row in result.rules(0, min_interest=0.3).collect()] == [-9 / 28] * 2


def test_the_worked_measures(d):
    names = "support confidence lift interest leverage conviction zhangs_metric jaccard certainty kulczynski".split()
    expected = {
        "a>b": "3/8 3/5 6/5 1/10 1/16 5/4 4/9 1/2 1/5 27/40",
        "b>c": "1/4 1/2 1 0 0 1 0 1/3 0 1/2",
        "bc>a": "1/4 1 8/5 3/8 3/32 inf 1/2 2/5 1 7/10",
        "a>bc": "1/4 2/5 8/5 3/20 3/32 5/4 1 2/5 1/5 7/10",
    }
    rows = {
        f"{''.join(r.antecedent)}>{''.join(r.consequent)}": r
        for r in d.rules(0, max_consequent=None, measures="all").collect()
    }
    for rule, figures in expected.items():
        assert [rows[rule][name] for name in names] == [
            math.inf if f == "inf" else float(Fraction(f)) for f in figures.split()
        ]
    assert (rows["a>b"].imbalance, rows["bc>a"].odds_ratio) == (1 / 6, math.inf)


def test_a_confidence_on_the_threshold_is_kept(spark):
    with fim.mine(frame(spark, "ab ab ab ab a c"), min_count=2) as result:
        assert "a>b" in arrows(result.rules(0.8))


def test_a_rule_no_more_confident_than_a_simpler_one_is_redundant(spark):
    with fim.mine(frame(spark, "xyz xyz xz w"), min_count=2) as result:
        assert arrows(result.rules(0.9, drop_redundant=True)) == ["x>z", "y>x", "y>z", "z>x"]


@pytest.mark.parametrize("options", [{"kind": "maximal"}, {"min_length": 2}, {"containing": "c"}])
def test_a_result_that_omits_subsets_counts_them(spark, options):
    with fim.mine(frame(spark, D), min_count=2, **options) as result:
        assert rule_figures(result.rules(0.5))[("a", "b"), ("c",)] == (2, 2 / 3, 4 / 3)


def test_no_rules_come_with_the_best_confidence(spark):
    with (
        fim.mine(frame(spark, "ab ab a b"), min_count=2) as result,
        pytest.warns(fim.FimWarning, match="best confidence is 2/3"),
    ):
        assert result.rules(0.9).collect() == []


def test_the_p_value_limit_is_shared_among_all_possible_rules(spark):
    with fim.mine(frame(spark, "ab ab ab ab ab cd cd cd cd cd"), min_count=2) as result:  # Four rules, each at 1/252.
        assert result.rules(0, max_p_value=4.01 / 252).select("p_value").distinct().first()[0] == pytest.approx(1 / 252)
        with pytest.warns(fim.FimWarning, match="max_p_value"):
            assert result.rules(0, max_p_value=3.99 / 252).count() == 0


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"min_confidence": 80}, fim.InputError, "For 80%, pass 0.8"),
        ({"min_confidence": 0.5, "measures": ["gini"]}, fim.InputError, "one of confidence"),
        ({"min_confidence": 0.5, "max_consequent": 0}, fim.InputError, "at least 1"),
        ({"min_confidence": 0, "max_rules": 8}, fim.LimitError, "Raise min_confidence"),
    ],
)
def test_refusals(d, options, error, message):
    with pytest.raises(error, match=message):
        d.rules(**options)


def check_against_brute_force(spark, seed, task_items):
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
    }
    options |= {name: value for name, value in choices.items() if draw.random() < 0.35}
    with fim.mine(frame(spark, baskets, 2, "int"), settings=fim.Settings(task_items=task_items), **wanted) as result:
        assert rule_figures(result.rules(**options)) == oracle.rules(
            baskets, oracle.itemsets(baskets, **wanted), **options
        )


@pytest.mark.filterwarnings("ignore::spark_fim.FimWarning")
@pytest.mark.parametrize("task_items", [10**6, 160], ids=["table in every task", "table sharded"])
@settings(max_examples=6)
@given(seed=seeds)
def test_rules_agree_with_brute_force(spark, task_items, seed):
    check_against_brute_force(spark, seed, task_items)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::spark_fim.FimWarning")
@pytest.mark.parametrize("task_items", [10**6, 160])
@settings(max_examples=40)
@given(seed=seeds)
def test_rules_agree_with_brute_force_at_length(spark, task_items, seed):
    check_against_brute_force(spark, -seed, task_items)


@pytest.mark.core
def test_rules_work_when_no_task_can_hold_the_itemsets(spark):
    baskets = [list(word) for word in D.split()]
    with fim.mine(frame(spark, D), min_count=2, settings=fim.Settings(task_items=20)) as result:
        assert rule_figures(result.rules(0, max_consequent=2)) == oracle.rules(
            baskets, oracle.itemsets(baskets, 2), 0, 2
        )


def test_measures_agree_with_mlxtend_and_scipy(spark):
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
            for r in result.rules(0, max_consequent=None, measures="all").collect()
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
