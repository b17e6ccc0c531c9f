"""Text of any layout to baskets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from spark_fim.errors import InputError
from spark_fim.io.basket_lines import Top, read_basket_lines, read_list_lines, read_spmf
from spark_fim.io.conditions import filter_text
from spark_fim.io.delimited import Delimited
from spark_fim.io.grids import Roles
from spark_fim.io.item_cells import check_for_padding, key_question
from spark_fim.io.lines import TextFiles
from spark_fim.io.lists import is_list, parse_list
from spark_fim.io.options import TEXT_OPTIONS, ReadOptions, is_name, option
from spark_fim.io.questions import AmbiguousInputError, Reading
from spark_fim.io.sniffing import layouts
from spark_fim.io.sniffing.formats import is_spmf, refuse_footer, refuse_other_formats
from spark_fim.io.sniffing.headers import header_position
from spark_fim.io.sniffing.keys import is_key_name, leading_keys
from spark_fim.io.sniffing.rows import MAX_TITLE_ROWS, Row, below_title, column, filled, is_even, lower_rows, numbered
from spark_fim.io.sniffing.separator import describe
from spark_fim.io.sniffing.titles import check_further_file, is_column_names, rows_above_baskets
from spark_fim.io.tables import Source, convert, refuse_values, with_roles
from spark_fim.io.text_table import TextGrid
from spark_fim.io.values import is_flag, lookalikes
from spark_fim.runners.table import Table


def read_text(text: TextFiles, extension: str, options: ReadOptions) -> Source:
    has_columns = options.layout not in (None, "basket") or options.items_col is not None or bool(options.basket_col)
    has_columns |= not all(map(is_name, options.carried.values()))
    if options.sep is None:
        refuse_other_formats(text.files.path, text.head)
    if not has_columns and options.sep in (None, " ") and is_spmf(text.head):
        options.refuse([*TEXT_OPTIONS[2:], "item_sep"], "an SPMF file")
        return _of_lines(read_spmf(text, options), "SPMF", options).noting(format="spmf")
    if not has_columns and _are_list_lines(text, options):
        return _of_lines(read_list_lines(text, options), "a list a line", options)
    source = Delimited.open(text, extension, options)
    if has_columns or source.names or _has_list_column(source.rows, options.item_sep, source.sep):
        found = _from_grid(source, options)
    elif options.layout is None and _forms_a_table(source):
        found = _from_unknown_table(source, options)
    else:
        found = _from_lines(source, options)
    return found._replace(layout=f"{found.layout}, {describe(source.sep)}").noting(sep=source.sep)


def _are_list_lines(text: TextFiles, options: ReadOptions) -> bool:
    lines = [line for line in text.head if line.strip()]
    is_plain = not any((options.sep, options.header, options.skip_rows, options.units_row, options.item_sep))
    return is_plain and all(map(is_list, lines)) and any(len(parse_list(line)) > 1 for line in lines)


def _of_lines(baskets: Table, layout: str, options: ReadOptions) -> Source:
    """Baskets whose only columns are their folders'."""
    refuse_values(options)
    folders = baskets.columns[:-1]
    baskets = filter_text(baskets, options.where, folders, folders) if options.where else baskets
    return with_roles(Source(baskets, layout).noting(layout="basket"), Roles.of(baskets.schema, options))


def _from_grid(source: Delimited, options: ReadOptions) -> Source:
    grid = TextGrid.open(source, options)
    found = convert(grid, options)
    taken, names = found.baskets.reading, grid.schema.names
    one = taken.get("item_col") or taken.get("items_col")
    places = [names.index(one)] if one else layouts.open_places(grid, found.baskets.columns)
    cells = () if taken["layout"] == "onehot" else chain.from_iterable(map(grid.sample, places))
    return found.noting(header=grid.has_names, lookalikes=lookalikes(cells))


def _from_unknown_table(source: Delimited, options: ReadOptions) -> Source:
    try:
        return _from_grid(source, options)
    except AmbiguousInputError as question:
        if not any("header" in reading.options for reading in question.readings):
            raise
    by_header = []
    for header in (True, False):
        try:
            readings = layouts.plausible_layouts(TextGrid.open(source, replace(options, header=header)), options)
        except AmbiguousInputError as question:
            readings = question.readings
        by_header.append([Reading(each.meaning, each.options | {"header": header}) for each in readings])
    first, *body = below_title(source.rows)
    recurs = not set(filter(None, first)).isdisjoint(chain.from_iterable(body))
    both = chain.from_iterable(zip_longest(*by_header[:: -1 if recurs else 1]))
    raise layouts.layout_question(first, [reading for reading in both if reading])


def _has_list_column(rows: list[Row], item_sep: str | None, sep: str) -> bool:
    body = lower_rows(rows)
    if item_sep and any(filled(row) > 1 for row in body):
        return item_sep.strip() != sep.strip() or any(item_sep in cell for row in rows for cell in row)
    columns = (column(body, at) for at in range(min(max(map(len, body), default=0), 20)))
    return any(len(cells) > len(body) / 2 and all(map(is_list, cells)) for cells in columns)


def _forms_a_table(source: Delimited) -> bool:
    heads = [
        [row for row in source.rows_of(head) if row]
        for head in source.text.heads.values()
        if head is not source.text.head
    ]
    rows = [*below_title(source.rows), *(row for head in heads for row in head[1:])]
    if max(map(filled, rows), default=0) < 2:
        return False
    table = rows[header_position(rows) :]
    if not is_even(table):
        return False
    if source.sep == " ":  # Dense benchmark data has one width too.
        are_flags = len(table) > 1 and all(is_flag(cell) for row in table[1:] for cell in row[1:])
        has_repeats = any(len(set(row)) < len(row) for row in table)
        keys = column(table, 0)
        is_long = len(table[0]) <= 3 and 1 < len(set(keys)) < len(keys) and _comes_in_runs(keys)
        is_long = is_long and (len(keys) > 8 or set(keys).isdisjoint(column(table, 1)))
        return (are_flags and has_repeats) or is_long or _leading_keys(table, may_repeat=len(table[0]) == 2) > 0
    # A spreadsheet pads short baskets at their end, never in the middle.
    is_padded = len(set(map(filled, table))) > 1 and all(all(row[: filled(row)]) for row in table)
    marks = {cell for row in table[1:] for cell in row[1:]}
    return (
        not is_padded
        or bool(_leading_keys(table, may_repeat=True))
        or _has_named_columns(table)
        or all(map(is_flag, marks))
    )


def _comes_in_runs(keys: list[str]) -> bool:
    return sum(key != before for key, before in zip(keys, ["", *keys], strict=False)) == len(set(keys))


def _has_named_columns(table: Sequence[Row]) -> bool:
    """A full first row of words that are no items, above columns that share no values."""
    first, *body = table
    is_own = set(first).isdisjoint(chain.from_iterable(body)) and filled(first) == max(map(filled, table))
    return is_own and not numbered(first) and set(column(body, 0)).isdisjoint(column(body, 1))


def _leading_keys(rows: Sequence[Row], *, may_repeat: bool) -> int:
    """The first row may be a header."""
    first = rows[0] if rows else []
    is_own = len(rows) > 1 and set(filter(None, first)).isdisjoint(chain.from_iterable(rows[1:]))
    if is_own and filled(first) > 1 and (items := numbered(first)) and len(items) > filled(first) / 2:
        return items[0] if not first[items[0]].isdecimal() or not first[0] else 0
    is_named = is_own and filled(first) > 1 and (is_key_name(first[0]) or not first[0])
    below = leading_keys(rows[1:], may_repeat=may_repeat) if is_own else 0
    return max(int(is_named), below, leading_keys(rows, may_repeat=may_repeat))


def _check_for_keys(source: Delimited, options: ReadOptions) -> None:
    rows, may_repeat = source.rows, options.layout is None and source.sep != " "
    keys = _leading_keys(below_title(rows), may_repeat=may_repeat)
    if not keys and len(rows) > 3 * MAX_TITLE_ROWS:  # Below any title, and above any footer.
        keys = _leading_keys(lower_rows(rows)[:-2], may_repeat=may_repeat)
    if keys:
        raise key_question(list(range(keys)), layout="basket")
    if options.layout is None:
        _check_last_cells(rows, has_words=source.sep != " ")


def _check_last_cells(rows: list[Row], *, has_words: bool) -> None:
    lasts, as_items = [row[filled(row) - 1] for row in rows], Reading("it is an item", {"layout": "basket"})
    if len(rows) > 3 and lasts[1:] in ([str(n + at) for n in range(len(rows) - 1)] for at in (1, 2)):
        raise AmbiguousInputError(
            "Each line ends with its own number. If that is a key, move it to the front.", [as_items]
        )
    words = sorted(set(lasts))
    others = (cell for row in rows for cell in row[: filled(row) - 1])
    if has_words and len(rows) >= 10 and words[1:] and min(map(filled, rows)) > 1 and set(words).isdisjoint(others):
        as_remark = Reading("it is a remark", {"layout": "basket", "missing": words})
        raise AmbiguousInputError(
            f"Each line ends with a cell ({', '.join(words[:4])[:200]}) that is found nowhere else. If that is a key, "
            "move it to the front.",
            [as_remark, as_items] if len(words) <= min(len(rows) / 3, 12) else [as_items],
        )


def _check_single_cells(rows: Sequence[Row]) -> None:
    """A spreadsheet with a whole basket in each cell saves them in quotes."""
    if all(filled(row) == 1 for row in rows) and (seps := layouts.inner_separators(column(rows, 0))):
        readings = [Reading(f"{sep!r} is between the items", {"item_sep": sep}) for sep in seps]
        raise AmbiguousInputError("Each row is one cell.", [*readings, Reading("it is one item", {"layout": "basket"})])


def _from_lines(source: Delimited, options: ReadOptions) -> Source:
    options.refuse(["units_row"], "one basket a line")
    rows = source.rows
    if options.item_sep and not any(options.item_sep in line for head in source.text.heads.values() for line in head):
        raise InputError(f"{option('item_sep')} has no effect: the first lines hold no {options.item_sep!r}.")
    if options.basket_col is None:
        _check_for_keys(source, options)
    if options.layout is None:
        _check_single_cells(lower_rows(rows))
    top = _top_of_files(source, options)
    skipped = top.skipped
    check_for_padding(rows[skipped:], options)
    refuse_footer(rows[skipped:])
    taken = {"basket_col": source.folders, "header": skipped > 0, "lookalikes": lookalikes(chain(*rows[skipped:]))}
    return _of_lines(read_basket_lines(source, top, options), "one basket a line", options).noting(**taken)


def _top_of_files(source: Delimited, options: ReadOptions) -> Top:
    if options.skip_rows is not None:
        return Top(int(bool(options.header)))

    def split(rows: list[Row]) -> list[Row]:
        sep = options.item_sep
        return [[part.strip() for cell in row for part in cell.split(sep)] for row in rows] if sep else rows

    main = split(source.with_blanks)
    if skipped := rows_above_baskets(main, options.header):
        return Top(skipped, source.rows[skipped - 1] if is_column_names(source.rows, skipped - 1) else None)
    if options.header is not None or len(source.text.files.sizes) == 1:
        return Top()
    for name, head in source.text.heads.items():
        if head is not source.text.head:
            check_further_file(name, split(source.rows_of(head)), main, is_strict=True)
    return Top(usual=main[:200])
