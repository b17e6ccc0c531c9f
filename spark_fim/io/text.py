"""Text of any layout to baskets."""

from __future__ import annotations

from dataclasses import replace
from itertools import chain, zip_longest

from spark_fim.errors import InputError
from spark_fim.io.basket_lines import Top, read_basket_lines, read_list_lines, read_spmf
from spark_fim.io.conditions import filter_text
from spark_fim.io.delimited import Delimited
from spark_fim.io.grids import Roles
from spark_fim.io.item_cells import check_for_padding
from spark_fim.io.line_checks import check_for_keys, check_single_cells, forms_a_table, has_list_column
from spark_fim.io.lines import TextFiles
from spark_fim.io.lists import is_list, parse_list
from spark_fim.io.options import TEXT_OPTIONS, ReadOptions, is_name, option
from spark_fim.io.questions import AmbiguousInputError, Reading
from spark_fim.io.sniffing import layouts
from spark_fim.io.sniffing.formats import is_spmf, refuse_footer, refuse_other_formats
from spark_fim.io.sniffing.rows import Row, below_title, lower_rows
from spark_fim.io.sniffing.separator import describe
from spark_fim.io.sniffing.titles import check_further_file, is_column_names, rows_above_baskets
from spark_fim.io.tables import Source, convert, refuse_values, with_roles
from spark_fim.io.text_table import TextGrid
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
    if has_columns or source.names or has_list_column(source.rows, options.item_sep, source.sep):
        found = _from_grid(source, options)
    elif options.layout is None and forms_a_table(source):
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
    return convert(grid, options).noting(header=grid.has_names)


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


def _from_lines(source: Delimited, options: ReadOptions) -> Source:
    options.refuse(["units_row"], "one basket a line")
    rows = source.rows
    if options.item_sep and not any(options.item_sep in line for head in source.text.heads.values() for line in head):
        raise InputError(f"{option('item_sep')} has no effect: the first lines hold no {options.item_sep!r}.")
    if options.basket_col is None:
        check_for_keys(source, options)
    if options.layout is None:
        check_single_cells(lower_rows(rows))
    top = _top_of_files(source, options)
    skipped = top.skipped
    check_for_padding(rows[skipped:], options)
    refuse_footer(rows[skipped:])
    taken = {"basket_col": source.folders, "header": skipped > 0}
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
