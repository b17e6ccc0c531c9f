"""Compiling every kernel ahead of time, into the Python environment."""

from __future__ import annotations

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from spark_fim import mining, partnering, profiling
from spark_fim.algorithms import ALGORITHMS, SON, Apriori
from spark_fim.errors import FimError, InputError
from spark_fim.io.generating import generate
from spark_fim.kernels.jit import KERNELS
from spark_fim.recommender import Recommender
from spark_fim.rules.evaluation import evaluate
from spark_fim.runners import machine
from spark_fim.runners.threads import ThreadRunner
from spark_fim.settings import Settings

_COMPILE = "import sys; from spark_fim.compiling import compile_listed; compile_listed(sys.argv[1])"


def compile_kernels(progress: Callable[[str], None] = lambda _: None) -> Path:
    """Store every kernel for the usual processors of this architecture. Returns the folder."""
    from spark_fim.kernels import cache, processors

    folder = cache.environment_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}. Run this as the environment's owner.") from None
    progress("find each kernel's types")
    exercise()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "signatures").write_bytes(pickle.dumps({n: k.compiled.signatures for n, k in KERNELS.items()}))
        progress(f"compile for {len(processors.usual())} kinds of processor")
        with ThreadPoolExecutor(machine.cores()) as pool:
            list(pool.map(partial(_compile_for, scratch), processors.usual()))
        for stale in folder.glob("spark_fim.*"):
            stale.unlink()
        for file in Path(scratch).glob("spark_fim.*"):
            Path(shutil.copyfile(file, folder / file.name)).chmod(0o644)
    return folder


def _compile_for(scratch: str, processor: tuple[str, str]) -> None:
    """Numba takes its target from the environment, once. The code is never run here, so any processor can be it."""
    variables = {"NUMBA_CPU_NAME": processor[0], "NUMBA_CPU_FEATURES": processor[1], "SPARK_FIM_CACHE_DIR": scratch}
    command = [sys.executable, "-c", _COMPILE, os.path.join(scratch, "signatures")]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        raise FimError(f"Compiling for {processor[0]} failed: {done.stderr[-800:]}")


def compile_listed(path: str) -> None:
    import_module("spark_fim.kernels.internals").ignore_stored_code()
    for name, signatures in pickle.loads(Path(path).read_bytes()).items():
        for signature in signatures:
            KERNELS[name].compiled.compile(signature)


def exercise() -> None:
    """Small jobs that between them call every kernel."""
    runner = ThreadRunner()
    few, many = (generate(runner, 2000, items=items, patterns=items).collect() for items in (30, 9000))
    lines = pa.table({"order": np.arange(200) // 4, "item": np.arange(200) % 7})
    mine: Callable[..., Any] = partial(mining.mine, runner, max_length=4)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for algorithm in [*ALGORITHMS, SON(local="eclat"), Apriori("hash-tree")]:
            mine(few, 0.1, algorithm=algorithm, settings=Settings(small_items=1, driver_counts=1))
        for algorithm in ("son", "pcy", "eclat"):
            mine(many, min_count=2, algorithm=algorithm, settings=Settings(small_items=1))
        mine(lines, 0.1, basket_col="order", item_col="item")
        mine(lines.append_column("paid", [np.ones(200)]), 0.1, basket_col="order", item_col="item", value_col="paid")
        profiling.profile(runner, few)
        for baskets in (few, many):
            Recommender(partnering.partners(runner, baskets, settings=Settings(small_items=1))).recommend(range(9))
        for kind in ("all", "closed"):
            result = mine(few, 0.1, kind=kind, algorithm="apriori")
            evaluate(runner, result.rules(0.1, max_consequent=2, measures="all", drop_redundant=True), few)
