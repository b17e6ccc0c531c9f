"""The errors that the package raises on purpose. Each message gives the cause and the way out."""

from __future__ import annotations

import math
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


class SourceChangedError(FimError):
    """Spark had to read the input again, and got other baskets."""


class FimWarning(UserWarning):
    """The run is right, but probably not what was meant."""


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
