"""The context that the passes of one run share."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count
from typing import TypeVar

from spark_fim.errors import SourceChangedError
from spark_fim.report import Pass, Report
from spark_fim.runners.dealing import tasks_worth_starting
from spark_fim.runners.protocol import Runner
from spark_fim.runners.storage import Storage
from spark_fim.settings import Settings

logger = logging.getLogger("spark_fim")

Progress = Callable[[str], None]
Outcome = TypeVar("Outcome")

_ATTEMPTS = 3
_ITEMS_PER_TASK = 2_000_000  # A smaller task costs the driver more than it saves.


@dataclass
class Run:
    runner: Runner
    settings: Settings
    progress: Progress | None = None
    """Called with the name of each pass as it starts."""
    report: Report = field(default_factory=Report)
    input_tasks: int = 0
    scan_tasks: int = 1  # That read the blocks in each pass.

    def __post_init__(self) -> None:
        self.scratch = Storage(self.settings.checkpoint_dir, is_brief=True)  # Freed when mining ends.
        self.results = Storage(self.settings.checkpoint_dir)  # Freed with the result.

    @property
    def slots(self) -> int:
        """Tasks that can run at once."""
        return self.settings.parallelism or self.runner.slots(self.input_tasks)

    def tasks_for(self, items: float, least: float = 1) -> int:
        """Tasks for the work of reading so many items, and `least` if memory needs more."""
        return max(tasks_worth_starting(items / _ITEMS_PER_TASK, self.slots), math.ceil(least))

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
        run = replace(template, report=Report(engine=template.runner.name, attempts=number))
        try:
            return attempt(run)
        except BaseException as error:
            run.free()
            if not isinstance(error, SourceChangedError) or number == _ATTEMPTS:
                raise
            logger.warning("The input changed between passes. Starting again.")
    raise AssertionError
