"""Dividing the driver's objects among tasks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

Object = TypeVar("Object")


def even_runs(objects: Sequence[Object], runs: int) -> list[Sequence[Object]]:
    return [objects[len(objects) * at // runs : len(objects) * (at + 1) // runs] for at in range(runs)]
