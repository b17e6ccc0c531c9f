"""Lists written out as text, as Python, NumPy, JSON, R and PostgreSQL spell them."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from spark_fim.errors import InputError
from spark_fim.io.values import lacks_value

_QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_INSIDE = rf"""(?:(?<![^\s,\[{{(]){_QUOTED}|[^\[\]{{}}"])*"""
_LITERALS = rf"\s*(?:(?:{_QUOTED}|[-\d.]+L?)\s*(?:,\s*|(?=\))))*"
_LIST = re.compile(
    rf"\[({_INSIDE})\]|\{{({_INSIDE})\}}|(?:frozen)?set\((?:\{{({_INSIDE})\}})?\)|(?:c|list)?\(({_LITERALS})\)"
    r"|character\(0\)"
)
_LIST_OR_QUOTED_CELL = re.compile(rf'"(?:[^"]|"")*"|(?<![^\s,;|:])(?:{_LIST.pattern})(?![^\s,;|])')
_JSON = json.JSONDecoder(parse_int=str, parse_float=str)
_SPACED = re.compile(rf"\s*(?:(?:{_QUOTED}|[-\d.]+)(?:\s+|$))+")


def is_list(cell: Any) -> bool:
    return isinstance(cell, str) and _LIST.fullmatch(cell.strip()) is not None


def hold_lists(cells: Iterable[Any]) -> bool:
    """Whether most of a column's cells that have a value are lists."""
    own = [cell for cell in cells if not lacks_value(cell)]
    return sum(map(is_list, own)) > len(own) / 2


def quote_lists(line: str) -> str:
    """The line with CSV's quotes around each list that lacks them."""
    line = re.sub(r"^\s*\[\d+\] +(?=\{)", "", line)  # R numbers the lines that it prints.
    return _LIST_OR_QUOTED_CELL.sub(_quoted, line) if re.search(r"[\[{(]", line) else line


def _quoted(match: re.Match[str]) -> str:
    return match[0] if match[0].startswith('"') else '"' + match[0].replace('"', '""') + '"'


def parse_list(cell: str, sep: str = ",") -> list[str | None]:
    if cell.startswith("[") and not cell.startswith("['"):
        with suppress(ValueError):
            items = _JSON.decode(cell)
            if set(map(type, items)) <= {str}:
                return items
    if not (match := _LIST.fullmatch(cell.strip())):
        raise InputError(f"The baskets are written as lists, but {cell[:80]!r} is not a list of items. Mend it.")
    inside = next(filter(None, match.groups()), "")
    if _SPACED.fullmatch(inside):
        tokens = re.findall(rf"{_QUOTED}|\S+", inside)
    else:
        between = re.escape(sep.strip() or sep)
        tokens = [token.strip() for token in re.findall(rf"\s*({_QUOTED}|.+?)\s*(?:{between}|$)", inside, re.DOTALL)]
    nothing = ("", "null", "None", "nan", "NaN") if cell.lstrip()[0] == "[" else ("",)
    return [None if token in nothing else _unquoted(token) for token in tokens]


def _unquoted(token: str) -> str:
    if not re.fullmatch(_QUOTED, token):
        return token
    if "\\" in token:
        with suppress(ValueError, SyntaxError):
            return json.loads(token) if token[0] == '"' else ast.literal_eval(token)
    return token[1:-1]
