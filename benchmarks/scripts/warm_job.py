"""A warm session, started with `MASTER classic|connect`, that runs a feature for each line of standard input."""

import json
import sys

from benchmarks.measure import start_session
from benchmarks.passes import rows_in
from benchmarks.work import FEATURES, warm_up

master, mode = sys.argv[1:]
spark = start_session("3g", master, connect=mode == "connect")
warm_up(spark)
frames, works = {}, FEATURES | {"crossing": lambda frame, _: rows_in(frame)}
print("ready", flush=True)
for feature, path, min_count in map(json.loads, sys.stdin):
    if path not in frames:
        frames[path] = spark.read.parquet(path)
    print(json.dumps(works[feature](frames[path], min_count)), flush=True)
spark.stop()
