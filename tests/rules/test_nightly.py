"""A reader keeps answering from one whole result while a job replaces it."""

import runpy
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date, timedelta

import pytest

from spark_fim import Recommender, local
from tests.support import ROOT


def answer(path):
    return tuple(sorted(each.item for each in Recommender.load(path).recommend(["tea"], label=True)))


@contextmanager
def reading(path, pause):
    """Gives the set of answers that a reader, which loads again and again, has had."""
    answers, done = set(), threading.Event()

    def read():
        while not done.wait(pause):
            answers.add(answer(path))

    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(read)
        try:
            yield answers
        finally:
            done.set()
        reader.result()


@pytest.mark.slow
def test_the_nightly_example_serves_the_last_90_days(spark, tmp_path):
    run_night = runpy.run_path(str(ROOT / "examples" / "nightly.py"))["run_night"]
    orders, result = tmp_path / "orders.csv", str(tmp_path / "partners")

    def night(days, partner):
        orders.write_text(f"order,product\n1,tea\n1,{partner}\n2,tea\n2,{partner}\n3,milk\n")
        run_night(spark, date(2025, 1, 1) + timedelta(days), orders, str(tmp_path / "history"), result)
        return answer(result)

    expected = [("jam",), ("bun", "jam"), ("bun", "scone")]
    first = night(0, "jam")
    with reading(result, 0.05) as answers:
        assert [first, night(89, "bun"), night(90, "scone")] == expected
    assert set(expected[:2]) <= answers <= set(expected)


def test_rules_and_names_always_come_from_the_same_save(tmp_path):
    found = [local.partners([["tea", f"a{number}", f"b{number}"]] * 2) for number in range(2)]

    def save(number):
        names = {f"a{number}": f"A{number}", f"b{number}": f"B{number}"}
        local.save_rules(found[number], tmp_path, names=names, overwrite=True)

    save(0)
    with reading(tmp_path, 0) as answers:
        for number in range(24):
            save(number % 2)
    assert answers
    assert answers <= {("A0", "B0"), ("A1", "B1")}
