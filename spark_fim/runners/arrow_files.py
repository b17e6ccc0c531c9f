"""Files that tasks open themselves, through PyArrow."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.conversion import to_arrow
from spark_fim.errors import InputError
from spark_fim.runners.filesystem import ArrowFileSystem, is_local, local_path
from spark_fim.runners.parquet import DataFile, read_parquet, schema_of
from spark_fim.runners.protocol import RawLines, Runner
from spark_fim.runners.stream import Stream
from spark_fim.runners.table import Table

_CHUNK_BYTES = 1 << 20
_SNIFFED_FILES = 20


@dataclass(frozen=True)
class ArrowFileSet:
    runner: Runner
    path: str
    sizes: dict[str, int]

    @classmethod
    def at(cls, runner: Runner, path: str) -> ArrowFileSet | None:
        files = ArrowFileSystem(path)
        roots = [path] if files.exists(path) else sorted(glob.glob(local_path(path))) if is_local(path) else []
        sizes = {}
        for root in map(files.absolute, roots):
            if not files.is_folder(root):
                sizes[root] = files.size(root) or 0
            for name, size in sorted(files.file_sizes(root).items()):
                if not any(part.startswith((".", "_")) for part in name.split("/")):
                    sizes[f"{root}/{name}"] = size
        return cls(runner, path, sizes) if roots else None

    @property
    def names(self) -> list[str]:
        return list(self.sizes)

    def size(self) -> int:
        return sum(self.sizes.values())

    def first_lines(self, count: int, *, whole_files: bool) -> list[bytes]:
        heads = []
        for name in self.names[:_SNIFFED_FILES]:
            for lines in islice(_read_lines(whole_files, iter([name])), 1):
                heads.append(b"\n".join(lines.data[:count].to_pylist()))
        return heads

    def lines(self, *, whole_files: bool, quoted: bool, mark_files: bool) -> Stream[RawLines]:
        return self.runner.deal(self.names, min(len(self.names), self.runner.slots())).then(_read_lines, whole_files)

    def table(self, format: str, encoding: str = "utf-8", *, one_document: bool = False) -> Table:
        if any("/_delta_log" in name for name in self.names) or os.path.isdir(f"{local_path(self.path)}/_delta_log"):
            self.runner.sql("A Delta table")
        if format == "parquet":
            return self._parquet()
        import pyarrow.dataset

        if format == "json" and (one_document or encoding != "utf-8"):
            self.runner.sql("JSON that is not UTF-8 with an object on each line")
        files = ArrowFileSystem(self.path)
        try:
            data = pyarrow.dataset.dataset([*map(files.inner, self.names)], format=format, filesystem=files.arrow)
            return Table.of_arrow(self.runner, *to_arrow(data.to_table()))
        except (pa.ArrowInvalid, OSError) as error:
            raise InputError(
                f"{self.path} is not valid {'JSON Lines' if format == 'json' else 'ORC'}. {error}"
            ) from None

    def _parquet(self) -> Table:
        """With `key=value` folders as columns."""
        root = len(ArrowFileSystem(self.path).absolute(self.path))
        folders = [dict(p.split("=", 1) for p in name[root:].split("/")[:-1] if "=" in p) for name in self.names]
        values = {key: _partition_values([own.get(key) for own in folders]) for key in folders[0]}
        files = [
            DataFile(name, size, {key: column[at].as_py() for key, column in values.items()})
            for at, (name, size) in enumerate(self.sizes.items())
        ]
        stored = [field for field in schema_of(self.names[0]) if field.name not in values]
        return read_parquet(self.runner, files, pa.schema([*stored, *((k, v.type) for k, v in values.items())]))


def _partition_values(texts: list[str | None]) -> pa.Array:
    column = pa.array([unquote(t) if t and t != "__HIVE_DEFAULT_PARTITION__" else None for t in texts], pa.string())
    for data_type in (pa.int32(), pa.int64(), pa.date32()):
        with suppress(pa.ArrowInvalid):
            return column.cast(data_type)
    return column


def _read_lines(whole_files: bool, names: Iterator[str]) -> Iterator[RawLines]:
    for name in names:
        files = ArrowFileSystem(name)
        with files.arrow.open_input_stream(files.inner(name)) as stream:
            if whole_files:
                yield RawLines(pa.array([stream.read()], pa.binary()), True)
                continue
            for number, chunk in enumerate(_whole_lines(stream)):
                yield RawLines(_split(chunk if number else chunk.removeprefix(b"\xef\xbb\xbf")), number == 0)


def _whole_lines(stream: pa.NativeFile) -> Iterator[bytes]:
    pending: list[bytes] = []
    while chunk := stream.read(_CHUNK_BYTES):
        if end := chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1:
            yield b"".join([*pending, chunk[:end]])
            pending = []
        pending.append(chunk[end:])
    if any(pending):
        yield b"".join(pending)


def _split(chunk: bytes) -> pa.Array:
    if b"\r" in chunk:
        chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    offsets = np.array([0, len(chunk) - chunk.endswith(b"\n")], np.int32)
    text = pa.Array.from_buffers(pa.binary(), 1, [None, pa.py_buffer(offsets), pa.py_buffer(chunk)])
    return pc.split_pattern(text, "\n").values
