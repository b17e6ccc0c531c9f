"""A simulation of more cores: real tasks are timed here, and their times replayed on that many slots.

It leaves out the network and a busy scheduler. Run as a module, with SLOTS and a folder, it measures one size.
"""

import heapq
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import spark_fim as fim
from benchmarks import data
from benchmarks.measure import same, start_session
from benchmarks.work import itemsets

SLOTS, ALGORITHMS = (2, 8, 64, 512), ("auto", "son", "pcy")
INPUT = data.Input("tall-10m", lambda spark: fim.generate(spark, 10**7).repartition(512))
_RUNS = 3


def slots(spark):
    """SIMULATED: 10M tall baskets in 512 files at 0.1%, with task times replayed on more slots."""
    path, answers = INPUT.path(spark), []
    for count in SLOTS:
        command = [sys.executable, "-m", "benchmarks.slots", str(count), path]
        for line in subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines():
            row = json.loads(line)
            answers.append(row.pop("answer"))
            yield row
    same(*answers)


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


def measure(slot_count, path):
    with tempfile.TemporaryDirectory() as folder:
        logging = {"enabled": "true", "dir": folder, "compress": "false"}
        conf = {f"spark.eventLog.{name}": value for name, value in logging.items()}
        spark = start_session("3g", conf=conf | {"spark.default.parallelism": slot_count})
        frame, runs = spark.read.parquet(path), {}
        for algorithm in ("auto", *ALGORITHMS * _RUNS):
            start = time.time()
            answer = itemsets(frame, min_support=0.001, algorithm=algorithm)
            runs.setdefault(algorithm, []).append((start, time.time(), answer))
        spark.stop()
        tasks = logged_tasks(folder)
    for algorithm, own in runs.items():
        replays = [replay(tasks, start, stop, slot_count) for start, stop, _ in own[-_RUNS:]]
        medians = {name: round(sorted(each[name] for each in replays)[_RUNS // 2], 2) for name in replays[0]}
        print(json.dumps({"case": algorithm, "slots": slot_count, **medians, "answer": own[0][2]}))


if __name__ == "__main__":
    measure(int(sys.argv[1]), sys.argv[2])
