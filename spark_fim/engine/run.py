"""The context that the passes of one run share."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count
from typing import TypeVar

from pyspark.sql import SparkSession

from spark_fim.engine.report import Pass, Report
from spark_fim.engine.session import parallelism
from spark_fim.engine.settings import Settings
from spark_fim.engine.storage import Storage
from spark_fim.errors import SourceChangedError

logger = logging.getLogger("spark_fim")

Progress = Callable[[str], None]
Outcome = TypeVar("Outcome")

_ATTEMPTS = 3


@dataclass
class Run:
    spark: SparkSession
    settings: Settings
    progress: Progress | None = None
    """Called with the name of each pass as it starts."""
    report: Report = field(default_factory=Report)
    input_partitions: int = 0

    def __post_init__(self) -> None:
        self.scratch = Storage(self.settings.checkpoint_dir)  # Freed when mining ends.
        self.results = Storage(self.settings.checkpoint_dir)  # Freed with the result.

    @property
    def workers(self) -> int:
        return self.settings.parallelism or parallelism(self.spark, self.input_partitions)

    @contextmanager
    def step(self, name: str, candidates: int = 0) -> Iterator[Pass]:
        """Announce a pass, time it, and add it to the report."""
        if self.progress:
            self.progress(name)
        record, start = Pass(name, int(candidates)), time.perf_counter()
        yield record
        record.seconds = round(time.perf_counter() - start, 4)
        self.report.passes.append(record)
        logger.info("%s: %.2f s", name, record.seconds)

    def free(self) -> None:
        self.results.free()
        self.scratch.free()


def with_retries(template: Run, attempt: Callable[[Run], Outcome]) -> Outcome:
    """If the source changes under a run, pack it again and start over. A failed run leaves nothing cached."""
    for number in count(1):
        run = replace(template, report=Report(attempts=number))
        try:
            return attempt(run)
        except BaseException as error:
            run.free()
            if not isinstance(error, SourceChangedError) or number == _ATTEMPTS:
                raise
            logger.warning("The input changed between passes. Starting again.")
    raise AssertionError
