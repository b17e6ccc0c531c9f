"""Text files as strictly decoded lines."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import pyarrow as pa

from spark_fim.errors import InputError
from spark_fim.io.options import option
from spark_fim.runners.protocol import Cut, FileSet, RawLines
from spark_fim.runners.stream import Stream
from spark_fim.runners.table import Table

HEAD_LINES = 1000
_HEAD_CHARACTERS = 1 << 20
_LINE_END = re.compile(r"\r\n|\r|\n")


class Lines(NamedTuple):
    text: pa.Array
    starts_file: bool
    file: str


@dataclass(frozen=True)
class TextFiles:
    files: FileSet
    encoding: str = "utf-8"

    @property
    def _by_line(self) -> bool:
        """False for UTF-16 and UTF-32, where a byte 10 need not be a line end."""
        return "a\n".encode(self.encoding) == b"a\n"

    @cached_property
    def raw_heads(self) -> dict[str, bytes]:
        return self.files.first_lines(HEAD_LINES, by_line=self._by_line) or {"": b""}

    @cached_property
    def heads(self) -> dict[str, list[str]]:
        """The first lines of the first files."""
        return {name: _first(_decode(head, self.encoding, final=False)) for name, head in self.raw_heads.items()}

    @property
    def head(self) -> list[str]:
        """The one that shows most."""
        return max(self.heads.values(), key=len)

    def lines(self, cut: Cut) -> Stream[Lines]:
        return self.files.lines(cut._replace(by_line=self._by_line)).then(_as_lines, self.encoding, self._by_line)

    def table(self, batches: Stream[pa.RecordBatch], schema: pa.Schema) -> Table:
        files = self.files
        return Table.of_stream(batches, schema, size=files.size, inputs=lambda: list(files.sizes), may_refuse=True)


def _first(lines: list[str]) -> list[str]:
    """So many lines as sniffing needs. If there are more, they do not end inside quotes."""
    sizes = accumulate(map(len, lines[:HEAD_LINES]))
    head = lines[: max(sum(size <= _HEAD_CHARACTERS for size in sizes), 20)]
    if len(head) == len(lines) and len(head) < HEAD_LINES and sum(map(len, head)) < _HEAD_CHARACTERS // 2:
        return head
    quotes = accumulate(line.count('"') for line in head)
    closed = max((at + 1 for at, total in enumerate(quotes) if total % 2 == 0), default=0)
    return head[:closed] if closed > len(head) // 2 else head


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


def _as_lines(encoding: str, are_lines: bool, stream: Iterator[RawLines]) -> Iterator[Lines]:
    for data, starts_file, file in stream:
        yield Lines(_to_strings(data, encoding, are_lines), starts_file, file)
