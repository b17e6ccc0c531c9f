"""Text files as strictly decoded lines."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.errors import InputError
from spark_fim.io.options import option
from spark_fim.runners.protocol import FileSet, RawLines
from spark_fim.runners.stream import Stream
from spark_fim.runners.table import Table

_HEAD_LINES = 1000
_LINE_END = re.compile(r"\r\n|\r|\n")


class Lines(NamedTuple):
    text: pa.Array
    starts_file: bool


@dataclass(frozen=True)
class TextFiles:
    files: FileSet
    encoding: str

    @property
    def path(self) -> str:
        return self.files.path

    @property
    def _splits_on_bytes(self) -> bool:
        """False for UTF-16 and UTF-32, where a byte 10 need not be a line end."""
        return "a\n".encode(self.encoding) == b"a\n"

    @cached_property
    def raw_heads(self) -> list[bytes]:
        return self.files.first_lines(_HEAD_LINES, whole_files=not self._splits_on_bytes) or [b""]

    @cached_property
    def heads(self) -> list[list[str]]:
        """The first lines of the first files."""
        return [_decode(head, self.encoding, final=False)[:_HEAD_LINES] for head in self.raw_heads]

    def matching(self, prefix: str) -> list[str]:
        """Every line with this prefix, on the driver."""
        return self.lines().then(_starting_with, prefix).collect()

    def lines(self, *, quoted: bool = False, mark_files: bool = False) -> Stream[Lines]:
        """With `quoted`, a line break inside quotes never falls between two tasks."""
        raw = self.files.lines(whole_files=not self._splits_on_bytes, quoted=quoted, mark_files=mark_files)
        return raw.map(_as_lines, self.encoding, self._splits_on_bytes)

    def table(self, batches: Stream[pa.RecordBatch], schema: pa.Schema) -> Table:
        return Table.of_stream(batches, schema, size=self.files.size, inputs=lambda: self.files.names, may_refuse=True)


def _decode(data: bytes, encoding: str, *, final: bool = True) -> list[str]:
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(data, final)
    except UnicodeError as error:
        at = getattr(error, "start", 0)
        raise InputError(
            f"The text is not {encoding}, near {data[max(at - 20, 0) : at + 20]!r}. Give its {option('encoding')}: "
            "cp1252 for Excel's CSV on Windows, or utf-16 for its Unicode text."
        ) from None
    return _LINE_END.split(text.removeprefix("\ufeff"))


def _to_strings(raw: pa.Array, encoding: str, are_lines: bool) -> pa.Array:
    if are_lines and encoding == "utf-8":
        try:
            return raw.cast(pa.string())
        except pa.ArrowInvalid:
            pass  # Python's decoder says where.
    files = [b"\n".join(raw.to_pylist())] if are_lines else raw.to_pylist()
    return pa.array([line for data in files for line in _decode(data, encoding)], pa.string())


def _as_lines(encoding: str, are_lines: bool, raw: RawLines) -> Lines:
    return Lines(_to_strings(raw.data, encoding, are_lines), raw.starts_file)


def _starting_with(prefix: str, stream: Iterator[Lines]) -> Iterator[str]:
    for lines in stream:
        yield from lines.text.filter(pc.starts_with(lines.text, prefix)).to_pylist()
