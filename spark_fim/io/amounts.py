"""A column of values, or one to put in bins, as float64: numbers, or money as people write it."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.keys import decoded
from spark_fim.encoding.types import describe, is_text
from spark_fim.errors import InputError
from spark_fim.io.cells import trimmed
from spark_fim.io.options import ReadOptions, option
from spark_fim.io.questions import AmbiguousInputError, Reading
from spark_fim.io.values import holds, in_ascii_width, with_nulls, without

_NULLS = ("NA", "N/A", "n/a", "NULL", "null", "None", "\\N", "<NA>")
_SPACES = r"\s\x{a0}\x{202f}\x{2009}"
_CODES = (
    "USD|EUR|GBP|JPY|CNY|RMB|INR|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|RON|BRL|MXN|ZAR|KRW|RUB|TRY|SGD|HKD|AED|IDR"
)
_CURRENCY = rf"(?:[A-Z]{{0,3}}\p{{Sc}}|{_CODES}|[Kk]r\.?|S?Fr\.?|Rs\.?|Rp|RM|R|TL|zł|Kč|Ft|lei|円|元)"
_GAP, _MINUS = f"[{_SPACES}]*", r"-\x{2212}\x{2013}"
_MARKS = {".": "a point", ",": "a comma"}


def _grammar(mark: str) -> str:
    """A number with at most one sign, before or after it, or in brackets. A dash alone is the accountant's zero."""
    groups = (f"[{'.,'.replace(mark, '')}]", f"[{_SPACES}]", r"['\x{2019}]")
    whole = "|".join(rf"[1-9]\d{{0,2}}(?:{sep}\d{{3}})+|[1-9]\d?(?:{sep}\d\d)+{sep}\d{{3}}" for sep in groups)
    digits = rf"(?:(?:{whole}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
    unit, sign = f"{_GAP}{_CURRENCY}?{_GAP}", f"[{_MINUS}+]"
    signed = rf"{sign}?{unit}{digits}|{digits}{unit}{sign}|\({unit}{digits}{unit}\)|[{_MINUS}]"
    return f"^{unit}(?:{signed}){unit}$"


def _parsed(cells: pa.Array, mark: str) -> pa.Array:
    """Null where a cell is no amount with this decimal mark."""
    other = ".,".replace(mark, "")
    plain = cells if mark == "." else pc.replace_substring(cells, ",", ".")
    if not holds(cells, other):
        with suppress(pa.ArrowInvalid):
            plain[:20].cast(pa.float64())  # A cast that fails is slow, since it goes on to the end.
            return plain.cast(pa.float64())
    is_plain = pc.match_substring_regex(cells, rf"^[-+]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][-+]?\d+)?$")
    digits = pc.replace_substring_regex(cells, rf"[[:alpha:]]\.|[^\d{mark}]", "")
    digits = pc.binary_join_element_wise("0", pc.replace_substring(digits, ",", "."), "")
    size = pc.if_else(pc.match_substring_regex(cells, _grammar(mark)), digits, None).cast(pa.float64())
    signed = pc.if_else(pc.match_substring_regex(cells, f"[{_MINUS}(]"), pc.subtract(0.0, size), size)
    return pc.coalesce(with_nulls(plain, pc.invert(is_plain)).cast(pa.float64()), signed)


def decimal_mark(cells: Sequence[str]) -> str | None:
    """The one under which more of the cells are numbers."""
    unread = {mark: _parsed(pa.array(cells, pa.string()), mark).null_count for mark in _MARKS}
    return min(unread, key=unread.__getitem__) if unread["."] != unread[","] else None


class Amounts(NamedTuple):
    """How to read one column."""

    name: str
    mark: str | None = None  # The decimal mark of text, if it was given or the first rows show it.
    missing: Sequence[str] = ()

    @classmethod
    def of(cls, name: str, data_type: pa.DataType, sample: Iterable[Any], options: ReadOptions) -> Amounts:
        if not pa.types.is_string(data_type):
            options.refuse(["decimal"], f"the numbers of column {name!r}")
            kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null)
            if not any(is_kind(data_type) for is_kind in kinds):
                raise InputError(f"{option('value_col')} needs numbers, but {name!r} holds {describe(data_type)}.")
            return cls(name)
        amounts = cls(name, options.decimal, options.missing or ())
        cells = amounts._filled(pa.array(sample, pa.string())).drop_null()
        signs = sorted({each for each in "".join(cells.to_pylist()) if unicodedata.category(each) == "Sc"})
        if signs[1:]:
            raise InputError(f"Column {name!r} has amounts in {' and '.join(signs)}. Convert them to one currency.")
        amounts = amounts._replace(mark=options.decimal or decimal_mark(cells))
        if not options.where:  # Which may leave out the rows that are wrong.
            amounts.read(cells)
        return amounts

    def read(self, cells: pa.Array) -> pa.Array:
        return self.numbers(cells).fill_null(0)

    def numbers(self, cells: pa.Array) -> pa.Array:
        coded = cells.dictionary_encode() if pa.types.is_string(cells.type) else cells
        if pa.types.is_dictionary(coded.type) and len(coded.dictionary) < len(coded):
            with suppress(InputError):  # The wrong value may be in no row.
                return self.numbers(coded.dictionary).take(coded.indices)
        cells = decoded(cells)
        if is_text(cells.type):
            numbers = self._from_text(cells := self._filled(cells.cast(pa.string())))
        else:  # Arrow's cast of a decimal can be off in the last digit.
            numbers = (cells.cast(pa.string()) if pa.types.is_decimal(cells.type) else cells).cast(pa.float64(), False)
        if numbers.null_count > cells.null_count or pc.is_finite(numbers).false_count:
            is_wrong = pc.and_(cells.is_valid(), pc.invert(pc.is_finite(numbers).fill_null(False)))
            raise self._refusal(cells.filter(is_wrong)[0].as_py())
        return numbers

    def _filled(self, cells: pa.Array) -> pa.Array:
        return without(in_ascii_width(trimmed(cells)), (*_NULLS, *self.missing))

    def _from_text(self, cells: pa.Array) -> pa.Array:
        if self.mark or not holds(cells, ".,"):
            return _parsed(cells, self.mark or ".")
        point, comma = (_parsed(cells, mark) for mark in _MARKS)
        if len(unsure := cells.filter(pc.greater(pc.abs(pc.subtract(point, comma)), 0))):
            raise AmbiguousInputError(
                f"The amount {unsure[0].as_py()!r} in column {self.name!r} may have thousands or decimals.",
                [Reading(f"the decimal mark is {words}", {"decimal": mark}) for mark, words in _MARKS.items()],
            )
        return pc.coalesce(point, comma)

    def _refusal(self, cell: Any) -> InputError:
        if self.mark and decimal_mark([str(cell)]) not in (None, self.mark):
            return InputError(
                f"Column {self.name!r} holds {cell!r:.80}, which is no amount with {_MARKS[self.mark]} as its decimal "
                f"mark. Write all amounts alike, or give the right {option('decimal')}."
            )
        way_out = f"name it in {option('missing')}" if isinstance(cell, str) else "make it null"
        return InputError(f"Column {self.name!r} holds {cell!r:.80}, which is no number. Mend it, or {way_out}.")
