"""The errors that the package raises on purpose. Each message gives the cause and the way out."""

from __future__ import annotations

import inspect
import math
import traceback
import warnings
from numbers import Integral, Real
from typing import Any


class FimError(Exception):
    """Base of every deliberate error."""


class InputError(FimError, ValueError):
    """The data or an argument cannot be used as given."""


class LimitError(FimError):
    """The job passes a stated limit."""


class TooManyItemsetsError(LimitError):
    """The answer has more than `max_itemsets` members, whichever algorithm looks for it."""


class BudgetError(LimitError):
    """This algorithm needs more memory than its budget. Another may succeed."""


class NeedsSparkError(FimError):
    """This process cannot do the job, but Spark can. The command line goes there by itself."""


class SparkOnlyError(NeedsSparkError, InputError):
    """The source or an option needs Spark."""


class MemoryBudgetError(NeedsSparkError, LimitError):
    """The job does not fit this process's memory budget."""


class SourceChangedError(FimError):
    """The input had to be read again, and gave other baskets."""

    @classmethod
    def reread(cls) -> SourceChangedError:
        return cls(
            "The packed baskets were freed or lost, and reading the input again got other rows. The input changes "
            "while it is read, or is not deterministic (rand, sample, limit). Write it to a table first."
        )


class FimWarning(UserWarning):
    """The run is right, but probably not what was meant."""


def warn(message: str) -> None:
    """A `FimWarning` that points at the caller's own line."""
    frames = traceback.walk_stack(inspect.currentframe())
    packages = [frame.f_globals.get("__name__", "").split(".")[0] for frame, _ in frames]
    depth = max((at for at, package in enumerate(packages) if package == "spark_fim"), default=0)
    warnings.warn(message, FimWarning, stacklevel=depth + 2)


def some_of(texts: list[str], most: int = 5) -> str:
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def check_whole(name: str, value: Any, least: int = 1, *, optional: bool = False) -> None:
    if value is None and optional:
        return
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_between(
    name: str, value: Any, low: float, high: float = math.inf, *, optional: bool = False, above: bool = False
) -> None:
    """Require low <= value <= high, or with `above`, low < value <= high."""
    if value is None and optional:
        return
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if is_number and low <= value <= high and not (above and value == low):
        return
    bounds = f"{'above' if above else 'at least'} {low}" + (f" and at most {high}" if high < math.inf else "")
    hint = f" For {value}%, pass {value / 100:g}." if is_number and high == 1 and 1 < value <= 100 else ""
    raise InputError(f"{name} must be a number {bounds}, not {value!r}.{hint}")


def check_choice(name: str, value: Any, choices: Any) -> None:
    if value not in tuple(choices):
        raise InputError(f"{name} must be one of {', '.join(choices)}; not {value!r}.")
