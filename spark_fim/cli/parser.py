"""The argument parser, and the kinds of value that flags take."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable, Iterable
from dataclasses import fields
from typing import Any, NamedTuple, NoReturn

from spark_fim.errors import InputError

SWITCH = argparse.BooleanOptionalAction


class Flag(NamedTuple):
    word: str | None  # None for an operand.
    is_switch: bool = False
    repeats: bool = False


class Parser(argparse.ArgumentParser):
    """Sets only what was given, so that a job file and the API's own defaults can fill in the rest."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, argument_default=argparse.SUPPRESS, allow_abbrev=False)
        self.groups: dict[str, list[str]] = {}
        self.flags: dict[str, Flag] = {}  # By keyword name.

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")

    def operand(self, name: str, help: str) -> None:
        self.add_argument(name, nargs="?", help=help)
        self.flags[name] = Flag(None)

    def group(self, title: str) -> Callable[..., None]:
        """A function that adds flags under this title, and remembers their names."""
        section, names = self.add_argument_group(title), self.groups.setdefault(title, [])

        def add(flag: str, help: str, metavar: str | None = None, **options: Any) -> None:
            shown: dict[str, Any] = {"metavar": metavar} if metavar else {}
            names.append(section.add_argument(flag, help=help.replace("%", "%%"), **shown, **options).dest)
            self.flags[names[-1]] = Flag(flag, options.get("action") is SWITCH, options.get("action") == "append")

        return add


def switch(flag: str, value: bool) -> str:
    return flag if value else f"--no-{flag[2:]}"


def share(text: str) -> float:
    return float(f"{text.removesuffix('%').strip()}e-2") if text.endswith("%") else float(text)


def count(text: str) -> int:
    """A whole number, also as 1_000, 1,000 or 1e6."""
    plain = text.replace(",", "") if re.fullmatch(r"\d{1,3}(,\d{3})+", text) else text
    return int(float(plain)) if re.fullmatch(r"\d+e\d{1,2}", plain) else int(plain)


def bins(text: str) -> tuple[str, int | list[float]]:
    """`spend=4` is a number of bins. Edges have a comma, even if there is only one: `spend=10,`."""
    column, _, value = text.rpartition("=")
    if not column:
        raise ValueError(text)
    return column, [float(edge) for edge in value.split(",") if edge.strip()] if "," in value else int(value)


def count_or_any(text: str) -> int | None:
    return None if text.lower() in ("any", "none", "all") else count(text)


def add_fields(add: Callable[..., None], classes: Iterable[type], *, name_owners: bool = False) -> None:
    """A flag for each field, with the help in its metadata."""
    owners: dict[str, list[Any]] = {}
    for owner in classes:
        for field in fields(owner):
            owners.setdefault(field.name, []).append((owner, field))
    for name, ((owner, field), *others) in owners.items():
        text = field.metadata["help"]
        if name_owners:
            text = f"{', '.join(each.name for each in (owner, *(other for other, _ in others)))}: {text}"
        kind = {"int": count, "float": float, "str": str}.get(str(field.type).split()[0])
        options = {"type": kind, "metavar": "N" if kind is count else "VALUE"} if kind else {"action": SWITCH}
        default = "" if field.default is None else f" (default: {field.default})"
        add(f"--{name.replace('_', '-')}", text + default, **options)
