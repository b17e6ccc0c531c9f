"""How the caller says to read a source."""

from __future__ import annotations

import codecs
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, TypeGuard

from spark_fim.errors import InputError, check_choice, check_whole

LAYOUTS = ("basket", "long", "onehot", "attributes")
SEPARATOR_NAMES = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space"}
TEXT_OPTIONS = ("sep", "header", "skip_rows", "units_row")
CARRIED = ("customer_col", "value_col")
_LAYOUT_OF = {
    "item_col": "long",
    "items_col": "basket",
    "item_sep": "basket",
    "bins": "attributes",
    "quantities": "onehot",
    "label_col": "long",
    "span_folders": "long",
}


def option(name: str) -> str:
    """An option as both the API and the command line spell it."""
    return f"{name} (--{name.replace('_', '-')})"


@dataclass
class ReadOptions:
    """None means that nothing was said. An empty `basket_col` or `missing` says that there is none."""

    layout: str | None = None
    basket_col: Any = None
    item_col: str | int | None = None
    items_col: str | int | None = None
    item_sep: str | None = None
    customer_col: str | int | None = None
    value_col: str | int | None = None
    decimal: str | None = None
    bins: Any = None
    quantities: bool | None = None
    missing: Any = None
    span_folders: bool | None = None
    sep: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    units_row: bool | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    where: str | None = None
    label_col: str | int | None = None
    group_by: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.basket_col, self.missing = _as_tuple(self.basket_col), _as_tuple(self.missing)
        self.missing = self.missing and tuple(map(str, self.missing))
        self.quantities, self.span_folders = self.quantities or None, self.span_folders or None
        self._settle_layout()
        check_whole("skip_rows", self.skip_rows, 0, optional=True)
        if self.bins is not None:
            if not isinstance(self.bins, Mapping):
                raise InputError(f"{option('bins')} goes by column, such as {{'spend': 4}}; not {self.bins!r}.")
            self.bins = {column: _checked_bins(column, bins) for column, bins in self.bins.items()}
        self.sep, self.item_sep = _separator(self.sep), _separator(self.item_sep)
        if self.sep is not None and (len(self.sep) != 1 or self.sep in '"\r\n'):
            raise InputError(f"{option('sep')} must be one character, or tab or space; not {self.sep!r}.")
        if self.decimal is not None:
            self.decimal = {"point": ".", "comma": ","}.get(self.decimal, self.decimal)
            check_choice("decimal", self.decimal, ".,")
        if self.value_col is None and not self.bins:
            self.refuse(["decimal"], "a reading with no value_col or bins")
        if self.item_sep == "":
            raise InputError(f"{option('item_sep')} is empty. Give what stands between the items.")
        try:
            name = codecs.lookup(self.encoding or "utf-8").name.removesuffix("-sig")
        except LookupError:
            raise InputError(f"{option('encoding')} {self.encoding!r} is unknown. Try cp1252 or utf-16.") from None
        self.encoding = None if name == "utf-8" else name

    def _settle_layout(self) -> None:
        given = {name: layout for name, layout in _LAYOUT_OF.items() if getattr(self, name) is not None}
        self.layout = self.layout or next(iter(given.values()), None)
        if self.layout is not None:
            check_choice("layout", self.layout, LAYOUTS)
        for name, layout in given.items():
            if self.layout != layout:
                raise InputError(f"{option(name)} goes only with the {layout} layout.")
        if self.layout == "long" and (self.item_col is None or not self.basket_col):
            raise InputError(f"For one item a row, give both {option('basket_col')} and {option('item_col')}.")

    def keyed_by(self, group_by: Sequence[str]) -> ReadOptions:
        """Group columns must outlive the forming of baskets, so they join the key."""
        return replace(self, group_by=tuple(group_by))

    def refuse(self, names: Iterable[str], source: str) -> None:
        for name in names:
            if getattr(self, name) is not None:
                raise InputError(f"{option(name)} has no effect on {source}. Leave it out.")

    @property
    def carried(self) -> dict[str, str | int]:
        """The columns that go along with the baskets, by their options."""
        return {name: column for name in CARRIED if (column := getattr(self, name)) is not None}

    @property
    def column_names(self) -> list[str]:
        """The columns given by name, not by position."""
        single = (self.item_col, self.items_col, self.label_col, *self.carried.values())
        return list(filter(is_name, (*(self.basket_col or ()), *single, *(self.bins or ()), *self.group_by)))


def is_name(column: Any) -> TypeGuard[str]:
    return isinstance(column, str) and not column.isdecimal()


def _as_tuple(value: Any) -> tuple[Any, ...] | None:
    return None if value is None else (value,) if isinstance(value, str | Integral) else tuple(value)


def _separator(given: str | None) -> str | None:
    named = {name: sep for sep, name in SEPARATOR_NAMES.items()}
    return given and named.get(given, given).replace("\\t", "\t")


def _checked_bins(column: Any, bins: Any) -> int | list[float]:
    if isinstance(bins, Integral) and not isinstance(bins, bool) and int(bins) >= 0:
        return int(bins)
    try:
        edges = [] if isinstance(bins, str) else [float(edge) for edge in bins]
    except (TypeError, ValueError):
        edges = []
    if not edges or any(map(math.isnan, edges)) or edges != sorted(set(edges)):
        raise InputError(f"{option('bins')} for {column!r} must be a number of bins, or rising edges; not {bins!r}.")
    return [edge for edge in edges if math.isfinite(edge)]
