"""Files that tasks open themselves, through PyArrow."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.conversion import to_arrow
from spark_fim.errors import InputError
from spark_fim.runners.dealing import tasks_with_work
from spark_fim.runners.filesystem import ArrowFileSystem, fixed_folder, is_local, local_path, reaching
from spark_fim.runners.parquet import schema_of
from spark_fim.runners.protocol import Cut, RawLines, Runner
from spark_fim.runners.stream import Stream
from spark_fim.runners.table import Table

SNIFFED_FILES = 20
_CHUNK_BYTES = 1 << 20
_FEWEST_BYTES, _MOST_BYTES = 1 << 22, 1 << 27  # For one task.
_COMPRESSED = (".gz", ".bz2", ".zst", ".lz4")
_HIDDEN = re.compile(r"(^|/)(\.|~\$|_[^/=]*(/|$))|(_\$folder\$|\._COPYING_)$")


class _Piece(NamedTuple):
    """The lines that begin within these bytes of a file."""

    file: str
    start: int = 0
    stop: int | None = None


def has_stream_log(path: str) -> bool:
    """A streaming job's folder also holds the files of batches that failed. Spark's own listing leaves them out."""
    return ArrowFileSystem(path).is_folder(f"{path}/_spark_metadata")


def list_files(path: str) -> dict[str, int] | None:
    """The sizes of the files at a path, folder or glob, or None if nothing is there."""
    files = ArrowFileSystem(path)
    if files.exists(path):
        roots = [path]
    elif matches := sorted(files.matches(path)):
        fixed = len(fixed_folder(local_path(path) if is_local(path) else path))
        roots = [match for match in matches if not _HIDDEN.search(match[fixed:])]
    else:
        return None
    sizes = {}
    for root in map(files.absolute, roots):
        if not files.is_folder(root):
            sizes[root] = files.size(root) or 0
        sizes |= {f"{root}/{name}": n for name, n in sorted(files.file_sizes(root).items()) if not _HIDDEN.search(name)}
    return sizes


@dataclass
class ArrowFileSet:
    runner: Runner
    path: str
    root: str
    sizes: dict[str, int]

    @classmethod
    def at(cls, runner: Runner, path: str) -> ArrowFileSet | None:
        with reaching(path):
            if has_stream_log(path):
                runner.sql("A streaming job's folder")
            sizes = list_files(path)
        return None if sizes is None else cls(runner, path, ArrowFileSystem(path).absolute(path), sizes)

    def size(self) -> int | None:
        return sum(self.sizes.values())

    def any_holds(self, folders: Sequence[str], name: str) -> bool:
        files = ArrowFileSystem(self.root)
        with suppress(OSError):  # A role may see nothing above its own prefix.
            return any(files.exists(f"{folder}/{name}") for folder in folders)
        return False

    def first_lines(self, count: int, *, by_line: bool) -> dict[str, bytes]:
        names = islice((name for name, size in self.sizes.items() if size), SNIFFED_FILES)
        firsts = (lines for name in names for lines in islice(_read_lines(by_line, [_Piece(name)]), 1))
        return {lines.file: b"\n".join(lines.data[:count].to_pylist()) for lines in firsts}

    def lines(self, cut: Cut) -> Stream[RawLines]:
        total, slots = sum(self.sizes.values()), self.runner.slots(len(self.sizes))
        tasks = slots * max(math.ceil(total / slots / _MOST_BYTES), 1)

        def read(pieces: list[_Piece]) -> Stream[RawLines]:
            return self.runner.deal(pieces, tasks_with_work(pieces, tasks)).then(_read_lines, cut.by_line)

        most = max(total / tasks, _FEWEST_BYTES)
        whole = [_Piece(name) for name in self.sizes]
        split = [piece for name, size in self.sizes.items() for piece in _divide(name, size, round(size / most))]
        if cut.unsplit or not cut.by_line or split == whole:
            return read(whole)
        return read(whole if cut.quoted and any(read(split).then(_has_open_quote).collect()) else split)

    def parquet_schema(self) -> pa.Schema:
        fields: dict[str, pa.Field] = {}
        for name in [name for name, size in self.sizes.items() if size] or self.sizes:
            for field in schema_of(name):
                if (known := fields.setdefault(field.name, field)).type != field.type:
                    with suppress(pa.ArrowException):  # Otherwise the cast names the values that do not fit.
                        both = [pa.schema([known]), pa.schema([field])]
                        fields[field.name] = pa.unify_schemas(both, promote_options="permissive")[0]
        return pa.schema(fields.values())

    def table(self, format: str, encoding: str, *, one_document: bool, file_col: str | None) -> Table:
        try:
            tables = {n: _read_table(n, format, encoding, one_document) for n, size in self.sizes.items() if size}
            if file_col:
                tables = {name: own.append_column(file_col, pa.repeat(name, len(own))) for name, own in tables.items()}
            joined = pa.concat_tables(tables.values(), promote_options="permissive") if tables else pa.table({})
        except (pa.ArrowException, OSError, ValueError) as error:
            kind = "JSON Lines" if format == "json" else "ORC"
            raise InputError(f"{self.path} is not valid {kind}. {error}") from None
        return Table.of_arrow(self.runner, *to_arrow(joined))


@dataclass
class MemoryFiles(ArrowFileSet):
    """Text that the driver holds: a workbook's sheet, or the first lines of other files."""

    contents: dict[str, bytes]

    @classmethod
    def of(cls, runner: Runner, path: str, root: str, contents: dict[str, bytes]) -> MemoryFiles:
        return cls(runner, path, root, {name: len(text) for name, text in contents.items()}, contents)

    def first_lines(self, count: int, *, by_line: bool) -> dict[str, bytes]:
        return {name: b"\n".join(text.split(b"\n", count)[:count]) for name, text in self.contents.items()}

    def lines(self, cut: Cut) -> Stream[RawLines]:
        return self.runner.deal(list(self.contents.items()), 1).then(_lines_in_memory)


def _read_table(name: str, format: str, encoding: str, one_document: bool) -> pa.Table:
    files = ArrowFileSystem(name)
    if format == "orc":
        from pyarrow import orc

        return orc.read_table(files.inner(name), filesystem=files.arrow)
    from pyarrow.json import ParseOptions, ReadOptions, read_json

    with files.arrow.open_input_stream(files.inner(name)) as stream:
        text = stream.read().decode(encoding).removeprefix("\ufeff")
    if one_document:
        document = json.loads(text)
        text = "\n".join(map(json.dumps, document if isinstance(document, list) else [document]))
    data, blocks = pa.py_buffer(text.encode()), ReadOptions(block_size=1 << 24)
    table = read_json(data, blocks)
    # Arrow takes strings that look like dates for times, and Spark does not.
    as_typed = pa.schema([field.with_type(_without_times(field.type)) for field in table.schema])
    return table if as_typed == table.schema else read_json(data, blocks, ParseOptions(explicit_schema=as_typed))


def _without_times(data_type: pa.DataType) -> pa.DataType:
    if pa.types.is_list(data_type):
        return pa.list_(_without_times(data_type.value_type))
    return pa.string() if pa.types.is_timestamp(data_type) else data_type


def _divide(name: str, size: int, parts: int) -> list[_Piece]:
    if parts < 2 or name.endswith(_COMPRESSED):
        return [_Piece(name)]
    return [_Piece(name, size * part // parts, size * (part + 1) // parts) for part in range(parts)]


def _has_open_quote(stream: Iterator[RawLines]) -> Iterator[bool]:
    quoted = (lines.data for lines in stream if b'"' in (lines.data.buffers()[2] or pa.py_buffer(b"")).to_pybytes())
    yield any((np.asarray(pc.count_substring(lines, '"')) % 2).any() for lines in quoted)


def _read_lines(by_line: bool, pieces: Iterable[_Piece]) -> Iterator[RawLines]:
    for piece in pieces:
        try:
            if by_line:
                yield from _as_lines(piece.file, piece.start == 0, _chunks(piece))
            else:
                yield RawLines(pa.array([b"".join(_chunks(piece))], pa.binary()), True, piece.file)
        except OSError as error:
            raise InputError(f"Cannot read the input {piece.file}. {error}") from None


def _lines_in_memory(files: Iterator[tuple[str, bytes]]) -> Iterator[RawLines]:
    for name, text in files:
        yield from _as_lines(name, True, (text[at : at + _CHUNK_BYTES] for at in range(0, len(text), _CHUNK_BYTES)))


def _chunks(piece: _Piece) -> Iterator[bytes]:
    files = ArrowFileSystem(piece.file)
    if piece.stop is None:
        with files.arrow.open_input_stream(files.inner(piece.file)) as stream:
            yield from iter(lambda: stream.read(_CHUNK_BYTES), b"")
        return
    with files.arrow.open_input_file(files.inner(piece.file)) as file:
        start, stop = _line_start(file, piece.start), _line_start(file, piece.stop)
        for at in range(start, stop, _CHUNK_BYTES):
            yield file.read_at(min(_CHUNK_BYTES, stop - at), at)


def _line_start(file: pa.NativeFile, at: int) -> int:
    while at and (ahead := file.read_at(1 << 16, at - 1)):
        if (end := ahead.find(b"\n")) >= 0:
            return at + end
        at += len(ahead)
    return min(at, file.size())


def _as_lines(name: str, starts_file: bool, chunks: Iterable[bytes]) -> Iterator[RawLines]:
    for chunk in _whole_lines(chunks):
        yield RawLines(_split(chunk.removeprefix(b"\xef\xbb\xbf") if starts_file else chunk), starts_file, name)
        starts_file = False


def _whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    pending: list[bytes] = []
    for chunk in chunks:
        if len(chunk) == _CHUNK_BYTES and (end := chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1):
            yield b"".join([*pending, chunk[:end]])
            pending, chunk = [], chunk[end:]
        pending.append(chunk)
    if any(pending):
        yield b"".join(pending)


def _split(chunk: bytes) -> pa.Array:
    if b"\r" in chunk:
        chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    offsets = np.array([0, len(chunk) - chunk.endswith(b"\n")], np.int32)
    text = pa.Array.from_buffers(pa.binary(), 1, [None, pa.py_buffer(offsets), pa.py_buffer(chunk)])
    return pc.split_pattern(text, "\n").values
