"""What stands at a path: a table, text or workbooks."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from spark_fim.errors import InputError
from spark_fim.io import listing
from spark_fim.io.lines import TextFiles
from spark_fim.io.options import option
from spark_fim.runners.protocol import Cut, Runner
from spark_fim.runners.table import Table

_TABLE_NAME = re.compile(r"(\w+|`[^`]+`)(\.(\w+|`[^`]+`)){0,2}")
_FILE_NAME = re.compile(r"\.(csv|tsv|txt|dat|parquet|orc|jsonl?|gz|xlsx)$", re.IGNORECASE)
_MAGIC = {b"PAR1": "parquet", b"PK\x03\x04": "workbook", b"\xd0\xcf\x11\xe0": "workbook"}


class Stored(NamedTuple):
    """A table whose columns have types."""

    table: Table
    format: str | None = None
    folders: Sequence[str] = ()


class Untyped(NamedTuple):
    text: TextFiles
    format: str  # "text" or "workbook"
    extension: str


def locate(runner: Runner, path: str | os.PathLike[str], encoding: str | None) -> Stored | Untyped:
    given = os.path.expanduser(os.fspath(path))
    if (files := runner.open_files(given)) is None:
        may_be_table = _TABLE_NAME.fullmatch(given) and (runner.name == "spark" or not _FILE_NAME.search(given))
        if may_be_table and (table := runner.sql(f"{given} is no path. A catalog table").catalog_table(given)):
            return Stored(table)
        raise InputError(f"{given} does not exist, as a path or as a catalog table.")
    if listing.is_delta_table(files):
        return Stored(runner.sql("A Delta table").delta_table(files.root))
    text, extension = TextFiles(files, encoding or "utf-8"), listing.common_extension(files)
    format = extension if extension in ("parquet", "orc", "workbook") else _format_of_content(text, extension)
    if format in ("text", "workbook"):
        return Untyped(text, format, extension)
    table = _read_json(runner, text) if format == "json" else listing.read_table(runner, files, format, "utf-8")
    return Stored(table, format, listing.folder_columns(files))


def _format_of_content(text: TextFiles, extension: str) -> str:
    start = max(text.raw_heads.values(), key=len)
    if format := next((format for magic, format in _MAGIC.items() if start.startswith(magic)), None):
        return format
    if re.match(rb"ORC[^\n]{0,8}([\x00-\x08]|\n[\x00-\x08])", start):
        return "orc"
    if start.count(b"\0") > max(len(start) / 10, 1) and text.is_by_line:
        raise InputError(f"{text.files.path} is not {text.encoding} text. If it is UTF-16, give {option('encoding')}.")
    head = "".join(text.head)
    holds_objects = re.match(r'\s*(\[\s*)?\{\s*"(?:[^"\\]|\\.)*"\s*:|\s*\[\s*\[', head)
    is_document = extension == "json" and not isinstance(_first_json(text), list)
    return "json" if holds_objects or is_document else "text"


def _first_json(text: TextFiles) -> Any:
    try:
        return json.loads(next((line for line in text.head if line.strip()), ""))
    except ValueError:
        return None


def _read_json(runner: Runner, text: TextFiles) -> Table:
    if not re.match(r"\s*\[\s*\[", "".join(text.head)):
        one_document = not isinstance(_first_json(text), dict)
        return listing.read_table(runner, text.files, "json", text.encoding, one_document=one_document)
    baskets = []
    for _, own in groupby(text.lines(Cut(unsplit=True, names_files=True)).collect(), lambda lines: lines.file):
        try:
            document = "\n".join(line for lines in own for line in lines.text.to_pylist())
            baskets += json.loads(document, parse_int=str, parse_float=str)
        except ValueError as error:
            raise InputError(
                f"{text.files.path} begins as one JSON array of baskets, but is not one. {error}"
            ) from None
    return replace(runner.table_in(baskets), inputs=lambda: list(text.files.sizes))
