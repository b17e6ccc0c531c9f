"""Matching one cart at a time. The kernel takes a microsecond, so this is laid out to spend few more in Python."""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from spark_fim.kernels.matching import Workspace, cart_kernel, workspace
from spark_fim.rules.matcher import FIGURES, Matcher

_RECORD = "ddqqqq"  # An offer's FIGURES, its item, and where its antecedent starts and stops.
_RECORD_BYTES, _unpack = struct.calcsize(_RECORD), struct.Struct(_RECORD).unpack_from
_new = tuple.__new__


class Recommendation(NamedTuple):
    """An item, and the best rule that leads to it."""

    item: Any
    confidence: float
    lift: float
    freq: int | None
    antecedent: list[Any]


class CartMatcher:
    def __init__(self, matcher: Matcher, values: list[Any]) -> None:
        """`values` are the matcher's, as Python objects."""
        self._index, self._values, rules = matcher.rule_index, values, matcher.rule_of
        figures = [matcher.figures[name].fill_null(-1 if name == "freq" else np.nan).to_numpy() for name in FIGURES]
        offsets, items = matcher.antecedents
        columns = [*(each[rules] for each in figures), self._index.item_of, offsets[rules], offsets[rules + 1]]
        self._records = np.rec.fromarrays(columns, np.dtype(",".join(_RECORD))).tobytes()
        self._antecedents = np.fromiter(values, object, len(values))[items].tolist()
        self._idle: list[Workspace] = []

    @cached_property
    def _kernel(self) -> Callable[..., int]:
        return cart_kernel(self._index)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_kernel"} | {"_idle": []}

    def best(self, codes: list[int], top_n: int) -> list[Recommendation]:
        values, records, antecedents = self._values, self._records, self._antecedents
        try:
            work = self._idle.pop()
        except IndexError:  # Other threads have them all.
            work = workspace(self._index, len(values))
        work.cart[: len(codes)] = codes
        answer = []
        for offer in work.best.data[: self._kernel(self._index, work, len(codes), min(top_n, len(values)))]:
            confidence, lift, freq, item, start, stop = _unpack(records, offer * _RECORD_BYTES)
            fields = values[item], confidence, lift, freq if freq >= 0 else None, antecedents[start:stop]
            answer.append(_new(Recommendation, fields))
        self._idle.append(work)
        return answer
