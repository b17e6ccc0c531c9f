"""What a step can know of the task that runs it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

Step = Callable[[Iterator[Any]], Iterable[Any]]

Ledger = Counter[tuple[Any, ...]]
"""Figures that tasks note beside their stream. They add up across tasks and shuffles, and reach the driver."""


class Task(NamedTuple):
    number: int
    ledger: Ledger


_current: ContextVar[Task] = ContextVar("task")


def begin_task(number: int) -> Task:
    _current.set(task := Task(number, Counter()))
    return task


def current_task() -> Task:
    return _current.get()


def apply_steps(steps: Sequence[Step], objects: Iterator[Any]) -> Iterator[Any]:
    for step in steps:
        objects = iter(step(objects))
    return objects


def leave_out(cause: str, rows: int) -> None:
    """Note input that will not be mined."""
    if rows:
        current_task().ledger["left out", cause] += int(rows)


def left_out(ledger: Ledger) -> dict[str, int]:
    return dict(sorted((key[1], rows) for key, rows in ledger.items() if key[0] == "left out"))
