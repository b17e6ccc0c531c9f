"""Storage and installations that cannot work are refused, with the way out."""

import re
import sys

import pytest

import spark_fim
from spark_fim.runners.choice import spark_runner
from spark_fim.runners.spark import requirements, shipping
from tests.support import D, tiny


@pytest.mark.core
@pytest.mark.parametrize("path", ["dbfs:/x", "nowhere:///x"])  # No library knows these, so nothing connects.
def test_an_unknown_scheme_is_never_a_local_folder(fim, path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = fim.mine([["a"]], min_count=1)
    calls = [result.save, fim.load, fim.read_baskets]
    if fim.name == "spark":
        calls.append(lambda path: fim.mine(fim.frame(D), min_count=2, settings=tiny(checkpoint_dir=path)))
    for call in calls:
        with pytest.raises(spark_fim.InputError, match=path.partition(":")[0]):
            call(path)
    assert not list(tmp_path.iterdir())


@pytest.mark.core
def test_executors_with_another_version_are_named(spark, monkeypatch):
    monkeypatch.setattr(shipping, "__version__", "9.9")
    with pytest.raises(
        spark_fim.FimError, match=rf"has version {re.escape(spark_fim.__version__)}\. Install spark_fim"
    ):
        spark_runner(spark).deal([0], 1).collect()


def test_a_pandas_too_old_for_spark_is_refused_before_it_starts(monkeypatch):
    monkeypatch.setattr("pandas.__version__", "0.9")
    with pytest.raises(spark_fim.FimError, match=r"(?s)Pandas >= .* Run: pip install 'pyspark\[sql\]=="):
        requirements.check_libraries.__wrapped__()


@pytest.mark.slow
def test_remote_without_grpc_names_the_extra(tmp_path):
    from tests.slow.processes import run

    command = ["mine", "examples/bakery.csv", "--min-support", "0.1", "--remote", "sc://127.0.0.1:1"]
    (tmp_path / "grpc.py").write_text("raise ImportError('No module named grpc')")
    done = run([sys.executable, "-m", "spark_fim", *command], PYTHONPATH=str(tmp_path))
    assert (done.returncode, "pip install 'pyspark[connect]==" in done.stderr) == (1, True), done.stderr


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="threads are counted on Linux only")
def test_the_daemon_has_one_thread_when_it_forks():
    from tests.slow.processes import run

    program = """
import os, spark_fim
runner = spark_fim.runners.choice.spark_runner(spark_fim.session(memory="512m"))
print(runner.deal([0], 1).map(lambda _: len(os.listdir(f"/proc/{os.getppid()}/task"))).collect())
"""
    done = run([sys.executable, "-c", program])
    assert done.stdout.strip() == "[1]", done.stderr
