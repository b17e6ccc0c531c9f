"""The report: one HTML page that needs no network."""

from __future__ import annotations

import math
from collections.abc import Sequence
from importlib import resources
from typing import Any

from spark_fim.display.figures import optional
from spark_fim.display.grids import Grid

MARKER = '<meta name="generator" content="spark_fim">'


def render(headline: str, notes: Sequence[str], figures: Sequence[Any], rules: Grid, itemsets: Grid) -> str:
    template = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    options = {"full_html": False, "include_plotlyjs": False, "config": {"displaylogo": False, "responsive": True}}
    return (
        optional("jinja2")
        .Environment(autoescape=True)
        .from_string(template)
        .render(
            headline=headline,
            notes=notes,
            plotly=optional("plotly.offline").get_plotlyjs(),
            figures=[figure.to_html(**options) for figure in figures],
            tables=[_for_script(table) for table in (rules, itemsets)],
        )
    )


def _for_script(table: Grid) -> dict[str, Any]:
    """Each cell's text, and for the numeric columns its exact place in their order."""
    numeric = [table.is_numeric(name) for name in table.columns]
    keys = [_places(table.column(name)) if flag else None for name, flag in zip(table.columns, numeric, strict=True)]
    return {"title": table.title, "columns": list(table.columns), "rows": table.text_rows(), "keys": keys}


def _places(values: list[float]) -> list[int]:
    place_of = {value: at for at, value in enumerate(sorted({value for value in values if not math.isnan(value)}))}
    return [place_of.get(value, -1) for value in values]
