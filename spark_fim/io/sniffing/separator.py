"""Which character separates the cells."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress

from spark_fim.errors import InputError
from spark_fim.io.options import SEPARATOR_NAMES
from spark_fim.io.sniffing.headers import find_header
from spark_fim.io.sniffing.rows import MAX_TITLE_ROWS, Row, below_title, split_rows

_USUAL_FOR_EXTENSION = {"csv": ",", "tsv": "\t"}
_CLEAR_LEAD = 3  # A separator wins if it splits this many times as many rows as the next.


def excel_hint(lines: Sequence[str]) -> str | None:
    """The separator that a first line such as `sep=;` names."""
    hint = re.fullmatch(r'"?sep=(.)"?', lines[0].rstrip(" "), re.IGNORECASE) if lines else None
    return hint[1] if hint else None


def choose_separator(lines: list[str], column_names: Sequence[str], extension: str) -> str:
    if hint := excel_hint(lines):
        return hint
    choices = _showing_a_header(lines, column_names) if column_names else []
    if len(choices) != 1:
        choices = _plausible(_split_every_way(lines), _USUAL_FOR_EXTENSION.get(extension))
    if len(choices) > 1:
        flags = " or ".join(f"--sep {SEPARATOR_NAMES[sep]}" for sep in choices)
        raise InputError(f"The separator is ambiguous. Give {flags} (sep=).")
    return choices[0]


def _showing_a_header(lines: list[str], column_names: Sequence[str]) -> list[str]:
    top = [line for line in lines if line.strip()][: MAX_TITLE_ROWS + 1]
    tables = {sep: [row for line in top for row in split_rows([line], sep)] for sep in SEPARATOR_NAMES}
    return [sep for sep, rows in tables.items() if find_header(rows, column_names) is not None]


def _split_every_way(lines: list[str]) -> dict[str, list[Row]]:
    lines = [line if "\t" in line.strip() else line.rstrip() for line in lines]  # A last tab is only a space.
    tables = {}
    for sep in SEPARATOR_NAMES:
        with suppress(InputError):  # Quotes that are malformed under this separator rule it out.
            tables[sep] = [row for row in split_rows(lines, sep) if row]
    return tables


def _plausible(tables: dict[str, list[Row]], usual: str | None) -> list[str]:
    """The separators that could be meant, likeliest first."""
    shares = {sep: _share_split(_body(rows)) for sep, rows in tables.items()}
    share_with_spaces = shares.pop(" ", 0)
    present = sorted((sep for sep in shares if shares[sep]), key=lambda sep: -shares[sep])
    if not present:
        return _without_delimiters(_body(tables.get(" ", [])), usual)
    if len(even := [sep for sep in present if len(set(map(len, below_title(tables[sep])))) == 1]) == 1:
        return even
    best, *rivals = present
    if rivals and shares[rivals[0]] >= shares[best] / _CLEAR_LEAD:
        return present
    return [best] if best == usual or shares[best] > share_with_spaces / _CLEAR_LEAD else [best, " "]


def _body(rows: list[Row]) -> list[Row]:
    """A title may hold any punctuation, so judge by the rows below it where there are enough."""
    return rows[min(len(rows) // 4, MAX_TITLE_ROWS) :]


def _share_split(rows: list[Row]) -> float:
    return sum(len(row) > 1 for row in rows) / max(len(rows), 1)


def _without_delimiters(words: list[Row], usual: str | None) -> list[str]:
    """Either spaces separate the items, or each line is one name of several words."""
    has_spaces = _share_split(words) > 0
    if usual is None or (has_spaces and all(word.isdecimal() for row in words for word in row)):
        return [" "]
    words_mix_freely = len({tuple(row) for row in words}) > len(words) / 2
    return [usual, " "] if has_spaces and words_mix_freely else [usual]
