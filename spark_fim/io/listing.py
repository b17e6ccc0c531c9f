"""What a set of files is: its format, its `key=value` folders, and whether it lies in a Delta table."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from urllib.parse import unquote

import pyarrow as pa

from spark_fim.errors import InputError
from spark_fim.runners.parquet import DataFile
from spark_fim.runners.protocol import FileSet, Runner
from spark_fim.runners.table import Table

_DELTA_LOG = "_delta_log"
_FILE_COL = "spark_fim_file"
_FORMATS = {
    **dict.fromkeys(["parquet", "pq"], "parquet"),
    **dict.fromkeys(["json", "jsonl", "ndjson"], "json"),
    **dict.fromkeys(["xlsx", "xlsm", "xlsb", "ods"], "workbook"),
    "orc": "orc",
}


def common_extension(files: FileSet) -> str:
    """Or the format, where the extension tells it."""
    if not files.sizes:
        raise InputError(
            f"{files.path} holds no data. Files whose names begin with a dot or an underscore are skipped."
        )
    names = (re.sub(r"\.(gz|bz2|zst|lz4|snappy|deflate)$", "", name.lower()) for name in files.sizes)
    extensions = sorted({os.path.splitext(name)[1][1:] for name in names})
    if len({_FORMATS.get(each, each) for each in extensions if not each.isdecimal()}) > 1:
        raise InputError(
            f"{files.path} holds files of several kinds (.{', .'.join(extensions)}). Choose one with a glob, "
            f"such as '*.{extensions[-1]}'."
        )
    return _FORMATS.get(extensions[0], extensions[0])


def is_delta_table(files: FileSet) -> bool:
    """Any other path into a Delta table is refused, since its files also hold the rows that were deleted."""
    if files.sizes and not any(name.endswith(".parquet") or f"/{_DELTA_LOG}/" in name for name in files.sizes):
        return False
    is_folder = files.root not in files.sizes and not re.search(r"[*?{]", files.root)
    if is_folder and files.any_holds([files.root], _DELTA_LOG):
        return True
    folders = sorted({folder for name in files.sizes for folder in _folders_above(name)}, key=_depth)
    for _, level in groupby(folders, _depth):
        if files.any_holds(alike := list(level), _DELTA_LOG):
            raise InputError(
                f"{files.path} has files of a Delta table, which may hold deleted rows. Give the table's own folder"
                f"{f', {alike[0]}' * (len(alike) == 1)}, and choose its rows with where (--where)."
            )
    return False


def _depth(folder: str) -> int:
    return folder.count("/")


def _folders_above(name: str) -> Iterator[str]:
    while not (name := name.rpartition("/")[0]).endswith((":", ":/")) and name:
        yield name


def folder_values(file: str) -> dict[str, str | None]:
    pairs = (map(unquote, folder.split("=", 1)) for folder in file.split("/")[:-1] if "=" in folder[1:])
    return {key: None if value in ("", "__HIVE_DEFAULT_PARTITION__") else value for key, value in pairs}


def folder_columns(files: FileSet) -> list[str]:
    """The keys of the `key=value` folders below the path that was given."""
    above = set(files.root.split("/"))
    below = ("/".join(part for part in name.split("/") if part not in above) for name in files.sizes)
    return list(dict.fromkeys(key for name in below for key in folder_values(name)))


def _typed(texts: list[str | None]) -> pa.Array:
    """As numbers or dates, unless that would make two values one, such as 07 and 7."""
    column = pa.array(texts, pa.string())
    for data_type in (pa.int32(), pa.int64(), pa.date32()):
        with suppress(pa.ArrowInvalid):
            if len((typed := column.cast(data_type)).unique()) == len(column.unique()):
                return typed
    return column


def read_table(runner: Runner, files: FileSet, format: str, encoding: str, *, one_document: bool = False) -> Table:
    """Parquet, ORC or JSON, with the folders' columns last."""
    keys, folders = folder_columns(files), [folder_values(name) for name in files.sizes]
    values = {key: _typed([own.get(key) for own in folders]) for key in keys}
    fields = [pa.field(key, column.type) for key, column in values.items()]
    if format == "parquet":
        listed = [
            DataFile(name, size, {key: column[at].as_py() for key, column in values.items()})
            for at, (name, size) in enumerate(files.sizes.items())
            if size
        ]
        stored = [field for field in files.parquet_schema() if field.name not in keys]
        return runner.read_parquet(listed, pa.schema([*stored, *fields]))
    table = files.table(format, encoding, one_document=one_document, file_col=_FILE_COL if keys else None)
    if not table.columns:
        raise InputError(f"{files.path} is empty, so it has no columns.")
    if not keys:
        return table
    table = table.select([*(name for name in table.columns if name not in (*keys, _FILE_COL)), _FILE_COL])
    return table.map(pa.schema([*list(table.schema)[:-1], *fields]), _with_folder_columns, fields)


def _with_folder_columns(fields: Sequence[pa.Field], batch: pa.RecordBatch) -> list[pa.Array]:
    *columns, files = batch.columns
    files = files.dictionary_encode()
    folders = [folder_values(name) for name in files.dictionary.to_pylist()]
    texts = (pa.array([own.get(field.name) for own in folders], pa.string()) for field in fields)
    return [*columns, *(own.cast(field.type).take(files.indices) for own, field in zip(texts, fields, strict=True))]
