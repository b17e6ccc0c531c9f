"""Dividing work among tasks."""

from __future__ import annotations

from collections.abc import Sequence, Sized
from typing import TypeVar

Object = TypeVar("Object")

FEW_TASKS = 8  # So many cost little, whatever the work.


def tasks_worth_starting(loads: float, slots: int) -> int:
    """A load is the work that outweighs a task's fixed cost. More tasks than loads only add theirs."""
    return min(slots, max(int(loads), FEW_TASKS))


def tasks_with_work(objects: Sized, most: int) -> int:
    """No task goes without an object, unless there is none."""
    return max(min(len(objects), most), 1)


def even_runs(objects: Sequence[Object], runs: int) -> list[Sequence[Object]]:
    return [objects[len(objects) * at // runs : len(objects) * (at + 1) // runs] for at in range(runs)]
