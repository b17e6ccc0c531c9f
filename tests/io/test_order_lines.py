"""What grouping order lines costs, and what it notes."""

import numpy as np
import pyarrow as pa
import pytest

from spark_fim.io import grouping
from spark_fim.io.reading import read_baskets
from spark_fim.runners import arrow_files
from spark_fim.runners.table import Table
from spark_fim.runners.threads import ThreadRunner

LONG = {"basket_col": "order", "item_col": "item"}


def grouped(source):
    return read_baskets(ThreadRunner(), source, **LONG).batches().collect_with_ledger()


def test_lines_of_unknown_size_are_read_once():
    seen, lines = [], pa.RecordBatch.from_pydict({"order": [1, 1, 2], "item": ["a", "b", "a"]})
    stream = ThreadRunner().deal([lines], 1).map(lambda batch: seen.append(batch) or batch)
    assert sum(map(len, grouped(Table.of_stream(stream, lines.schema))[0])) == 2
    assert len(seen) == 1


def test_lines_in_folders_are_read_once(save, tmp_path, monkeypatch):
    save("order,item\n1,a", "day=1/a.csv"), save("order,item\n2,a", "day=2/a.csv")
    scans, lines = [], arrow_files.ArrowFileSet.lines
    monkeypatch.setattr(
        arrow_files.ArrowFileSet, "lines", lambda *given: lines(*given).map(lambda own: scans.append(1) or own)
    )
    assert sum(map(len, grouped(tmp_path)[0])) == len(scans) == 2


@pytest.mark.parametrize("room", [1 << 28, 200_000, 20_000])
def test_a_key_with_most_of_the_lines_gets_a_note(monkeypatch, room):
    monkeypatch.setattr(grouping, "_WORKING_BYTES", room)
    monkeypatch.setattr(grouping, "_ROWS_AT_ONCE", 5000)
    line = np.arange(50_000)
    lines = pa.table({"order": np.where(line % 10, 0, line + 1), "item": pa.array(line % 7, mask=line % 7 == 6)})
    batches, ledger = grouped(lines)
    assert sum(map(len, batches)) == 5001
    assert [note[:57] for note in grouping.notes_on_keys(ledger)] == [
        "The basket order=0 has 45,000 of the 50,000 order lines, "
    ]
    assert not grouping.notes_on_keys(grouped(lines.set_column(0, "order", pa.array(line // 5)))[1])


def test_long_items_come_in_batches_of_few_bytes(monkeypatch):
    monkeypatch.setattr(grouping, "_ROWS_AT_ONCE", 1000)
    monkeypatch.setattr(grouping, "_BYTES_AT_ONCE", 32_000)
    urls = [f"{n:01000}" for n in range(500)]
    batches, _ = grouped(pa.table({"order": np.arange(500) // 2, "item": urls}))
    assert max(batch.nbytes for batch in batches) < 40_000
    assert sorted(url for batch in batches for own in batch["items"].to_pylist() for url in own) == urls
