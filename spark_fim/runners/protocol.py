"""What a runner offers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

import pyarrow as pa

from spark_fim.runners.filesystem import FileSystem
from spark_fim.runners.storage import Stored
from spark_fim.runners.stream import Inbox, Next, Object, Stream
from spark_fim.runners.task import Ledger

if TYPE_CHECKING:
    from spark_fim.runners.parquet import DataFile
    from spark_fim.runners.table import Table

Frame: TypeAlias = Any
"""A table as users get it: a Spark DataFrame, or from `spark_fim.local` a pandas one."""


class Runner(Protocol):
    name: str
    shares_memory: bool
    """Whether tasks see the driver's objects without a copy."""

    def slots(self, input_tasks: int = 0) -> int:
        """About how many tasks can run at once."""

    def deal(self, objects: Sequence[Object], tasks: int | None = None) -> Stream[Object]:
        """The driver's objects, in order, an even run of them to each task. By default a task for each slot."""

    def union(self, streams: Sequence[Stream[Object]]) -> Stream[Object]: ...

    def merge_tasks(self, stream: Stream[Object], most: int | None) -> Stream[Object]: ...

    def spread(self, stream: Stream[Object]) -> Stream[Object]:
        """A stored field, in more tasks where moving its objects is free."""

    def shuffle(
        self, stream: Stream[tuple[int, Next]], tasks: int, after: Stream[tuple[int, Any]] | None
    ) -> Stream[Inbox[Next]]: ...

    def store(self, stream: Stream[Any], fields: int, checkpoint_dir: str | None, *, is_brief: bool = False) -> Stored:
        """Run a stream of tuples now. Their first field goes to the driver, and the others are kept.

        What is brief is freed before the user's call returns, so it need not outlast a change to its source.
        """

    def collect(self, stream: Stream[Object]) -> tuple[list[Object], Ledger]: ...

    def iterate(self, stream: Stream[Object]) -> Iterator[Object]: ...

    def table_in(self, data: Any) -> Table: ...

    def table_out(self, table: Table) -> Frame: ...

    def filesystem(self, path: str) -> FileSystem:
        """How the driver reaches a path."""

    def tasks_reach(self, path: str) -> bool:
        """Whether tasks can open this absolute path themselves."""

    def open_files(self, path: str) -> FileSet | None:
        """The files of a path, folder or glob, or None if there is nothing there."""

    def read_parquet(self, files: Sequence[DataFile], schema: pa.Schema) -> Table: ...

    def sql(self, purpose: str) -> Sql:
        """What only Spark can do. Another runner raises an error that names the purpose."""


class RawLines(NamedTuple):
    data: pa.Array  # binary, without line ends
    starts_file: bool
    file: str = ""


class Cut(NamedTuple):
    """How text is divided among tasks, and what they need to know of it."""

    by_line: bool = True  # Otherwise each file is one value.
    quoted: bool = False  # No task may end inside quotes.
    unsplit: bool = False  # No file may be divided at all.
    marks_starts: bool = False
    names_files: bool = False


class FileSet(Protocol):
    path: str  # As it was given.
    root: str  # The same, absolute.
    sizes: dict[str, int]

    def size(self) -> int | None: ...

    def any_holds(self, folders: Sequence[str], name: str) -> bool:
        """Whether one of these folders, all equally deep, has an entry of this name."""

    def first_lines(self, count: int, *, by_line: bool) -> dict[str, bytes]:
        """About the first lines of the first files, each file's joined by line feeds."""

    def lines(self, cut: Cut) -> Stream[RawLines]: ...

    def parquet_schema(self) -> pa.Schema:
        """Every column that some file has."""

    def table(self, format: str, encoding: str, *, one_document: bool, file_col: str | None) -> Table:
        """JSON or ORC, with each row's file in a last column if that is named."""


class Sql(Protocol):
    def filter(self, table: Table, condition: str, shown_columns: Sequence[str]) -> Table: ...

    def delta_table(self, root: str) -> Table: ...

    def catalog_table(self, name: str) -> Table | None: ...

    def write(self, table: Table, folder: str, format: str) -> None:
        """As parquet, or a table of one string column as text."""

    def checksums(self, files: Sequence[str]) -> list[int]: ...
