"""Flags and a TOML job file, merged."""

from __future__ import annotations

import difflib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spark_fim.cli.parser import Parser
from spark_fim.errors import InputError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_TRUTH = {"true": True, "yes": True, "false": False, "no": False}


class Arguments(dict[str, Any]):
    """What was given, by keyword name."""

    def __init__(self, parser: Parser, argv: Sequence[str]) -> None:
        flags = vars(parser.parse_intermixed_args(_plain_switches(parser, argv)))
        from_file = _read_job_file(parser, flags["config"]) if "config" in flags else {}
        super().__init__(from_file | flags)
        self["conf"] = from_file.get("conf", []) + flags.get("conf", [])
        self._parser = parser

    def group(self, title: str) -> dict[str, Any]:
        return {name: self[name] for name in self._parser.groups.get(title, ()) if name in self}

    def require(self, name: str) -> Any:
        if name not in self:
            self._parser.error(f"{name.upper()} is missing")
        return self[name]


def _switch(flag: str, value: bool) -> str:
    return flag if value else f"--no-{flag[2:]}"


def _plain_switches(parser: Parser, argv: Sequence[str]) -> list[str]:
    """`--header false` and `--header=false` as `--no-header`."""
    switches = {flag.word for flag in parser.flags.values() if flag.is_switch}
    words: list[str] = []
    for word in argv:
        flag, _, value = word.partition("=")
        if flag in switches and value.lower() in _TRUTH:
            words.append(_switch(flag, _TRUTH[value.lower()]))
        elif words and words[-1] in switches and word.lower() in _TRUTH:
            words[-1] = _switch(words[-1], _TRUTH[word.lower()])
        else:
            words.append(word)
    return words


def _read_job_file(parser: Parser, path: str) -> dict[str, Any]:
    """Each key goes through the parser as its flag, so that both are checked alike."""
    try:
        settings = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the job file {path}: {error}") from None
    flags = {name: flag for name, flag in parser.flags.items() if name != "config" and not name.startswith("no_")}
    words, operands = [], {}
    for key, value in settings.items():
        name = key.lower().replace("-", "_")
        if (flag := flags.get(name)) is None:
            close = difflib.get_close_matches(key, flags, 1)
            hint = f"Did you mean {close[0]}?" if close else f"Keys are the flags of {parser.prog}, at the top level."
            raise InputError(f"{path} has an unknown key, {key!r}. {hint}")
        values = _spark_settings(value) if name == "conf" and isinstance(value, dict) else value
        if name == "bins" and isinstance(value, dict):
            values = [f"{column}={_bins_word(own)}" for column, own in value.items()]
        if value == [] and f"no_{name}" in parser.flags:
            words.append(_switch(str(flag.word), False))
        if isinstance(values, dict) or (isinstance(values, list) and not flag.repeats):
            raise InputError(f"In {path}, {key} takes a single value.")
        if flag.is_switch != isinstance(value, bool):
            raise InputError(f"In {path}, {key} must {'not ' * isinstance(value, bool)}be true or false.")
        if flag.word is None:
            operands[name] = str(value)
        elif isinstance(value, bool):
            words.append(_switch(flag.word, value))
        else:
            words += [f"{flag.word}={each}" for each in (values if isinstance(values, list) else [values])]
    try:
        return vars(parser.parse_args(words)) | operands
    except InputError as error:
        raise InputError(f"In {path}, {error}") from None


def _bins_word(bins: Any) -> str:
    return "".join(f"{edge}," for edge in bins) if isinstance(bins, list) else str(bins)


def _spark_settings(table: dict[str, Any], prefix: str = "") -> list[str]:
    """TOML reads the dots of an unquoted Spark setting as nested tables."""
    pairs = []
    for name, value in table.items():
        text = str(value).lower() if isinstance(value, bool) else value
        pairs += _spark_settings(value, f"{prefix}{name}.") if isinstance(value, dict) else [f"{prefix}{name}={text}"]
    return pairs
