"""Large catalogues and many rules, on Spark's default 1 GB heap. The driver checks some answers by brute force."""

import json
import sys

import pytest

from tests.slow.processes import run

JOBS = [("recommend", 4_900_000), ("recommend", 25_000_000), ("partners", 20_000_000), ("customers", 5_000_000)]


@pytest.mark.slow
@pytest.mark.parametrize(("job", "size"), JOBS)
def test_the_answer_is_right_and_workers_stay_under_a_gigabyte(job, size, tmp_path):
    done = run([sys.executable, "-m", "tests.slow.catalogue_driver", job, str(size), str(tmp_path)])
    assert done.returncode == 0, done.stderr[-3000:]
    assert json.loads(done.stdout.splitlines()[-1])["worker_mb"] < 1000
