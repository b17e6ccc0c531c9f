"""How the caller says to read a source."""

from __future__ import annotations

import codecs
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from spark_fim.errors import InputError, check_choice

LAYOUTS = ("basket", "long", "onehot")
SEPARATOR_NAMES = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space"}

LAYOUT_HELP = (
    "Say which it is:\n"
    "  one item a row:     --basket-col NAME --item-col NAME  (basket_col=, item_col=)\n"
    "  a one-hot table:    --layout onehot  (layout='onehot')\n"
    "  one basket a row:   --layout basket  (layout='basket'), with --header if the first row is no basket"
)


def option(name: str) -> str:
    """An option as both the API and the command line spell it."""
    return f"{name} (--{name.replace('_', '-')})"


@dataclass
class ReadOptions:
    layout: str | None = None
    basket_col: Any = ()
    item_col: str | int | None = None
    items_col: str | int | None = None
    item_sep: str | None = None
    sep: str | None = None
    header: bool | None = None
    encoding: str = "utf-8"
    where: str | None = None
    label_col: str | int | None = None

    def __post_init__(self) -> None:
        keys = () if self.basket_col is None else self.basket_col
        self.basket_col = (keys,) if isinstance(keys, str | int) else tuple(keys)
        if self.layout is None and self.item_col is not None:
            self.layout = "long"
        if self.layout is None and self.items_col is not None:
            self.layout = "basket"
        if self.layout is not None:
            check_choice("layout", self.layout, LAYOUTS)
        if self.layout == "long" and (self.item_col is None or not self.basket_col):
            raise InputError(f"For one item a row, give both {option('basket_col')} and {option('item_col')}.")
        for name, layout in (("item_col", "long"), ("label_col", "long"), ("items_col", "basket")):
            if getattr(self, name) is not None and self.layout != layout:
                raise InputError(f"{option(name)} goes only with the {layout} layout.")
        if self.sep is not None:
            self.sep = {name: sep for sep, name in SEPARATOR_NAMES.items()}.get(self.sep, self.sep).replace("\\t", "\t")
            if len(self.sep) != 1 or self.sep in '"\r\n':
                raise InputError(f"{option('sep')} must be one character, or tab or space; not {self.sep!r}.")
        try:
            self.encoding = codecs.lookup(self.encoding or "utf-8").name.removesuffix("-sig")
        except LookupError:
            raise InputError(f"{option('encoding')} {self.encoding!r} is unknown. Try cp1252 or utf-16.") from None

    def keyed_by(self, group_by: Sequence[str]) -> ReadOptions:
        """Group columns must outlive the forming of baskets, so they join the key."""
        has_columns = self.layout is not None and (self.named_columns or self.layout == "onehot")
        return replace(self, basket_col=(*self.basket_col, *group_by)) if has_columns else self

    @property
    def named_columns(self) -> list[str | int]:
        others = (self.item_col, self.items_col, self.label_col)
        return [*self.basket_col, *(column for column in others if column is not None)]

    @property
    def column_names(self) -> list[str]:
        """The columns given by name, not by position."""
        return [column for column in self.named_columns if isinstance(column, str) and not column.isdecimal()]
