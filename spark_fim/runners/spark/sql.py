"""What only Spark can do: SQL conditions, the catalog, and storage that Python workers cannot reach."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from urllib.parse import unquote

from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F  # noqa: N812

from spark_fim.errors import InputError
from spark_fim.runners.protocol import Runner
from spark_fim.runners.spark import frames
from spark_fim.runners.spark.failures import explained
from spark_fim.runners.spark.hadoop import escape_glob
from spark_fim.runners.spark.shipping import pickled
from spark_fim.runners.spark.tasks import NOTE
from spark_fim.runners.table import Table

_ROWS_PER_FILE = 2_000_000  # A checksum holds a whole file on the heap.


@dataclass(frozen=True)
class SparkSql:
    runner: Runner
    spark: SparkSession

    def filter(self, table: Table, condition: str, shown_columns: Sequence[str]) -> Table:
        try:
            if table.frame is not None:
                return self.runner.table_in(table.frame.where(condition))
            # The rows of notes pass too, so that errors and left-out rows are the same as with no condition.
            stream = table.batches()
            noted = frames.with_notes(stream, table.schema, pickled)
            kept = noted.where(F.when(F.col(NOTE).isNull(), F.expr(condition)).otherwise(True))
            kept.schema  # noqa: B018  Connect analyses lazily.
        except AnalysisException as error:
            cause = re.split(r"\n| Did you mean| SQLSTATE", str(error).strip())[0]
            listed = ", ".join(shown_columns[:40])
            raise InputError(
                f"where (--where) is not valid Spark SQL here. {cause} The columns are: {listed}."
            ) from None
        read = partial(frames.read_columns, self.runner, kept, table.columns, leases=stream.origin.leases)
        return replace(table, read=read, rows=None)

    def delta_table(self, root: str) -> Table:
        try:
            with explained():
                return self.runner.table_in(self.spark.read.format("delta").load(root))
        except Exception as error:  # Its class differs between Spark's versions.
            if not re.search("DATA_SOURCE_NOT_FOUND|Failed to find (the )?data source", str(error)):
                raise
            raise InputError(
                f"{root} is a Delta table, and this Spark session cannot read Delta. Add the delta-spark package to "
                "it, or pass the rows: deltalake.DeltaTable(path).to_pyarrow_table()."
            ) from None

    def catalog_table(self, name: str) -> Table | None:
        try:
            return self.runner.table_in(self.spark.table(name)) if self.spark.catalog.tableExists(name) else None
        except AnalysisException:
            return None

    def write(self, table: Table, folder: str, format: str) -> None:
        writer = frames.table_out(table).write.format(format)
        with explained():
            (writer.option("maxRecordsPerFile", _ROWS_PER_FILE) if format == "parquet" else writer).save(folder)

    def checksums(self, files: Sequence[str]) -> list[int]:
        contents = self.spark.read.format("binaryFile").load([escape_glob(file) for file in files])
        # The last two parts of a path tell these files apart, however Spark spells the rest.
        found = {
            tuple(unquote(p).split("/")[-2:]): crc for p, crc in contents.selectExpr("path", "crc32(content)").collect()
        }
        return [found.get(tuple(file.split("/")[-2:]), 0) for file in files]  # Spark skips an empty file.
