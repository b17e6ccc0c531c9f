"""The estimator, Connect, the command line and spark-submit; starting cold; and using two cores."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import data
from benchmarks.measure import same, sums, timed, versus
from benchmarks.mining import mllib_run
from spark_fim.ml import FPGrowth

_ROOT = Path(__file__).resolve().parent.parent
_GROCERIES = data.PUBLIC / "real" / "groceries.csv"

_BARE_JOB = """
from pyspark.sql import SparkSession
spark = SparkSession.builder.master("local[*]").config("spark.ui.enabled", "false").getOrCreate()
spark.range(10).mapInArrow(lambda batches: batches, "id long").collect()
spark.stop()
"""

_WARM_RUN = """
import sys
from functools import partial
from benchmarks.measure import ours, start_session, timed
spark = start_session("4g", sys.argv[1], connect=sys.argv[2] == "connect")
for path, count in zip(sys.argv[3::2], sys.argv[4::2]):
    print(timed(partial(ours, spark.read.parquet(path), min_count=int(count))).seconds)
spark.stop()
"""


def _run(*command, **variables):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"} | variables
    done = subprocess.run([*map(str, command)], cwd=_ROOT, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def _warm_seconds(master, mode, *paths_and_counts, pinned=()):
    """Our time on each input, in a session of its own."""
    return [
        float(line) for line in _run(*pinned, sys.executable, "-c", _WARM_RUN, master, mode, *paths_and_counts).split()
    ]


def _estimator(frame, min_support):
    model = FPGrowth(minSupport=min_support).fit(frame)
    with model.result:
        return sums(model.freqItemsets)


def interfaces(spark):
    """Each interface against warm MLlib. The command line and spark-submit also start Spark and save."""
    cases = (data.STANDARD[0], data.TALL)
    inputs = [each for case in cases for each in (case.input.path(spark), case.min_count)]
    for case, on_connect in zip(cases, _warm_seconds("local[*]", "connect", *inputs), strict=True):
        frame, (theirs, _) = case.input.read(spark), mllib_run(spark, case)
        fitted = timed(partial(_estimator, frame, (case.min_count - 0.5) / frame.count()))
        same(fitted.answer, theirs.answer)
        seconds = {"estimator": fitted.seconds, "Connect": on_connect}
        with tempfile.TemporaryDirectory() as folder:
            flags = (case.input.path(spark), "--min-count", case.min_count, "--output", f"{folder}/out", "--overwrite")
            for name, launcher in (
                ("command", ("spark-fim", "mine")),
                ("spark-submit", ("spark-submit", "jobs/mine.py")),
            ):
                seconds[f"{name}, cold"] = timed(partial(_run, *launcher, *flags), repeats=0).seconds
        yield from (
            versus(f"{case.title}: {name}", each, theirs.seconds, "MLlib, warm") for name, each in seconds.items()
        )


def start_up(_spark):
    """A cold `spark-fim mine` of Groceries against a bare PySpark job, and what compiling adds."""
    mine = partial(_run, "spark-fim", "mine", _GROCERIES, "--min-support", "0.001")
    with tempfile.TemporaryDirectory() as cache:
        first = timed(partial(mine, SPARK_FIM_CACHE_DIR=cache), repeats=0).seconds
        later = timed(partial(mine, SPARK_FIM_CACHE_DIR=cache)).seconds
    bare = timed(partial(_run, sys.executable, "-c", _BARE_JOB)).seconds
    yield versus("cold command", later, bare, "bare job", **{"added s": round(later - bare, 1)})
    yield versus("first ever, compiling", first, later, "later runs", **{"added s": round(first - later, 1)})


def cores(spark):
    """Two cores against one on 5M tall baskets. `taskset` confines the JVM and its workers alike."""
    path = data.TALL_5M.path(spark)
    (one,), (two,) = (
        _warm_seconds(f"local[{count}]", "classic", path, 5000, pinned=("taskset", "-c", f"0-{count - 1}"))
        for count in (1, 2)
    )
    yield versus("tall, 5M at 0.1%", two, one, "one core", must=1.7)
