"""The layouts that a grid could have, the likeliest first."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

import pyarrow as pa

from spark_fim.io.grids import Grid, Roles
from spark_fim.io.lists import hold_lists
from spark_fim.io.options import ReadOptions
from spark_fim.io.questions import AmbiguousInputError, Reading
from spark_fim.io.sniffing.keys import comes_in_runs, is_key_name, leading_keys
from spark_fim.io.sniffing.rows import Row, numbered
from spark_fim.io.values import amount, as_text, has_digit, is_flag, number

_ITEM_NAME = re.compile(r"(?i)item|produ[ck]t|sku|arti[ck]|stock|descr|title|movie|page|tag|name")
_DAY_NAME = re.compile(r"(?i)date|day|datum")
_JUDGED_COLUMNS = 60


def texts(grid: Grid, at: int) -> list[str]:
    return [as_text(value) or "" for value in grid.sample(at)]


def open_places(grid: Grid, keys: list[str]) -> list[int]:
    """The positions of the columns that could hold items."""
    taken = {*keys, *grid.own_keys}
    return [at for at, name in enumerate(grid.schema.names) if name not in taken]


def reference(grid: Grid, at: int) -> str | int:
    """How an option should name this column."""
    name = grid.schema[at].name
    return name if grid.has_names and name != f"_c{at}" else at


def list_places(grid: Grid, keys: list[str]) -> list[int]:
    """The array columns, or else the text columns that hold lists."""
    if arrays := [
        at for at, field in enumerate(grid.schema) if pa.types.is_list(field.type) and field.name not in keys
    ]:
        return arrays
    places = [at for at in open_places(grid, keys)[:_JUDGED_COLUMNS] if pa.types.is_string(grid.schema[at].type)]
    return [at for at in places if hold_lists(grid.sample(at))]


def inner_separators(cells: list[str]) -> list[str]:
    """What may stand between the items in these cells, the likeliest first."""
    filled, found = [cell for cell in cells if cell], []
    for sep in ",;|+/ ":
        if sum(sep in cell for cell in filled) > len(filled) / 4:
            splits_freely = _recurring(filled, sep) > 0.7 and len({cell.count(sep) for cell in filled}) > 1
            found += [sep] * (sep in ",;|" or splits_freely)
    return sorted(found, key=lambda sep: sep == " " or -_recurring(filled, sep))


def _recurring(cells: list[str], sep: str) -> float:
    """The share of the parts that different cells have in common, as baskets have items."""
    parts = Counter(part.strip() for cell in set(cells) for part in set(cell.split(sep)))
    return sum(times for times in parts.values() if times > 1) / max(parts.total(), 1)


def label_places(grid: Grid, places: list[int]) -> list[int]:
    """Those that cannot be one-hot."""
    places = [at for at in places if not pa.types.is_boolean(grid.schema[at].type)]
    nested = {at for at in places if pa.types.is_nested(grid.schema[at].type)}
    return [at for at in places if at in nested or any(amount(value) is None for value in set(grid.sample(at)))]


def is_plainly_onehot(grid: Grid, keys: list[str]) -> bool:
    """Yes and no are not enough: in a survey, no is an answer too."""
    places = [at for at in open_places(grid, keys) if not pa.types.is_boolean(grid.schema[at].type)]
    if not places:
        return bool(open_places(grid, keys))
    first = texts(grid, places[0])
    has_key = places[0] == 0 and len(set(first)) == len(first) and is_key_name(grid.schema[0].name)
    if not (places := places[has_key and not _are_binary(first) :]):
        return len(open_places(grid, keys)) > 2
    return grid.has_names and len(open_places(grid, keys)) > 1 and all(_are_binary(texts(grid, at)) for at in places)


def _are_binary(cells: list[str]) -> bool:
    return all(c.lower() in ("", "true", "false") or number(c) in (0, 1) for c in set(cells))


def as_rows(grid: Grid, places: list[int]) -> list[Row]:
    return [list(row) for row in zip(*(texts(grid, at) for at in places), strict=True)]


def beside_numbered(grid: Grid, places: list[int]) -> list[int]:
    """The named columns that stand beside Item 1, Item 2 and so on."""
    named = [at for at in places if isinstance(reference(grid, at), str)]
    items = numbered([grid.schema[at].name for at in named])
    return [at for place, at in enumerate(named) if place not in items and any(texts(grid, at))] if items else []


def key_places(grid: Grid, places: list[int]) -> list[int]:
    """Among cells of items, the columns that read like keys."""
    names = [grid.schema[at].name for at in places]
    if beside := beside_numbered(grid, places):
        return beside
    named = [at for at, name in zip(places[:3], names, strict=False) if grid.has_names and is_key_name(name)]
    keys = sorted({*named, *places[: leading_keys(as_rows(grid, places))]})
    return keys if len(keys) < len(places) else []


def layout_question(first: list[str], readings: list[Reading]) -> AmbiguousInputError:
    shown = ", ".join(first[:12])[:300] + ", ..." * (len(first) > 12)
    return AmbiguousInputError(f"The layout is ambiguous: the rows form a table ({shown}).", readings)


def plausible_layouts(grid: Grid, options: ReadOptions) -> list[Reading]:
    roles, keys = Roles.of(grid.schema, options), list(options.basket_col or ())
    places = open_places(grid, roles.taken)
    scored: list[tuple[float, Reading]] = []
    columns = {at: texts(grid, at) for at in places[:_JUDGED_COLUMNS]}
    labels, leading = label_places(grid, places), key_places(grid, list(columns))
    firsts = next(iter(columns.values()), [])
    is_keyed = len(set(firsts)) == len(firsts)
    for at, cells in columns.items():
        for sep in inner_separators(cells)[:2]:
            is_named = bool(_ITEM_NAME.search(grid.schema[at].name))
            is_likely = _recurring(cells, sep) > 0.3 and (is_named or len(places) <= 3) and (sep != " " or is_keyed)
            split = {"items_col": reference(grid, at), "item_sep": sep}
            meaning = f"one basket a row, in column {reference(grid, at)}"
            scored.append((9 + is_named if is_likely else 2.5, Reading(meaning, split)))
    if not (grid.has_names and numbered(grid.schema.names)):
        scored += _order_lines(grid, columns, keys, [*map(grid.schema.names.index, roles.beside)])
    flags = [at for at in places if at not in labels]
    if len(flags) > max(len(labels), 1) - (len(places) == 2 and not leading):
        are_flags = sum(all(map(is_flag, set(columns[at]))) for at in flags if at in columns) > len(columns) / 2
        has_zeros = any(amount(cell) == 0 for at in flags if at in columns for cell in set(columns[at]))
        if are_flags or has_zeros:
            scored.append(
                (8 if are_flags else 4 if labels[1:] else 7.5, Reading("a one-hot table", {"layout": "onehot"}))
            )
    if len(places) > 1:
        scored.append((5 if grid.has_names else 2, Reading("each column is an attribute", {"layout": "attributes"})))
    items = [set(cells) - {""} for at, cells in columns.items() if at not in leading]
    mix = len(items) > 1 and not items[0].isdisjoint(items[1]) and not all(map(is_flag, items[0] | items[1]))
    score = 7 if mix or (grid.has_names and numbered(grid.schema.names)) else 3 if not grid.has_names else 1
    if leading:
        keyed = {"layout": "basket", "basket_col": [*keys, *(reference(grid, at) for at in leading)]}
        scored.append((score, Reading("one basket a row, after its key", keyed)))
    plain: dict[str, Any] = {"layout": "basket"} | ({"basket_col": []} if leading and not keys else {})
    scored.append((score - 1 * bool(leading), Reading("one basket a row, every cell an item", plain)))
    return [reading for _, reading in sorted(scored, key=lambda pair: -pair[0])]


def _are_lines(keys: list[str], items: list[str], has_key_name: bool) -> bool:
    """Keys repeat, and are no items or flags."""
    keys = [key for key in keys if key]
    distinct = set(keys)
    if len(distinct) < 10 < len(keys) / 20 and not has_digit(keys[0]):  # A category.
        return False
    if len(distinct) == len(keys) or has_key_name:
        return len(distinct) < len(keys)
    is_apart = distinct.isdisjoint(items) or (len(keys) > 20 and all(map(str.isdecimal, distinct)))
    return is_apart and not all(map(is_flag, distinct)) and (comes_in_runs(keys) or has_digit(keys[0]))


def _order_lines(
    grid: Grid, columns: dict[int, list[str]], keys: list[Any], customers: list[int]
) -> list[tuple[int, Reading]]:
    """A customer may be the key, but never the item."""
    names, columns = grid.schema.names, columns | {at: texts(grid, at) for at in customers}

    def as_key(at: int) -> float:
        cells = columns[at]
        is_coded = all(map(has_digit, filter(None, cells)))
        return 2 * is_key_name(names[at]) + 2 * comes_in_runs(cells) + is_coded - (at in customers) / 2 - at / 100

    def as_item(at: int) -> float:
        cells = set(columns[at])
        is_text = any(not has_digit(cell) for cell in cells if cell)
        return 3 * bool(_ITEM_NAME.search(names[at])) + is_text + len(cells) / (len(columns[at]) + 1)

    varied = [at for at, cells in columns.items() if len(columns) <= 3 or not all(map(is_flag, set(cells)))]
    repeating = [at for at in varied if len(set(columns[at])) < len(columns[at]) or len(columns) == 2]
    choices: list[list[int]] = [[]] if keys else [[at] for at in sorted(repeating, key=as_key, reverse=True)[:2]]
    if choices and choices[0] and (days := [at for at in varied if _DAY_NAME.search(names[at]) and [at] != choices[0]]):
        key_cells = columns[choices[0][0]]
        if len(set(zip(key_cells, columns[days[0]], strict=True))) > len(set(key_cells)):
            choices.insert(0, [choices[0][0], days[0]])
    readings = []
    for rank, own in enumerate(choices):
        for place, item in enumerate(
            sorted((at for at in varied if at not in own + customers), key=as_item, reverse=True)[:2]
        ):
            if place and (rank or as_item(item) < 3):
                continue
            basket_col = [*keys, *(reference(grid, at) for at in own)]
            is_likely = not own or _are_lines(columns[own[0]], columns[item], is_key_name(names[own[0]]))
            score = (8 if is_likely else 3) - 2 * (rank > 0 and own[0] != choices[0][0]) * (1 + is_likely) - place
            options = {"basket_col": basket_col, "item_col": reference(grid, item)}
            readings.append((score, Reading("one item a row", options)))
    return readings
