"""A simulation of more cores: real tasks are timed here, and their times replayed on that many slots.

It leaves out the network and a busy scheduler. It runs in a session of its own, which logs its tasks.
"""

import heapq
import json
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from unittest import mock

import spark_fim as fim
from benchmarks import data
from benchmarks.measure import same, start_session
from benchmarks.work import itemsets
from spark_fim.runners.spark.runner import SparkRunner

SLOTS, ALGORITHMS = (2, 8, 64, 512), ("auto", "son", "pcy")
INPUT = data.Input("tall-10m", lambda spark: fim.generate(spark, 10**7).repartition(512))
_RUNS = 3


def slots(spark):
    """SIMULATED: 10M tall baskets in 512 files at 0.1%, with task times replayed on more slots."""
    command = [sys.executable, "-m", "benchmarks.slots", INPUT.path(spark)]
    return map(json.loads, subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines())


def replay(tasks, start, stop, slot_count):
    """Stages run one after another. All the time in which no task ran is the driver's, and stays as it was."""
    tasks = sorted(task for task in tasks if start <= task[0] <= stop)
    busy, reached, stages = 0, start, {}
    for launched, finished, stage in tasks:
        busy, reached = busy + max(finished - max(launched, reached), 0), max(reached, finished)
        stages.setdefault(stage, []).append(finished - launched)
    seconds = stop - start - busy
    for durations in stages.values():
        free_at = [0.0] * slot_count
        for duration in durations:
            heapq.heapreplace(free_at, free_at[0] + duration)
        seconds += max(free_at)
    return {"replayed s": seconds, "task s": sum(map(sum, stages.values())), "tasks": len(tasks)}


def logged_tasks(folder):
    files = [file for file in Path(folder).rglob("*") if file.is_file() and not file.name.startswith(".")]
    events = (json.loads(line) for file in files for line in file.read_text().splitlines() if "TaskEnd" in line[:50])
    return [(e["Task Info"]["Launch Time"] / 1e3, e["Task Info"]["Finish Time"] / 1e3, e["Stage ID"]) for e in events]


def measure(path):
    with tempfile.TemporaryDirectory() as folder:
        logging = {"enabled": "true", "dir": folder, "compress": "false"}
        spark = start_session("3g", conf={f"spark.eventLog.{name}": value for name, value in logging.items()})
        frame, runs = spark.read.parquet(path), {}
        # The sizes take turns, after two runs to warm up.
        for algorithm, count in [("auto", 64)] * 2 + [*product(ALGORITHMS, SLOTS)] * _RUNS:
            with mock.patch.object(SparkRunner, "slots", return_value=count):
                start = time.time()
                answer = itemsets(frame, min_support=0.001, algorithm=algorithm)
            runs.setdefault((algorithm, count), []).append((start, time.time(), answer))
        spark.stop()
        tasks = logged_tasks(folder)
    same(*(answer for own in runs.values() for _, _, answer in own))
    for algorithm, count in product(ALGORITHMS, SLOTS):
        replays = [replay(tasks, start, stop, count) for start, stop, _ in runs[algorithm, count][-_RUNS:]]
        medians = {name: round(sorted(each[name] for each in replays)[_RUNS // 2], 2) for name in replays[0]}
        print(json.dumps({"case": algorithm, "slots": count, **medians}))


if __name__ == "__main__":
    measure(sys.argv[1])
