"""Text files as strictly decoded lines."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.errors import InputError, LimitError
from spark_fim.io.options import option
from spark_fim.io.values import holds
from spark_fim.runners.protocol import Cut, FileSet, RawLines
from spark_fim.runners.stream import Stream
from spark_fim.runners.table import Table

HEAD_LINES = 1000
_HEAD_CHARACTERS = 1 << 20
_MOST_WHOLE_BYTES = 1 << 28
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
    def is_by_line(self) -> bool:
        """False for UTF-16 and UTF-32, where a byte 10 need not be a line end."""
        return "a\n".encode(self.encoding) == b"a\n"

    @cached_property
    def raw_heads(self) -> dict[str, bytes]:
        if not self.is_by_line and max(self.files.sizes.values(), default=0) > _MOST_WHOLE_BYTES:
            raise LimitError(
                f"One task must hold each file of {self.encoding} text, and {self.files.path} has over "
                f"{_MOST_WHOLE_BYTES >> 20} MB in one. Convert it to UTF-8, with iconv for example."
            )
        return self.files.first_lines(HEAD_LINES, by_line=self.is_by_line) or {"": b""}

    @cached_property
    def heads(self) -> dict[str, list[str]]:
        """The first lines of the first files."""
        return {name: _first(_LINE_END.split(self._start_of(name).replace("\0", ""))) for name in self.raw_heads}

    def _start_of(self, name: str) -> str:
        head = self.raw_heads[name]
        with _decoding(self.encoding):
            text = codecs.getincrementaldecoder(self.encoding)().decode(
                head if self.is_by_line else head[: 4 * _HEAD_CHARACTERS]
            )
        return text.removeprefix("\ufeff")

    @property
    def head(self) -> list[str]:
        """The one that shows most."""
        return max(self.heads.values(), key=len)

    def lines(self, cut: Cut) -> Stream[Lines]:
        return self.files.lines(cut._replace(by_line=self.is_by_line)).then(_as_lines, self.encoding, self.is_by_line)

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


@contextmanager
def _decoding(encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        data, at = getattr(error, "object", b""), getattr(error, "start", 0)
        raise InputError(
            f"The text is not {encoding}, near {data[max(at - 20, 0) : at + 20]!r}. Give its {option('encoding')}: "
            "cp1252 for Excel's CSV on Windows, or utf-16 for its Unicode text."
        ) from None


def _to_strings(raw: pa.Array, encoding: str, are_lines: bool) -> Iterator[pa.Array]:
    if are_lines and encoding == "utf-8":
        with suppress(pa.ArrowInvalid):  # Python's decoder says where.
            yield raw.cast(pa.string())
            return
    for data in [b"\n".join([*raw.to_pylist(), b""])] if are_lines else (each.as_buffer() for each in raw):
        with _decoding(encoding), io.TextIOWrapper(pa.BufferReader(data), encoding) as file:
            while lines := file.readlines(_HEAD_CHARACTERS):
                yield pa.array([line.removesuffix("\n").removeprefix("\ufeff") for line in lines], pa.string())


def _as_lines(encoding: str, are_lines: bool, stream: Iterator[RawLines]) -> Iterator[Lines]:
    for data, starts_file, file in stream:
        for at, text in enumerate(_to_strings(data, encoding, are_lines)):
            # Exports of fixed width pad with NUL.
            yield Lines(
                pc.replace_substring(text, "\0", "") if holds(text, "\0") else text, starts_file and not at, file
            )
