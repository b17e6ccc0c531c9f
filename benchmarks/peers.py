"""One-machine miners, each in a process of its own. Loading and converting their input is not timed."""

import multiprocessing
import re
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

_PATIENCE_SECONDS = 120


def _lists(path):
    return pq.read_table(path)["items"].combine_chunks()


def pyfim(path, min_count):
    import fim

    baskets = [*_lists(path).to_pylist(), []]  # Without an empty basket, PyFIM drops items that are in all.
    start = time.perf_counter()
    found = fim.eclat(baskets, supp=-min_count, report="a")
    return time.perf_counter() - start, len(found)


def rusket(path, min_count, method):
    import rusket
    from scipy.sparse import csr_matrix

    lists = _lists(path)
    columns = lists.flatten().dictionary_encode().indices.to_numpy()
    matrix = csr_matrix((np.ones(len(columns), np.bool_), columns.copy(), lists.offsets.to_numpy().copy()))
    matrix.sort_indices()
    start = time.perf_counter()
    found = rusket.mine(matrix, min_support=(min_count - 0.5) / len(lists), method=method, use_colnames=False)
    return time.perf_counter() - start, len(found)


def kernel(path, min_count):
    """Our kernel on one core with no Spark, from raw lists to every itemset listed."""
    from spark_fim.encoding.vocabulary import encode_baskets
    from spark_fim.kernels.entries import expand
    from spark_fim.kernels.merging import merge_if_dense
    from spark_fim.kernels.search import search
    from spark_fim.kernels.search_state import NO_LIMIT, plain_goal

    def mine(lists, count):
        encoded = encode_baskets(lists, [])
        frequent = encoded.vocabulary.take(np.flatnonzero(encoded.vocabulary.counts >= count)).rarest_first()
        data = merge_if_dense(encoded.recoded(frequent.codebook), frequent.size)
        found = search(data, plain_goal(frequent.size, count), np.arange(frequent.size))
        return sum(itemsets.sets.rows for each in found for itemsets in expand(each.entries, 1, NO_LIMIT))

    lists = _lists(path)
    mine(lists, len(lists) // 50 if min_count < len(lists) // 50 else min_count)  # Loads the machine code.
    start = time.perf_counter()
    itemsets = mine(lists, min_count)
    return time.perf_counter() - start, itemsets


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
