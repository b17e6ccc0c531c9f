"""Large and lopsided inputs on Spark's default 1 GB heap, at one size and at ten times that."""

import json
import sys

import pytest

from tests.slow.processes import run


def outcome(job, folder, scale):
    (folder := folder / str(scale)).mkdir()
    done = run([sys.executable, "-m", "tests.io.limits_driver", job, str(folder), str(scale)])
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.slow
@pytest.mark.parametrize("job", ["one_key", "one_key_with_values", "onehot", "urls", "unknown_size", "folders"])
def test_ten_times_the_input_fits_and_takes_at_most_ten_times_as_long(job, tmp_path):
    usual, large = outcome(job, tmp_path, 1), outcome(job, tmp_path, 10)
    assert large["worker_mb"] < 1000
    assert large["seconds"] < min(10 * usual["seconds"], 180)
    if job.startswith("one_key"):
        assert "order=0 has 36,000,000 of the 40,000,000" in large["notes"][0]
