"""Whether a command runs in this process or on Spark."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from spark_fim.cli.arguments import Arguments
from spark_fim.cli.signals import cancel_on_signals
from spark_fim.cli.terminal import Terminal
from spark_fim.errors import InputError, NeedsSparkError
from spark_fim.runners.arrow_files import list_files
from spark_fim.runners.choice import has_pyspark, require_pyspark, spark_runner, under_spark_submit
from spark_fim.runners.filesystem import is_local
from spark_fim.runners.protocol import Runner
from spark_fim.runners.threads import ThreadRunner
from spark_fim.settings import Settings

_SPARK_FLAGS = ("master", "remote", "memory", "conf", "checkpoint_dir")
_BUDGET_PER_INPUT_BYTE = 4  # Compressed files grow about this much when packed.


def on_an_engine(
    arguments: Arguments,
    terminal: Terminal,
    work: Callable[[Runner], None],
    *,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
) -> None:
    engine, local = arguments.get("engine"), ThreadRunner(Settings(**arguments.group("budgets")))
    spark_flags = [name for name in _SPARK_FLAGS if arguments.get(name)]
    if engine == "local" and spark_flags:
        raise InputError(f"--{spark_flags[0].replace('_', '-')} is for Spark, so it cannot go with --engine local.")
    has_spark = has_pyspark()
    if engine is None:
        is_asked = spark_flags or under_spark_submit() or os.environ.get("SPARK_REMOTE")
        paths = [*inputs, *outputs, arguments.get("output", "")]
        engine = "spark" if is_asked or (has_spark and not _suits(local, inputs, paths)) else None
    if engine != "spark":
        try:
            with cancel_on_signals():
                return work(local)
        except NeedsSparkError:
            if engine == "local" or not has_spark:
                raise
        terminal.progress("this job needs Spark, so it starts again there")
    require_pyspark()
    from spark_fim.cli.session import open_session

    with open_session(arguments) as spark:
        return work(spark_runner(spark))


def _suits(local: ThreadRunner, inputs: Sequence[str], paths: Sequence[str]) -> bool:
    if not all(map(is_local, paths)):
        return False
    sizes = (size for path in inputs for size in (list_files(path) or {}).values())
    return sum(sizes) * _BUDGET_PER_INPUT_BYTE <= local.budget
