"""Asking, where an input can be read in several ways."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from spark_fim.errors import InputError
from spark_fim.io.options import SEPARATOR_NAMES
from spark_fim.runners.table import Table

_MOST_READINGS, _MOST_VARIANTS = 8, 3
_SHOWN_BASKETS, _SHOWN_ITEMS = 3, 5


class Reading(NamedTuple):
    meaning: str
    options: dict[str, Any]  # To add to those given.
    baskets: list[list[Any]] | None = None  # The first that it gives.


class AmbiguousInputError(InputError):
    """The input has several plausible `readings`, the likeliest first."""

    def __init__(self, cause: str, readings: list[Reading]) -> None:
        super().__init__(cause, readings)
        self.cause, self.readings = cause, readings

    def __str__(self) -> str:
        lines = [f"{self.cause} Add the options that fit:"]
        for meaning, options, baskets in self.readings:
            keywords = ", ".join(f"{name}={value!r}" for name, value in options.items())
            lines += [f"- {meaning}:", f"    {shlex.join(as_flags(options))}  ({keywords})"]
            lines += [f"    gives {' '.join(map(_shown, baskets))}"] if baskets else []
        return "\n".join(lines)


def as_flags(options: dict[str, Any]) -> list[str]:
    words = []
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if isinstance(value, bool) or value == []:
            words.append(flag if value else f"--no-{flag[2:]}")
            continue
        values = [f"{column}={bins}" for column, bins in value.items()] if isinstance(value, dict) else value
        for each in map(str, values if isinstance(values, list) else [values]):
            each = SEPARATOR_NAMES.get(each, each) if name.endswith(("sep", "decimal")) else each
            words += [f"{flag}={each}"] if each.startswith("-") else [flag, each]
    return words


def _shown(basket: list[Any]) -> str:
    items = [f"{item!r:.40}" for item in basket[:_SHOWN_ITEMS]] + ["..."] * (len(basket) > _SHOWN_ITEMS)
    return f"[{', '.join(items)}]"


def tried(question: AmbiguousInputError, read_sample: Callable[[dict[str, Any]], Table]) -> InputError:
    """The question with only the readings that work on the sample, each complete and with its first baskets."""
    failures: list[InputError] = []

    def complete(reading: Reading) -> Iterator[Reading]:
        try:
            baskets = read_sample(reading.options).select(["items"]).collect().column(0)
            yield reading._replace(baskets=baskets.drop_null()[:_SHOWN_BASKETS].to_pylist())
        except AmbiguousInputError as further:
            for meaning, options, _ in further.readings:
                if (both := reading.options | options) != reading.options:
                    yield from complete(Reading(f"{reading.meaning}; {meaning}", both))
        except InputError as error:
            failures.append(error)

    readings: list[Reading] = []
    for reading in question.readings:
        for variant in islice(complete(reading), _MOST_VARIANTS if len(question.readings) > 2 else _MOST_READINGS // 2):
            readings += [variant] * all(variant.options != known.options for known in readings)
    return AmbiguousInputError(question.cause, readings[:_MOST_READINGS]) if readings else [*failures, question][0]
