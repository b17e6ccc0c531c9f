"""`where` on text, whose cells have no types: comparisons go by value, exactly, and Spark does the rest."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding import keys
from spark_fim.encoding.columns import matching_columns
from spark_fim.errors import InputError
from spark_fim.io.options import option
from spark_fim.io.values import lacks_value, number
from spark_fim.runners.table import Table

_TOKEN = re.compile(
    r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`(?:[^`]|``)*`|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?!\w)"""
    r"|\w+|<=>|[<>!=]=|<>|\S"
)
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_EQUALITIES = {"=": operator.eq, "==": operator.eq, "!=": operator.ne, "<>": operator.ne}
_KINDS = {"in": "I", "between": "B", "and": "&", "or": "w", "not": "!", **dict.fromkeys("+-*/%", "A")}
_KINDS |= dict.fromkeys(_ORDERINGS, "<") | dict.fromkeys(_EQUALITIES, "=") | {each: each for each in "(),"}
# Over the tokens' kinds: a Column, a Number, a String that holds a number or date, and Arithmetic.
_COMPARISON = re.compile(r"(?<![A<=])(C<[CNS]|[NS]<C|C=[CN]|N=C|C!?B[CNS]&[CNS]|C!?I\(N(,N)*\))(?![A(])")
_IN_ARITHMETIC = re.compile(r"(?<=A)C|C(?=A|[<=]\(*[CN]A)|(?<=A[CN][<=])C|(?<=[CN]\)[<=])C(?!\))")
_DATE = re.compile(r"\d{1,4}[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4}|\d{4}/\d\d?/\d")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class _Token(NamedTuple):
    kind: str
    value: Any
    start: int
    stop: int


class _Derived(NamedTuple):
    """A column that stands in for part of the condition."""

    type: pa.DataType
    compute: Callable[..., Any]
    operands: list[_Token]


def _tokens(condition: str, columns: Sequence[str]) -> list[_Token]:
    tokens: list[_Token] = []
    for match in _TOKEN.finditer(condition):
        text, start, before = match[0], match.start(), "".join(token.kind for token in tokens[-2:])
        name = text[1:-1].replace("``", "`") if text[0] == "`" else text
        # A function, the type of a literal and the type of a cast are no columns.
        is_syntax = re.match(r"""\s*[('"]""", condition[match.end() :]) or re.search(r"(?i)\bas\s+$", condition[:start])
        value: Any = text
        if text[0] in "'\"":
            value = text[1:-1]
            kind = "S" if number(value) is not None or _DATE.match(value) else "s"
        elif number(text) is not None:
            kind = "N"
            if re.search(r"(^|[^CN)sSw])A$", before) and tokens[-1].value in "+-":
                value, start = tokens[-1].value + text, tokens.pop().start
        elif (kind := _KINDS.get(text.lower(), "w")) == "w" and not is_syntax:
            kind, value = ("C", found[0]) if len(found := matching_columns(columns, name)) == 1 else ("w", text)
        tokens.append(_Token(kind, value, start, match.end()))
    return tokens


def columns_in(condition: str, columns: Sequence[str]) -> list[str]:
    return [name for name in columns if name.casefold() in condition.replace("``", "`").casefold()]


def filter_text(
    table: Table, condition: str, columns: Sequence[str], numeric: Sequence[str], commas: Sequence[str] = ()
) -> Table:
    """`numeric` are the columns whose first rows hold numbers, and `commas` those with decimal commas."""
    sql, tokens = table.runner.sql(option("where")), _tokens(condition, columns)
    kinds, parts = "".join(token.kind for token in tokens), {}
    for match in _COMPARISON.finditer(kinds):
        parts[match.span()] = _comparison(tokens[match.start() : match.end()])
        kinds = kinds[: match.start()] + "w" * len(match[0]) + kinds[match.end() :]
    for match in _IN_ARITHMETIC.finditer(kinds):
        if tokens[match.start()].value in numeric:
            parts[match.span()] = _Derived(pa.float64(), _as_float, [tokens[match.start()]])
    schema, derived = table.schema, []
    for (start, stop), part in sorted(parts.items(), reverse=True):
        schema = schema.append(pa.field(name := f"spark_fim_part_{start}", part.type))
        condition = f"{condition[: tokens[start].start]} {name} {condition[tokens[stop - 1].stop :]}"
        derived.append(part)
    extended = table.map(schema, _with_derived, derived, commas)
    return sql.filter(extended, condition, columns).select_at(range(len(table.columns)), table.columns)


def _comparison(tokens: list[_Token]) -> _Derived:
    kinds, operands = [token.kind for token in tokens], [token for token in tokens if token.kind in "CNS"]
    if "I" in kinds:
        listed = frozenset(Decimal(token.value) for token in operands[1:])
        return _Derived(pa.bool_(), partial(_is_in, listed, "!" in kinds), operands[:1])
    test = partial(_is_between, "!" in kinds) if "B" in kinds else partial(_compare, tokens[1].value)
    return _Derived(pa.bool_(), test, operands)


def _with_derived(derived: list[_Derived], commas: Sequence[str], batch: pa.RecordBatch) -> list[pa.Array]:
    columns = list(batch.columns)
    for data_type, compute, operands in derived:
        cells = {token.value: batch.column(token.value) for token in operands if token.kind == "C"}
        for name in set(cells) & set(commas):  # There, 1.234 is over a thousand.
            cells[name] = pc.replace_substring_regex(cells[name], r"^([-+]?[1-9]\d{0,2})\.(\d{3})$", r"\1\2")
        codes, examples = keys.encode_rows(list(cells.values()), batch.num_rows)
        values = [
            cells[token.value].take(examples).to_pylist() if token.kind == "C" else [token.value] * len(examples)
            for token in operands
        ]
        columns.append(pa.array(map(compute, *values), data_type).take(np.asarray(codes)))
    return columns


def _compare(sign: str, left: str | None, right: str | None) -> bool | None:
    test: Callable[..., bool] = (_ORDERINGS | _EQUALITIES)[sign]
    numbers = [number(left), number(right)]
    if None not in numbers:
        return test(*numbers)
    are_words = numbers == [None, None]
    if left is None or right is None:
        return None
    if sign in _EQUALITIES and are_words:
        return test(left, right)
    if lacks_value(left) or lacks_value(right):
        return None
    for cell, value in zip((left, right), numbers, strict=True):
        if sign in _ORDERINGS and _DATE.match(cell) and not _ISO_DATE.match(cell):
            raise InputError(
                f"{option('where')} puts the date {cell!r} in order, but only year-month-day tells which part is "
                "which. Give its pattern, as in to_date(day, 'd/M/y') > '2024-01-31'."
            )
        if value is None and not are_words and (sign in _ORDERINGS or re.fullmatch(r"[-+]?\d{1,3},\d{3}", cell)):
            raise _no_number(cell)
    return test(left, right)


def _no_number(cell: str) -> InputError:
    return InputError(
        f"{option('where')} needs a number, and {cell!r} is not plainly one. To skip such cells, use "
        "try_cast(COLUMN AS DOUBLE); to drop a sign or comma first, replace(COLUMN, ',', '')."
    )


def _is_between(negated: bool, cell: str | None, low: str | None, high: str | None) -> bool | None:
    bounds = [_compare(">=", cell, low), _compare("<=", cell, high)]
    return negated if False in bounds else None if None in bounds else not negated


def _is_in(listed: frozenset[Decimal], negated: bool, cell: str | None) -> bool | None:
    return None if lacks_value(cell) else (number(cell) in listed) != negated


def _as_float(cell: str) -> float | None:
    if (value := number(cell)) is None and not lacks_value(cell):
        raise _no_number(cell)
    return None if value is None else float(value)
