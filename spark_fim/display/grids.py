"""Plain tables, for a terminal or a notebook."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any, NamedTuple

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

_CONTROL_CODES = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_COUNT_COLUMNS = frozenset({"freq", "baskets", "min_count"})


class Grid(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def column(self, name: str) -> list[Any]:
        at = list(self.columns).index(name)
        return [row[at] for row in self.rows]

    def text_rows(self) -> list[list[str]]:
        return [[format_cell(value, name) for name, value in zip(self.columns, row, strict=True)] for row in self.rows]

    def is_numeric(self, name: str) -> bool:
        return all(isinstance(value, int | float) for value in self.column(name))


def printable(text: str) -> str:
    """Control codes as escapes, so that no item can drive the terminal."""
    return _CONTROL_CODES.sub(lambda match: repr(match[0])[1:-1], text)


def format_cell(value: Any, column: str = "") -> str:
    if isinstance(value, list):
        return ", ".join(format_cell(each) for each in value)
    if isinstance(value, dict):  # A recommendation.
        return f"{format_cell(value['item'])} ({value['confidence']:.2f})"
    if isinstance(value, float) and column:
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
    return f"{value:,}" if column in _COUNT_COLUMNS and isinstance(value, int) else printable(str(value))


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
    def cells(tag: str, texts: Iterable[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts) + "</tr>"

    parts = [f"<p><strong>{escape(headline)}</strong></p>", *(f"<p>{escape(note)}</p>" for note in notes)]
    for table in tables:
        if table.rows:
            body = "".join(cells("td", row) for row in table.text_rows())
            head = f"<caption>{escape(table.title)}</caption><thead>{cells('th', table.columns)}</thead>"
            parts.append(f"<table>{head}<tbody>{body}</tbody></table>")
    # Notebooks would read two dollar signs in item names as TeX.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
