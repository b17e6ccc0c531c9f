"""Which character separates the cells."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress

from spark_fim.errors import InputError
from spark_fim.io.options import SEPARATOR_NAMES
from spark_fim.io.questions import AmbiguousInputError, Reading
from spark_fim.io.sniffing.headers import find_header
from spark_fim.io.sniffing.rows import MAX_TITLE_ROWS, Row, below_title, lower_rows, split_rows

_USUAL_FOR_EXTENSION = {"csv": ",", "tsv": "\t"}
_CLEAR_LEAD = 3  # A separator wins if it splits this many times as many rows as the next.
_KEY_THEN_ITEMS = re.compile(r"\s*([A-Za-z]*\d+) ?(:| )(?!\d\d:)")


def excel_hint(lines: Sequence[str]) -> str | None:
    """The separator that a first line such as `sep=;` names."""
    hint = re.fullmatch(r'"?sep=(.)"?', lines[0].rstrip(" "), re.IGNORECASE) if lines else None
    return hint[1] if hint else None


def describe(sep: str) -> str:
    return f"{SEPARATOR_NAMES.get(sep, repr(sep))}-separated"


def choose_separator(lines: list[str], column_names: Sequence[str], extension: str, item_sep: str | None) -> str:
    choices = _showing_a_header(lines, column_names) if column_names else []
    if len(choices) != 1:
        choices = _plausible(_split_every_way(lines), _USUAL_FOR_EXTENSION.get(extension))
        choices = list(dict.fromkeys([*_after_a_key(lines, choices[0]), *choices]))
    choices = [sep for sep in choices if sep != (item_sep and (item_sep.strip() or item_sep))] or choices
    if len(choices) > 1:
        raise AmbiguousInputError("The separator is ambiguous.", [Reading(describe(s), {"sep": s}) for s in choices])
    return choices[0]


def own_separator(lines: list[str], sep: str, extension: str) -> str:
    """That of a further file, which is `sep` unless the file shows another."""
    lines_with = {each: sum(each in line.strip() for line in lines) for each in SEPARATOR_NAMES}
    others = max(count for each, count in lines_with.items() if each not in (sep, " "))
    if not others if sep == " " else lines_with.get(sep, 1) > others:
        return sep
    choices = _plausible(_split_every_way(lines), _USUAL_FOR_EXTENSION.get(extension))
    if sep in choices or not lines_with[choices[0]]:
        return sep
    if len(choices) > 1:
        raise InputError(
            f"The files differ: one is {describe(sep)}, and not the one with {lines[0][:80]!r}. Read it alone."
        )
    return choices[0]


def _showing_a_header(lines: list[str], column_names: Sequence[str]) -> list[str]:
    top = [line for line in lines if line.strip()][: MAX_TITLE_ROWS + 1]
    tables = {sep: [row for line in top for row in split_rows([line], sep)] for sep in SEPARATOR_NAMES}
    return [sep for sep, rows in tables.items() if find_header(rows, column_names) is not None]


def _after_a_key(lines: list[str], sep: str) -> list[str]:
    """What follows the key, in lines such as `T1: a, b`."""
    keys = [_KEY_THEN_ITEMS.match(line) for line in lines if line.strip()]
    found = [key for key in keys if key and key.string[key.end() :].strip()[:1] not in ("", sep)]
    is_keyed = len(found) > 1 and len(found) >= len(keys) - 1 and len({key[1] for key in found}) == len(found)
    return [found[0][2]] if is_keyed and len({key[2] for key in found}) == 1 else []


def _split_every_way(lines: list[str]) -> dict[str, list[Row]]:
    lines = [line if "\t" in line.strip() else line.rstrip() for line in lines]  # A last tab is only a space.
    tables, text = {}, "".join(lines)
    for sep in filter(text.__contains__, SEPARATOR_NAMES):
        with suppress(InputError):  # Quotes that are malformed under this separator rule it out.
            tables[sep] = [row for row in split_rows(lines, sep) if row]
    return tables


def _plausible(tables: dict[str, list[Row]], usual: str | None) -> list[str]:
    """The separators that could be meant, likeliest first."""
    shares = {sep: _share_split(lower_rows(rows)) for sep, rows in tables.items()}
    share_with_spaces = shares.pop(" ", 0)
    present = sorted((sep for sep in shares if shares[sep]), key=lambda sep: -shares[sep])
    if not present:
        at_top = [sep for sep in shares if _share_split(tables[sep])]
        return _without_delimiters(lower_rows(tables.get(" ", [])), usual, at_top)
    if len(even := [sep for sep in present if len(set(map(len, below_title(tables[sep])))) == 1]) == 1:
        return even
    best, *rivals = present
    if rivals and shares[rivals[0]] >= shares[best] / _CLEAR_LEAD:
        return present
    return [best] if best == usual or shares[best] > share_with_spaces / _CLEAR_LEAD else [best, " "]


def _share_split(rows: Sequence[Row]) -> float:
    return sum(len(row) > 1 for row in rows) / max(len(rows), 1)


def _without_delimiters(words: Sequence[Row], usual: str | None, at_top: list[str]) -> list[str]:
    """Either spaces separate the items, or each line is one name of several words."""
    if not _share_split(words):
        return [usual] if usual and (usual in at_top or not at_top) else at_top or [" "]
    if all(word.isdecimal() for row in words for word in row):
        return [" "]
    if usual is None:
        return [" ", *at_top]
    words_mix_freely = len({tuple(row) for row in words}) > len(words) / 2
    return [" ", usual] if words_mix_freely else [usual]
