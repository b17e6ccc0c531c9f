"""Spark's default 1 GB heap survives more than a gigabyte going each way, and workers stay under 1 GB."""

import json
import sys

import pytest

from tests.slow.processes import run

EITHER = ["collect", "shuffle", "long_items", "long_rows", "checkpoint", "store"]
JOBS = [(job, "classic") for job in ["deal", *EITHER]] + [(job, "connect") for job in ["deal_some", *EITHER]]
JOBS += [("deal", "cluster"), ("store", "cluster")]


@pytest.mark.slow
@pytest.mark.parametrize(("job", "kind"), JOBS)
def test_the_default_heap_survives(job, kind, tmp_path):
    done = run([sys.executable, "tests/slow/heap_driver.py", job, str(tmp_path), kind], SPARK_WORKER_DIR=str(tmp_path))
    assert done.returncode == 0, done.stderr[-3000:]
    outcome = json.loads(done.stdout.splitlines()[-1])
    assert outcome["right"]
    assert outcome["worker_mb"] < 1000
