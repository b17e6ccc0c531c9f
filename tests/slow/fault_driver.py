"""Run under spark-submit by test_cluster: mines while the test's own executors and Python workers are killed.

Arguments: the order lines, and the ids of the cluster's worker processes. Prints a JSON line for each run.
"""

import json
import sys
import threading
import time
from contextlib import suppress

import psutil
from pyspark.sql import SparkSession

import spark_fim as fim

OPTIONS = {"min_count": 300, "max_length": 3}
PASSES = {
    "son": ["pack", "census", "mine chunks", "count candidates"],
    "pcy": ["pack", "hash pairs", "count pairs", "count sets of up to 3"],
    "toivonen": ["pack", "mine sample", "count family and border"],
    "eclat": ["pack", "search", "rules", "save"],
}


def digest(result):
    with result:
        rules = result.rules(0.5, drop_redundant=True).selectExpr(
            "count(*)", "bit_xor(xxhash64(antecedent, consequent, lift))"
        )
        return [*result.itemsets.selectExpr("count(*)", "bit_xor(xxhash64(items, freq))").first(), *rules.first()]


def executors(workers):
    return [child for worker in workers for child in worker.children() if child.status() != psutil.STATUS_ZOMBIE]


def busy_python_workers(workers):
    forks = [fork for executor in executors(workers) for daemon in executor.children() for fork in daemon.children()]
    return [fork for fork in forks if fork.status() == psutil.STATUS_RUNNING]


def mine_with_a_kill(spark, baskets, algorithm, step, victims, output):
    tracker, killed, done = spark.sparkContext.statusTracker(), [], threading.Event()

    def strike():
        while not done.is_set() and not killed:
            with suppress(psutil.Error):
                if tracker.getActiveStageIds() and (found := victims()):
                    found[0].kill()
                    killed.append(found[0].pid)

    killer = threading.Thread(target=strike)

    def progress(name):
        if name == step and killer.ident is None:
            killer.start()

    settings = fim.Settings(small_items=1, block_items=200_000, parallelism=2)
    result = fim.mine(baskets, algorithm=algorithm, settings=settings, progress=progress, **OPTIONS)
    progress("rules")
    result.rules(0.5)
    progress("save")
    result.save(output, overwrite=True)
    found = digest(fim.load(spark, output))
    assert found == digest(result), "The saved itemsets differ from the mined ones."
    assert spark.read.parquet(f"{output}/itemsets").count() == found[0]
    done.set()
    assert killer.ident, f"{algorithm} has no pass named {step!r}."
    killer.join()
    return {"algorithm": result.report.algorithm, "step": step, "killed": bool(killed), "digest": found}


def main():
    spark = SparkSession.builder.getOrCreate()
    lines, workers = spark.read.parquet(sys.argv[1]), [psutil.Process(int(pid)) for pid in sys.argv[2:]]
    shuffled = [
        lines.groupBy("id").agg({"item": "collect_list"}).toDF("id", "items"),
        fim.to_baskets(lines, "id", "item"),
    ]
    turn = 0
    for algorithm, steps in PASSES.items():
        faults = [(step, executors) for step in steps] + [
            (steps[-1 if algorithm == "eclat" else -2], busy_python_workers)
        ]
        for step, victims in faults:
            while len(spark.sparkContext._jsc.sc().statusTracker().getExecutorInfos()) < 3:  # Two and the driver.
                time.sleep(0.2)
            outcome = mine_with_a_kill(
                spark, shuffled[turn % 2], algorithm, step, lambda v=victims: v(workers), f"{sys.argv[1]}-saved"
            )
            print(json.dumps(outcome | {"victim": victims.__name__}), flush=True)
            turn += 1


if __name__ == "__main__":
    main()
