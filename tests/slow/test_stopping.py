"""The real command, stopped from outside."""

import random
import signal
import time

import psutil
import pytest

import spark_fim as fim
from tests.slow.processes import kill_tree, run, started, wait_for
from tests.support import found

pytestmark = pytest.mark.slow


def test_an_overwrite_killed_at_random_moments_leaves_a_whole_result(spark, tmp_path):
    out, draw = tmp_path / "out", random.Random(1)

    def command(version):
        (tmp_path / "in.txt").write_text(f"a{version} b{version}\n")
        return [
            "spark-fim",
            "mine",
            tmp_path / "in.txt",
            "--min-count=1",
            "--min-confidence=1",
            "--output",
            out,
            "--overwrite",
            "--engine=spark",
        ]

    def saved_version():
        loaded = fim.load(spark, out)
        ((a, b),) = (items for items in found(loaded) if len(items) == 2)
        assert sorted(rule.consequent for rule in loaded.saved_rules.collect()) == [[a], [b]]
        return int(a[1:])

    assert run(command(0)).returncode == 0
    current, drafts = 0, lambda: set(out.glob("state/*/outgoing/0-itemsets"))
    for version in range(1, 6):
        before = drafts()
        with started(command(version), tmp_path / "log", TMPDIR=str(tmp_path)) as process:
            wait_for(lambda before=before: drafts() - before or process.poll() is not None, pause=0.01)
            time.sleep(draw.uniform(0, 0.5))
            kill_tree(process)
        current, previous = saved_version(), current
        assert current in (previous, version)
    assert run(command(9)).returncode == 0
    assert (saved_version(), drafts()) == (9, set())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_the_jobs_and_leaves_nothing_behind(tmp_path, number):
    (tmp_path / "in.txt").write_text("\n".join(" ".join(str(i) for i in range(40) if i != row) for row in range(40)))
    scratch, log = tmp_path / "scratch", tmp_path / "log"
    scratch.mkdir()
    endless = ["--min-count=2", "--kind=closed", "--max-itemsets=1e12", "--output", tmp_path / "out"]
    command = ["spark-fim", "mine", tmp_path / "in.txt", *endless, "--conf", f"spark.local.dir={scratch}"]
    with started(command, log) as process:
        wait_for(lambda: "census" in log.read_text())
        time.sleep(3)
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(number)
        assert process.wait(30) == 1
    assert log.read_text().splitlines()[-1] == "error: Interrupted. The work was cancelled."
    assert not [child for child in psutil.wait_procs(children, 30)[1] if child.status() != psutil.STATUS_ZOMBIE]
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["in.txt", "log", "scratch"]
