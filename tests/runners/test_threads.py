"""What is particular to `spark_fim.local`."""

import inspect
import subprocess
import sys
import weakref

import pandas as pd
import pytest

import spark_fim
from spark_fim import local
from tests.support import D_AT_2, ROOT, D, words

WITHOUT_SPARK = """
import sys
sys.modules["pyspark"] = sys.modules["py4j"] = None  # Importing either now fails.

import spark_fim.local as fim
from spark_fim.cli import main

baskets = fim.read_baskets(sys.argv[1], basket_col="order", item_col="product")
result = fim.mine(baskets, 0.02, algorithm="son")
result.save("api", result.rules(0.5))
loaded = fim.load("api")
assert len(fim.recommend(loaded.saved_rules, baskets)) == 800
fim.write_report(loaded, "api.html", loaded.saved_rules)

assert main(["mine", sys.argv[1], *"--basket-col order --item-col product --min-support 2% --output cli".split()]) == 0
for line in ("rules cli --min-confidence 0.5 --output rules", "recommend rules --basket scone", "report rules"):
    assert main(line.split()) == 0
assert main("profile cli --engine spark".split()) == 1
"""


def test_everything_runs_with_no_pyspark_and_no_java(tmp_path):
    command = [sys.executable, "-c", WITHOUT_SPARK, ROOT / "examples" / "bakery.csv"]
    done = subprocess.run(
        command, cwd=tmp_path, env={"PATH": "", "HOME": str(ROOT.home())}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "PySpark is not installed" in done.stderr
    assert sorted(path.name for path in tmp_path.glob("*.html")) == ["api.html", "rules.html"]


def test_both_doors_have_the_same_calls():
    assert set(local.__all__) == set(spark_fim.__all__) - {"session"}
    for name in ("read_baskets", "load", "generate", "mine", "recommend"):
        own, on_spark = (list(inspect.signature(getattr(door, name)).parameters) for door in (local, spark_fim))
        assert own == [parameter for parameter in on_spark if parameter != "spark"]


def test_lists_stay_in_arrow():
    itemsets = local.mine([list(word) for word in D.split()], min_count=2).itemsets
    assert isinstance(itemsets["items"].dtype, pd.ArrowDtype)
    assert itemsets.dtypes.astype(str).tolist()[1:] == ["int64", "float64"]


@pytest.mark.parametrize("baskets", [[[1, 2, 3]] * 100_000, [list(range(18))]], ids=["input", "answer"])
def test_past_its_memory_budget_it_says_to_use_spark(baskets):
    with pytest.raises(local.LimitError, match=r"Settings\.memory_bytes.*Use Spark"):
        len(local.mine(baskets, min_count=1, settings=local.Settings(memory_bytes=200_000)).itemsets)


def test_a_freed_result_is_made_again_and_an_unused_one_goes():
    result = local.mine([list(word) for word in D.split()], min_count=2, settings=local.Settings(small_items=1))
    result.unpersist()
    assert words(result) == D_AT_2
    rules, reference = result.rules(0.7), weakref.ref(result)
    del result
    assert (reference(), len(rules)) == (None, 3)


def test_what_needs_spark_sql_says_so():
    with pytest.raises(local.InputError, match=r"where.*needs Spark"):
        local.to_baskets([["a"]], where="size(items) > 0")
    with pytest.raises(local.InputError, match="catalog table needs Spark"):
        local.read_baskets("shop.sales")
