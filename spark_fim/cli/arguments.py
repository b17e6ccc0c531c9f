"""Flags and a TOML job file, merged."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spark_fim.cli.job_file import read_job_file
from spark_fim.cli.parser import Parser, switch

_TRUTH = {"true": True, "yes": True, "false": False, "no": False}


class Arguments(dict[str, Any]):
    """What was given, by keyword name."""

    def __init__(self, parser: Parser, argv: Sequence[str]) -> None:
        flags = vars(parser.parse_intermixed_args(_plain_switches(parser, argv)))
        from_file = _from_job_file(parser, flags) if "config" in flags else {}
        super().__init__(from_file | flags)
        self["conf"] = from_file.get("conf", []) + flags.get("conf", [])
        self._parser = parser

    def group(self, title: str) -> dict[str, Any]:
        return {name: self[name] for name in self._parser.groups.get(title, ()) if name in self}

    def require(self, name: str) -> Any:
        if name not in self:
            self._parser.error(f"{name.upper()} is missing")
        return self[name]


def _plain_switches(parser: Parser, argv: Sequence[str]) -> list[str]:
    """`--header false` and `--header=false` as `--no-header`."""
    switches = {flag.word for flag in parser.flags.values() if flag.is_switch}
    words: list[str] = []
    for word in argv:
        flag, _, value = word.partition("=")
        if flag in switches and value.lower() in _TRUTH:
            words.append(switch(flag, _TRUTH[value.lower()]))
        elif words and words[-1] in switches and word.lower() in _TRUTH:
            words[-1] = switch(words[-1], _TRUTH[word.lower()])
        else:
            words.append(word)
    return words


def _from_job_file(parser: Parser, flags: dict[str, Any]) -> dict[str, Any]:
    from spark_fim.cli.commands import COMMANDS  # They import this module.

    parsers = {name: Parser() for name in COMMANDS}
    for name, command in COMMANDS.items():
        command.add_flags(parsers[name])
    name = Path(parser.prog.split()[-1]).stem  # "spark-fim rules", or a job such as "jobs/son.py".
    return read_job_file(flags["config"], name if name in COMMANDS else "mine", parser, parsers, flags)
