"""Every floor and budget of the engine."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np

from spark_fim.errors import check_between, check_whole


def setting(default: Any, help: str) -> Any:
    """A dataclass field that is also a flag of the command line."""
    return field(default=default, metadata={"help": help})


def use_python_numbers(settings: Any) -> None:
    """NumPy's scalars in a frozen dataclass would overflow, and have no JSON."""
    for each in fields(settings) if is_dataclass(settings) else ():
        if isinstance(value := getattr(settings, each.name), np.number | np.bool_):
            object.__setattr__(settings, each.name, value.item())


@dataclass(frozen=True)
class Settings:
    """How a run uses memory and the cluster. No setting changes an answer.

    The defaults keep a Python worker under 1 GB. An "item" below is one item in one basket.
    """

    parallelism: int | None = setting(
        None, "Tasks that can run at once. By default the session or the machine is asked."
    )
    checkpoint_dir: str | None = setting(
        None, "Keep working data as files in this folder, for platforms that forbid `persist`."
    )
    block_items: int = setting(4_000_000, "Items packed into one block.")
    small_items: int = setting(
        4_000_000, "Data up to this size passes through the driver to every task, with no shuffle."
    )
    task_items: int = setting(68_000_000, "Items that one task holds at once, counting each basket as three more.")
    driver_counts: int = setting(
        8_000_000, "Partial counts that the driver adds up itself. Larger sums are reduced on the executors."
    )
    reducer_counts: int = setting(12_000_000, "Partial counts that one task adds up.")
    triangle_items: int = setting(
        4_096, "Pairs of up to this many frequent items are counted in a triangle, and sparsely beyond."
    )
    slice_candidates: int = setting(8_000_000, "Candidates counted in one pass.")
    max_candidates: int = setting(20_000_000, "Itemsets that a level-wise miner or the driver may hold.")
    max_frequent_items: int = setting(5_000_000, "Frequent items that the driver may hold, summed over groups.")
    max_subset_items: int = setting(
        1_000_000_000,
        "Items, before duplicates go, in the subsets counted for the rules of a result that omits subsets.",
    )
    max_splits: int = setting(64, "Oversized projections that one search may split again.")
    bitmap_bytes: int = setting(
        1 << 27, "Past this size, a closed or maximal search scans rows instead of building a bitmap for every item."
    )
    bucket_bytes: int = setting(1 << 26, "Memory for a task's hash tables in the PCY family, at 4 bytes a bucket.")
    target_local_count: int = setting(100, "SON uses as many chunks as keeps each chunk's threshold at or above this.")
    min_local_count: int = setting(30, "SON lowers a request for chunks whose threshold would fall below this.")
    memory_bytes: int | None = setting(None, "Data that spark_fim.local may hold. By default, half of the memory.")

    def __post_init__(self) -> None:
        for each in fields(self):
            if each.name != "checkpoint_dir":
                check_whole(each.name, getattr(self, each.name), optional=each.default is None)
        if self.checkpoint_dir is not None:
            object.__setattr__(self, "checkpoint_dir", os.fspath(self.checkpoint_dir))
        use_python_numbers(self)
        # The kernels index a task's items with 32 bits, and an item's partners with 24.
        for name, bits in (("block_items", 28), ("small_items", 28), ("task_items", 31), ("max_frequent_items", 24)):
            check_between(name, getattr(self, name), 1, 2**bits)
