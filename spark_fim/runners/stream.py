"""Objects of one type flowing through tasks, and the steps that each task applies to them.

Steps that are chained with `then` share one task. Give module-level functions, which Spark pickles by name: a
closure would carry a copy of any kernel that it names.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from spark_fim.runners.task import Ledger, Step

if TYPE_CHECKING:
    from spark_fim.runners.protocol import Runner

Object = TypeVar("Object")
Next = TypeVar("Next")


@dataclass(frozen=True)
class Inbox(Generic[Object]):
    """What a shuffle brought to one task. The pieces come in no particular order."""

    task: int
    pieces: Iterator[Object]
    first: list[Any] = field(default_factory=list)  # The pieces of the shuffle's `after` stream.


@dataclass(frozen=True)
class Stream(Generic[Object]):
    runner: Runner
    origin: Any  # The runner's own account of where each task's first objects come from.
    steps: tuple[Step, ...] = ()

    def then(self, step: Callable[..., Iterable[Next]], *arguments: Any) -> Stream[Next]:
        """Apply `step(*arguments, objects)` in each task."""
        return replace(self, steps=(*self.steps, partial(step, *arguments)))  # type: ignore[return-value]

    def map(self, change: Callable[..., Next], *arguments: Any) -> Stream[Next]:
        """Apply `change(*arguments, object)` to each object."""
        return self.then(map, partial(change, *arguments))

    def shuffle(
        self: Stream[tuple[int, Next]], tasks: int, after: Stream[tuple[int, Any]] | None = None
    ) -> Stream[Inbox[Next]]:
        """Send each `(task, piece)` to that task's inbox."""
        return self.runner.shuffle(self, tasks, after)

    def merge_tasks(self, most: int | None = None) -> Stream[Object]:
        """The same objects in at most so many tasks. By default, in as many as suit an input on this runner."""
        return self.runner.merge_tasks(self, most)

    def collect(self) -> list[Object]:
        return self.runner.collect(self)[0]

    def collect_with_ledger(self) -> tuple[list[Object], Ledger]:
        return self.runner.collect(self)

    def iterate(self) -> Iterator[Object]:
        """Like `collect`, but a task at a time, and only as far as it is read."""
        return self.runner.iterate(self)
