"""Runs in other processes: each interface, a cold start, one core, and an older instruction set."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path

from benchmarks import data, mllib
from benchmarks.measure import BEST_FOR_MLLIB, in_turns, once, same, timed, versus
from benchmarks.work import CONFIDENCE, FEATURES, MODEL_FEATURES
from spark_fim.ml import FPGrowth

_ROOT = Path(__file__).resolve().parent.parent
_SUBMIT = ["spark-submit", "--driver-memory", "8g", "--conf", "spark.ui.enabled=false"]
_SUBMIT += [word for name, value in BEST_FOR_MLLIB.items() for word in ("--conf", f"{name}={value}")]
_LAUNCHERS = {"command": ["spark-fim"], "spark-submit": [*_SUBMIT, "jobs/command.py"]}
_BEYOND_MLLIB = (data.SHOPS[-1], "recommend")  # It tries every rule on every basket, for many minutes.
_AVX2_ONLY = ("env", "NUMBA_CPU_NAME=x86-64-v3", "NUMBA_CPU_FEATURES=")


def _run(*command, **variables):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"} | variables
    done = subprocess.run([*map(str, command)], cwd=_ROOT, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    return done.stdout


@contextmanager
def _other_session(spark, master, mode, wrapper=()):
    """Gives a function that runs a feature on a case in another process."""
    command = (*wrapper, sys.executable, "-m", "benchmarks.scripts.warm_job", master, mode)
    with subprocess.Popen(command, cwd=_ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def run(feature, case):
            print(json.dumps([feature, case.input.path(spark), case.min_count]), file=process.stdin, flush=True)
            return tuple(json.loads(process.stdout.readline()))

        process.stdout.readline()
        yield run


def _our_model(feature, frame, min_support):
    model = FPGrowth(minSupport=min_support, minConfidence=CONFIDENCE).fit(frame)
    with model.result:
        return MODEL_FEATURES[feature](model, frame)


def _mllib_model(feature, frame, min_support, partitions):
    model = mllib.fit(frame, min_support, partitions)
    if feature != "itemsets":  # Otherwise it would mine several times.
        model.freqItemsets.cache()
    answer = MODEL_FEATURES[feature](model, frame)
    frame.sparkSession.catalog.clearCache()
    return answer


def warm(spark):
    """Each feature, mining included, through the API, the estimator and Connect, against MLlib."""
    with _other_session(spark, "local[*]", "connect") as on_connect:
        for case, feature in product(data.SHOPS, FEATURES):
            frame, tuned = case.input.read(spark), mllib.tuned(spark, case)
            min_support = mllib.support(case.min_count, frame.count())
            runs = {
                "API": timed(partial(FEATURES[feature], frame, case.min_count)),
                "Connect": timed(partial(on_connect, feature, case)),
            }
            if feature in MODEL_FEATURES:
                runs["estimator"] = timed(partial(_our_model, feature, frame, min_support))
            if feature in MODEL_FEATURES and (case, feature) != _BEYOND_MLLIB:
                theirs = partial(_mllib_model, feature, frame, min_support, tuned.partitions)
                runs["MLlib"] = timed(theirs, long_seconds=mllib.PATIENCE_SECONDS)
            same(*(run.answer for run in runs.values()))
            yield _row(f"{case.title}: {feature}", {name: run.seconds for name, run in runs.items()}, "MLlib")


def _row(title, seconds, peer):
    """Each interface's time and, where the peer has the feature, how many times as fast it is."""
    ratios = {f"{name} x": seconds[peer] / each for name, each in seconds.items() if peer in seconds and name != peer}
    figures = {f"{name} s": each for name, each in seconds.items()} | ratios
    return {"case": title} | {name: round(figure, 2) for name, figure in figures.items()}


def _commands(path, min_count, folder):
    mine, saved = ("mine", path, "--min-count"), f"{folder}/rules"
    return {
        "rules": (*mine, min_count, "--min-confidence", CONFIDENCE, "--output", saved),
        "recommend": ("recommend", saved, path, "--output", f"{folder}/recommended"),
        "closed": (*mine, min_count, "--kind", "closed"),
        "top-k": ("mine", path, "--top-k", 1000, "--min-length", 2),
        "groups": (*mine, min_count // 2, "--group-by", "store"),
        "profile": ("profile", path),
        "report": ("report", saved, "--output", f"{folder}/page.html"),
    }


def cold(spark):
    """Each feature through the command line and spark-submit, against an MLlib job. One run each, Spark included."""
    for case in data.SHOPS:
        path, seconds = case.input.path(spark), {}
        for name, launcher in _LAUNCHERS.items():
            with tempfile.TemporaryDirectory() as folder:
                for feature, words in _commands(path, case.min_count, folder).items():
                    seconds.setdefault(feature, {})[name] = once(partial(_run, *launcher, *words)).seconds
        settings = mllib.support(case.min_count, case.input.read(spark).count()), mllib.tuned(spark, case).partitions
        with tempfile.TemporaryDirectory() as folder:
            for feature in ("rules", "recommend"):
                job = partial(_run, *_SUBMIT, "benchmarks/scripts/mllib_job.py", feature, path, folder, *settings)
                if (case, feature) != _BEYOND_MLLIB:
                    seconds[feature]["MLlib"] = once(job).seconds
        yield from (_row(f"{case.title}: {feature}", each, "MLlib") for feature, each in seconds.items())


def start_up(_spark):
    """A cold `spark-fim mine` of Groceries with rules, against importing its libraries, and with no kernel cached."""
    words = ("spark-fim", "mine", data.GROCERIES_FILE, "--min-support", "0.001", "--min-confidence", CONFIDENCE)
    imports = partial(_run, sys.executable, "-c", "import numba, pandas, pyarrow")
    later, bare = (run.seconds for run in in_turns(partial(_run, *words), imports))
    yield versus("cold command", later, bare, "imports", must=round(1 / 3, 2), aim=0.5)
    with tempfile.TemporaryDirectory() as cache:
        first = once(partial(_run, *words, SPARK_FIM_CACHE_DIR=cache)).seconds
    yield versus("with an empty cache", first, later, "later runs", **{"added s": round(first - later, 1)})


def cores(spark):
    """Two cores against one on tall data, beside the bare crossing. `taskset` confines the JVM and its workers."""
    with (
        _other_session(spark, "local[1]", "classic", ("taskset", "-c", "0")) as on_one,
        _other_session(spark, "local[2]", "classic", ("taskset", "-c", "0,1")) as on_two,
    ):
        for case in (data.TALLER, data.TALL):
            works = (partial(run, work, case) for work in ("itemsets", "crossing") for run in (on_two, on_one))
            two, one, bare_two, bare_one = in_turns(*works)
            same(one.answer, two.answer)
            bare = {"bare crossing's ratio": round(bare_one.seconds / bare_two.seconds, 2)}
            yield versus(case.title, two.seconds, one.seconds, "one core", must=1.7, **bare)


def avx2(spark):
    """The standard cases with the kernels compiled for AVX2 alone, against this machine's own instructions."""
    with (
        _other_session(spark, "local[*]", "classic", _AVX2_ONLY) as on_avx2,
        _other_session(spark, "local[*]", "classic") as on_native,
    ):
        for case in (*data.STANDARD, data.TALLER):
            old, native = in_turns(*(partial(run, "itemsets", case) for run in (on_avx2, on_native)), rounds=3)
            same(old.answer, native.answer)
            yield versus(case.title, old.seconds, native.seconds, "native")
