"""Plain tables, for a terminal or a notebook."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple
from unicodedata import is_normalized

import pyarrow as pa
import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from spark_fim.display.columns import COUNTS
from spark_fim.rules.labels import has_twin

# With the marks that reverse the direction of all the text after them.
_CONTROL_CODES = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_READS_AS_TWO = re.compile(r", (?![^(\[]*[)\]])")  # A comma outside brackets, such as those of a bin.


class Grid(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def column(self, name: str) -> list[Any]:
        at = list(self.columns).index(name)
        return [row[at] for row in self.rows]

    def text_rows(self) -> list[list[str]]:
        texts = self.item_texts()
        return [[format_cell(*cell, texts) for cell in zip(row, self.columns, strict=True)] for row in self.rows]

    def item_texts(self) -> dict[str, str]:
        return distinct_texts(text for row in self.rows for cell in row for text in _texts_in(cell))

    def is_numeric(self, name: str) -> bool:
        return all(isinstance(value, int | float) for value in self.column(name) if value is not None)


@dataclass(frozen=True)
class Shown:
    """A table that reads well when printed, and in a notebook."""

    headline: str
    table: Grid

    def __repr__(self) -> str:
        return as_text(self.headline, [self.table])

    def _repr_html_(self) -> str:
        return as_html(self.headline, [self.table])


def printable(text: str) -> str:
    """Control codes as escapes, so that no item can drive the terminal."""
    return _CONTROL_CODES.sub(lambda match: repr(match[0])[1:-1], text)


def distinct_texts(texts: Iterable[str]) -> dict[str, str]:
    """How to show each text, so that no two look alike and none looks like a list of two."""
    own = list(set(texts))
    shown = [printable(text) for text in own]
    shown = [f'"{text}"' if _READS_AS_TWO.search(text) or not text.strip() else text for text in shown]
    twins = has_twin(pa.array(shown, pa.string()))
    return {text: _spelt_out(text) if twin else plain for text, plain, twin in zip(own, shown, twins, strict=True)}


def _spelt_out(text: str) -> str:
    return (repr(text) if is_normalized("NFC", text) else ascii(text)).replace("  ", r" \x20")


def _texts_in(value: Any) -> list[str]:
    if isinstance(value, list | dict):
        return [text for each in (value.values() if isinstance(value, dict) else value) for text in _texts_in(each)]
    return [value] if isinstance(value, str) else []


def format_cell(value: Any, column: str = "", texts: Mapping[str, str] | None = None) -> str:
    if isinstance(value, str):
        return texts[value] if texts else printable(value)
    if isinstance(value, list):
        return ", ".join(format_cell(each, "", texts) for each in value)
    if isinstance(value, dict) and {"item", "confidence"} <= value.keys():  # A recommendation.
        return f"{format_cell(value['item'], '', texts)} ({value['confidence']:.2f})"
    if isinstance(value, float) and column:
        if column == "value":
            return f"{value:,.2f}"
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
    if value is None:
        return "(none)"
    return f"{value:,}" if column in COUNTS and isinstance(value, int) else printable(str(value))


def as_rich(table: Grid) -> rich.table.Table:
    shown = rich.table.Table(title=Text(table.title, "bold"), title_justify="left", box=rich.box.SIMPLE_HEAD)
    for name in table.columns:
        is_numeric = table.is_numeric(name)
        shown.add_column(
            Text(printable(name)), justify="right" if is_numeric else "left", no_wrap=is_numeric, overflow="fold"
        )
    for row in table.text_rows():
        shown.add_row(*map(Text, row))
    return shown


def as_text(headline: str, tables: Iterable[Grid], notes: Iterable[str] = ()) -> str:
    console = Console(file=io.StringIO(), width=120, force_jupyter=False)
    console.print(Text("\n".join([headline, *notes, ""])), *(as_rich(table) for table in tables if table.rows))
    return "\n".join(line.rstrip() for line in console.file.getvalue().splitlines())  # type: ignore[attr-defined]


def as_html(headline: str, tables: Iterable[Grid], notes: Iterable[str] = ()) -> str:
    def cells(tag: str, texts: Iterable[str], sides: Sequence[str]) -> str:
        own = zip(texts, sides, strict=True)
        return f"<tr>{''.join(f'<{tag} style=text-align:{side}>{escape(text)}</{tag}>' for text, side in own)}</tr>"

    parts = [f"<p><strong>{escape(headline)}</strong></p>", *(f"<p>{escape(note)}</p>" for note in notes)]
    for table in tables:
        if table.rows:
            sides = ["right" if table.is_numeric(name) else "left" for name in table.columns]
            body = "".join(cells("td", row, sides) for row in table.text_rows())
            head = f"<caption>{escape(table.title)}</caption><thead>{cells('th', table.columns, sides)}</thead>"
            parts.append(f"<table>{head}<tbody>{body}</tbody></table>")
    # Notebooks would read two dollar signs in item names as TeX.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
