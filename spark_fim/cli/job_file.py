"""A TOML job file: which of its keys a command takes, and those as the command's flags."""

from __future__ import annotations

import difflib
import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from spark_fim.cli.parser import Parser, switch
from spark_fim.errors import InputError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

Settings = dict[str, Any]

_SAVED_OPERANDS = ("result", "itemsets", "rules")  # What commands call the saved result that they read.


def read_job_file(path: str, command: str, parser: Parser, parsers: Mapping[str, Parser], flags: Settings) -> Settings:
    """What the file adds to `flags`. `parsers` has every command's, since one file may serve them all."""
    try:
        content = _by_keyword(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the job file {path}: {error}") from None
    tables = {name: _by_keyword(content.pop(name)) for name in parsers if isinstance(content.get(name), dict)}
    keys = {name: _keys(each) for name, each in parsers.items()}
    _check_keys(
        path,
        content,
        set().union(*keys.values(), set(parsers) - set(content)),
        f"Keys are flags, at the top or in a table such as [{command}].",
    )
    for name, table in tables.items():
        _check_keys(f"[{name}] in {path}", table, keys[name], f"Its keys are the flags of spark-fim {name}.")

    shared, own = {key: value for key, value in content.items() if key in keys[command]}, tables.get(command, {})
    operand = next((name for name in _SAVED_OPERANDS if name in keys[command]), None)
    lacks_result = operand is not None and operand not in shared | own | flags
    is_mining_job = "mine" in tables or any(key in keys["mine"] - keys[command] for key in content)
    is_for_several = bool(tables) or shared != content
    if command != "mine" and (is_mining_job or lacks_result or (is_for_several and operand)):
        # The job's output is the saved result, which a later step reads and must not write over.
        shared.pop("output", None)
        if operand and lacks_result and (saved := (content | tables.get("mine", {})).get("output")):
            shared[operand] = saved
        if "output" not in own | flags:
            shared.pop("format", None)
    if "basket" in own | flags:  # It stands in place of the job's input.
        shared = {k: v for k, v in shared.items() if k != "input" and k not in parser.groups.get("reading", ())}
    _check_keys(path, shared | own, _keys(parser), f"Keys are the flags of {parser.prog}.")
    return _parsed(path, parser, shared | own)


def _by_keyword(table: Settings) -> Settings:
    return {key.lower().replace("-", "_"): value for key, value in table.items()}


def _keys(parser: Parser) -> set[str]:
    return {name for name in parser.flags if name != "config" and not name.startswith("no_")}


def _check_keys(where: str, settings: Settings, known: Collection[str], advice: str) -> None:
    for key in settings:
        if key not in known:
            close = difflib.get_close_matches(key, known, 1)
            raise InputError(f"{where} has an unknown key, {key!r}. {f'Did you mean {close[0]}?' if close else advice}")


def _parsed(path: str, parser: Parser, settings: Settings) -> Settings:
    """Each key goes through the parser as its flag, so that both are checked alike."""
    words, operands = [], {}
    for name, value in settings.items():
        flag = parser.flags[name]
        values = _spark_settings(value) if name == "conf" and isinstance(value, dict) else value
        if name == "bins" and isinstance(value, dict):
            values = [f"{column}={_bins_word(own)}" for column, own in value.items()]
        if value == [] and f"no_{name}" in parser.flags:
            words.append(switch(str(flag.word), False))
        if isinstance(values, dict) or (isinstance(values, list) and not flag.repeats):
            raise InputError(f"In {path}, {name} takes a single value.")
        if flag.is_switch != isinstance(value, bool):
            raise InputError(f"In {path}, {name} must {'not ' * isinstance(value, bool)}be true or false.")
        if flag.word is None:
            operands[name] = str(value)
        elif isinstance(value, bool):
            words.append(switch(flag.word, value))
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
