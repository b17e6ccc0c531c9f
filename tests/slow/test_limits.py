"""Explosions and large inputs on Spark's default 1 GB heap, under caps on memory and time."""

import json
import sys

import pytest

from tests.slow.processes import run

pytestmark = pytest.mark.slow


def seconds(job, scale=1):
    done = run([sys.executable, "-m", "tests.slow.limits_driver", job, str(scale)])
    assert done.returncode == 0, done.stderr[-3000:]
    outcome = json.loads(done.stdout.splitlines()[-1])
    assert outcome["worker_mb"] < 1000
    return outcome["seconds"]


@pytest.mark.parametrize(("job", "cap"), [("closed", 15), ("maximal", 15), ("closed_at_1", 15), ("rules", 10)])
def test_an_explosion_is_refused_in_time(job, cap):
    assert seconds(job) < cap


@pytest.mark.parametrize("job", ["urls", "empty", "long_baskets", "many_itemsets", "one_customer"])
def test_ten_times_the_input_fits_and_takes_about_ten_times_as_long(job):
    assert seconds(job, 10) < min(15 * seconds(job), 180)
