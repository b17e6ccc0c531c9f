"""What a cell's text means: a number, a flag, or no value."""

from __future__ import annotations

import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.keys import decoded
from spark_fim.encoding.types import is_text
from spark_fim.kernels.jit import Array

NO_VALUE = frozenset({"NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", "\\N", "<NA>", "?"})
NO_VALUE |= {"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"}
TRUE_WORDS = frozenset({"true", "t", "yes", "y", "x", "wahr", "vrai", "verdadero"})
FALSE_WORDS = frozenset({"false", "f", "no", "n", "", "-", "falsch", "faux", "falso"})
_WIDE, _NARROWED = r"[\x{ff01}-\x{ff5e}]", {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_DECIMAL_COMMA = re.compile(r"[-+]?(0,\d+|\d{4,},\d+|\d+,(\d\d?|\d{4,}))([eE][-+]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"[-+]?\d{1,3}(?:([,. '\u00a0\u202f])\d{3})(?:\1\d{3})*(?:(?!\1)[.,](\d+))?", re.ASCII)


def number(cell: Any) -> Decimal | None:
    """None also for 1,234, which is a thousand times more in one country than in another."""
    text = str(cell).strip()
    text = text if text.isascii() else text.translate(_NARROWED)
    if _NUMBER.fullmatch(text) or _DECIMAL_COMMA.fullmatch(text):
        return Decimal(text.replace(",", "."))
    if (grouped := _GROUPED.fullmatch(text)) and (grouped[2] or grouped[1] != "," or text.count(",") > 1):
        return Decimal(text.replace(grouped[1], "").replace(",", "."))
    return None


def is_blank(cell: Any) -> bool:
    return cell is None or cell != cell or cell == ""


def lacks_value(cell: Any) -> bool:
    return is_blank(cell) or (isinstance(cell, str) and cell in NO_VALUE)


@lru_cache(1024, typed=True)
def amount(cell: Any) -> Decimal | int | None:
    """A one-hot cell as a quantity, or None if it is no flag or number."""
    word = str(cell).strip().casefold()
    if lacks_value(cell) or word in FALSE_WORDS:
        return 0
    return 1 if word in TRUE_WORDS else number(word) or number(word.replace(",", "."))


def is_flag(cell: Any) -> bool:
    return amount(cell) in (0, 1)


def has_digit(cell: Any) -> bool:
    return re.search(r"\d", str(cell)) is not None


def as_text(value: Any) -> str | None:
    """3.0 is 3, which pandas turns into a float in a column with gaps."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return None if is_blank(value) else str(value).strip() or None


def bytes_of(text: pa.Array) -> bytes:
    """Its strings, end to end."""
    offsets = np.frombuffer(text.buffers()[1], np.int32)[text.offset : text.offset + len(text) + 1]
    return (text.buffers()[2] or pa.py_buffer(b""))[offsets[0] : offsets[-1]].to_pybytes()


def holds(text: pa.Array, characters: str) -> bool:
    """Whether any string has one of these ASCII characters."""
    return any(map(bytes_of(text).__contains__, characters.encode()))


def in_ascii_width(cells: pa.Array) -> pa.Array:
    """An East Asian keyboard may type the same digits, letters and signs in full width."""
    if not pc.string_is_ascii(cells).false_count or not pc.any(pc.match_substring_regex(cells, _WIDE)).as_py():
        return cells
    return each_distinct(cells, lambda cell: cell and cell.translate(_NARROWED), pa.string())


def is_missing(key: pa.Array) -> Array:
    """Null, NaN or blank."""
    missing = pc.is_null(key := decoded(key), nan_is_null=True)
    if is_text(key.type):
        missing = pc.or_kleene(missing, pc.or_(pc.equal(pc.binary_length(key), 0), pc.ascii_is_space(key)))
    return np.asarray(missing)


def each_distinct(column: pa.Array, change: Callable[[Any], Any], data_type: pa.DataType) -> pa.Array:
    coded = pc.dictionary_encode(decoded(column), null_encoding="encode")
    return pa.array([change(value) for value in coded.dictionary.to_pylist()], data_type).take(coded.indices)


def without(cells: pa.Array, words: Any) -> pa.Array:
    """With null for each of these words."""
    return with_nulls(cells, pc.is_in(cells, pa.array(list(words), pa.string()))) if words else cells


def with_nulls(cells: pa.Array, is_null: pa.Array | Array) -> pa.Array:
    """A slice is copied first, since PyArrow 14's `if_else` corrupts a slice of strings."""
    return pc.if_else(is_null, None, pa.concat_arrays([cells]) if cells.offset else cells)
