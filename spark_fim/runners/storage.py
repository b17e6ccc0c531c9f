"""Working data that is kept between passes, and its release."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from spark_fim.runners.stream import Stream
from spark_fim.runners.task import Ledger


class Lease:
    """Every stream that reads kept data holds its lease. When the last one goes, the runner frees the data."""

    def __init__(self, free: Callable[[], object]) -> None:
        self.free = free

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, ()  # It stays on the driver.


class Stored(NamedTuple):
    notes: list[Any]  # The first field of every tuple.
    ledger: Ledger
    field: Callable[[int], Stream[Any]]  # The values of another field that are not None.
    lease: Lease


class Storage:
    """What one owner has stored, so that it can all be freed at once."""

    def __init__(self, checkpoint_dir: str | None, *, is_brief: bool = False) -> None:
        self._checkpoint_dir, self.is_brief = checkpoint_dir, is_brief
        self._frees: list[Callable[[], object]] = []  # Not the leases, so that unused data can go sooner.

    def keep(self, stream: Stream[Any], fields: int) -> Stored:
        stored = stream.runner.store(stream, fields, self._checkpoint_dir, is_brief=self.is_brief)
        self._frees.append(stored.lease.free)
        return stored

    def free(self) -> None:
        while self._frees:
            # This runs while other errors unwind, and after a session has stopped: it must not hide them.
            with suppress(Exception):
                self._frees.pop()()
