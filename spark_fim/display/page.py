"""The report as one HTML page that needs no network. Its script and styles are in `explorer/`."""

from __future__ import annotations

import base64
import hashlib
import json
import math
from html import escape
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any

import pyarrow as pa

from spark_fim.display.columns import COUNTS, MEANINGS, SHARES, heading, is_number
from spark_fim.display.document import Document, Form, Items, Listing, coded_texts
from spark_fim.display.grids import printable

_MARKER = b'<meta name="generator" content="spark_fim">'
_SCRIPTS = "elements listing filters table download colours scatter matrix layout network main".split()
_MOST_ROWS = 20_000


def _part(name: str) -> str:
    return resources.files("spark_fim.display").joinpath("explorer").joinpath(name).read_text(encoding="utf-8")


def _write(document: Document, file: Path) -> None:
    data = {
        "headline": document.headline,
        "notes": document.notes,
        "facts": document.facts | document.glossary(),
        "listings": [_listing(each, document.names) for each in document.listings],
    }
    script = "\n".join(_part(f"{name}.js") for name in _SCRIPTS)
    page = Template(_part("page.html")).substitute(
        title=escape(document.title),
        styles=_part("page.css"),
        # With no "<", nothing in the data can end its element.
        data=json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":")).replace("<", r"\u003c"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    file.write_text(page, encoding="utf-8", errors="backslashreplace")


def _wrote(file: Path) -> bool:
    with file.open("rb") as stream:
        return _MARKER in stream.read(200)


def _listing(listing: Listing, names: pa.Table | None) -> dict[str, Any]:
    items, columns = Items.of(listing.rows, names), []
    for name, values in zip(listing.rows.column_names, listing.rows.columns, strict=True):
        is_group = name in listing.groups
        column: dict[str, Any] = {
            "name": printable(heading(name)),
            "meaning": "" if is_group else MEANINGS.get(name, ""),
        }
        if name in items.lists:
            column |= {"kind": "items", "values": items.lists[name].fill_null([]).to_pylist()}
        elif is_number(values.type) and not is_group:
            is_count = name in COUNTS or pa.types.is_integer(values.type)
            style = "share" if name in SHARES else "count" if is_count else "amount" if name == "value" else "ratio"
            numbers = values.cast(pa.float64(), safe=False).fill_null(math.nan).to_pylist()
            column |= {"kind": "number", "style": style, "values": [*map(_as_json, numbers)]}
        else:
            codes, texts = coded_texts(values)
            column |= {"kind": "group" if is_group else "text", "values": codes, "texts": texts}
        columns.append(column)
    about = {"noun": listing.noun, "scope": listing.scope, "isWhole": listing.is_whole}
    return about | {"labels": items.labels, "codes": items.codes, "columns": columns}


def _as_json(number: float) -> float | str:
    """JSON has no infinity or NaN. The page reads their names."""
    return number if math.isfinite(number) else json.dumps(number)


PAGE = Form(
    _MOST_ROWS,
    ("freq", "confidence", "lift", "customers", "value", "llr", "rank"),
    "a page would be slow with more (an .xlsx report holds a million)",
    _write,
    _wrote,
)
