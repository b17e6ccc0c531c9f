"""One-machine miners, each in a process of its own. Loading and converting their input is not timed."""

import multiprocessing
import re
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from benchmarks.measure import timed

_PATIENCE_SECONDS = 120
_ONE_RUN_SECONDS = 2  # Where PyFIM takes longer, rusket is well ahead of it.


def _lists(path):
    return pq.read_table(path)["items"].combine_chunks()


def pyfim(path, min_count):
    import fim

    baskets = [*_lists(path).to_pylist(), []]  # Without an empty basket, PyFIM drops items that are in all.
    return timed(lambda: len(fim.eclat(baskets, supp=-min_count, report="a")), long_seconds=_ONE_RUN_SECONDS)


def rusket(path, min_count, method):
    import rusket
    from scipy.sparse import csr_matrix

    lists = _lists(path)
    columns = lists.flatten().dictionary_encode().indices.to_numpy()
    matrix = csr_matrix((np.ones(len(columns), np.bool_), columns.copy(), lists.offsets.to_numpy().copy()))
    matrix.sort_indices()
    mine = partial(rusket.mine, matrix, min_support=(min_count - 0.5) / len(lists), method=method, use_colnames=False)
    return timed(lambda: len(mine()))


def in_process(path, min_count):
    from spark_fim import local

    table = pq.read_table(path)
    work = partial(local.mine, table, min_count=min_count)
    work()  # Loads the machine code.
    return timed(lambda: len(work().itemsets))


# Each one's fastest method. rusket's Eclat takes four times as long as its FP-growth.
RIVALS = {"PyFIM eclat": (pyfim,), "rusket fpgrowth": (rusket, "fpgrowth")}


def _with_memory(peer, arguments):
    outcome = peer(*arguments)
    # getrusage would report the parent's peak, which a new process inherits.
    return *outcome, int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) >> 10


def run(peer, *arguments):
    """Seconds, itemsets and peak MB, or None if the peer takes over two minutes or dies."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(_with_memory, (peer, arguments)).get(_PATIENCE_SECONDS)
        except multiprocessing.TimeoutError:
            return None
