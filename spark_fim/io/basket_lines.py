"""Text with one basket a line: FIMI, SPMF, and ragged or padded CSV."""

from __future__ import annotations

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.errors import InputError
from spark_fim.io.cells import Rows, holds, skip_top, split_cells, strip, without_blanks
from spark_fim.io.lines import Lines, TextFiles
from spark_fim.io.options import ReadOptions, option
from spark_fim.io.sniffing.layout import check_rows_are_baskets
from spark_fim.io.sniffing.rows import split_rows
from spark_fim.io.sniffing.separator import excel_hint
from spark_fim.io.sniffing.titles import rows_above_baskets
from spark_fim.runners.table import Table

BASKETS = pa.schema([("items", pa.list_(pa.string()))])


def read_spmf(files: TextFiles) -> Table:
    names: dict[str, str] = {}
    for line in files.matching("@ITEM="):
        code, _, name = map(strip, line.removeprefix("@ITEM=").partition("="))
        if names.setdefault(code, name) != name:
            raise InputError(f"Item {code} has two @ITEM names, {names[code]!r} and {name!r}. Keep one.")
    baskets = files.lines().then(_without_comments).then(split_cells, " ").then(_as_baskets, False)
    codes, texts = (pa.array(list(column), pa.string()) for column in (names, names.values()))
    return files.table(baskets.then(_rename, codes, texts), BASKETS)


def _without_comments(stream: Iterator[Lines]) -> Iterator[Lines]:
    for text, starts_file in stream:
        yield Lines(text.filter(pc.invert(pc.match_substring_regex(text, "^[#%@]"))), starts_file)


def _rename(codes: pa.Array, names: pa.Array, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for (lists,) in (batch.columns for batch in batches):
        named = pc.coalesce(names.take(pc.index_in(lists.values, value_set=codes)), lists.values)
        yield pa.RecordBatch.from_arrays([pa.ListArray.from_arrays(lists.offsets, named)], ["items"])


def read_basket_lines(files: TextFiles, sep: str, options: ReadOptions) -> Table:
    heads = [split_rows(head[1:] if excel_hint(head) else head, sep) for head in files.heads]
    has_hint = excel_hint(files.heads[0]) is not None
    if options.layout is None and sep != " ":
        check_rows_are_baskets([*heads[0], *(row for head in heads[1:] for row in head[1:])])
    skipped = rows_above_baskets(heads[0], options) + has_hint
    # Item names all but never hold line breaks, so a file that starts with no quotes is not scanned for them.
    has_quotes = any('"' in line for line in files.heads[0])
    lines = files.lines(quoted=has_quotes, mark_files=skipped > 0)
    if options.sep is None and sep == " ":
        lines = lines.then(_check_undelimited, skipped > 0)
    rows = lines.then(split_cells, sep).then(skip_top, skipped, False)
    return files.table(rows.then(_as_baskets, sep != " "), BASKETS)


def _check_undelimited(has_title: bool, stream: Iterator[Lines]) -> Iterator[Lines]:
    """Only the first lines were seen when spaces were taken for the separator."""
    for lines in stream:
        if holds(lines.text[10 * (has_title and lines.starts_file) :], ",;|"):
            raise InputError(
                f"The text begins space-separated, but later has commas, semicolons or bars. Give {option('sep')}."
            )
        yield lines


def _as_baskets(trim: bool, stream: Iterator[Rows]) -> Iterator[pa.RecordBatch]:
    for cells, _ in stream:
        if len(cells):
            yield pa.RecordBatch.from_arrays([without_blanks(cells, trim=trim)], ["items"])
