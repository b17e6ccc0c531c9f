"""The runner for one machine: a pool of threads, which run at once because the kernels release the GIL."""

from __future__ import annotations

import threading
import weakref
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from typing import Any, NoReturn

import pyarrow as pa

from spark_fim.encoding.conversion import to_arrow, to_pandas
from spark_fim.errors import InputError, MemoryBudgetError, SparkOnlyError, warn
from spark_fim.report import describe_left_out
from spark_fim.runners import machine
from spark_fim.runners.arrow_files import ArrowFileSet
from spark_fim.runners.choice import is_spark_frame
from spark_fim.runners.dealing import even_runs, tasks_with_work
from spark_fim.runners.filesystem import ArrowFileSystem
from spark_fim.runners.parquet import DataFile, read_parquet
from spark_fim.runners.protocol import Frame
from spark_fim.runners.storage import Lease, Stored
from spark_fim.runners.stream import Inbox, Next, Object, Stream
from spark_fim.runners.table import Table
from spark_fim.runners.task import Ledger, apply_steps, begin_task, current_task, left_out
from spark_fim.settings import Settings

Feed = Callable[[], Iterable[Any]]
"""Gives one task its objects. A stream's origin is a function that returns the feeds, running what they need."""

_TASKS_PER_THREAD = 4


class _Output:
    """The objects of one task. They count against the budget for as long as something holds this."""

    def __init__(self, ledger: Ledger) -> None:
        self.objects: list[Any] = []
        self.ledger, self.bytes = ledger, 0


class _Kept(Lease):
    def __init__(self, outputs: list[_Output]) -> None:
        super().__init__(partial(_empty, weakref.ref(self)))
        self.outputs = outputs


def _empty(reference: weakref.ref[_Kept]) -> None:
    if kept := reference():
        kept.outputs = []


class ThreadRunner:
    name = "local"
    shares_memory = True

    def __init__(self, settings: Settings | None = None) -> None:
        settings = settings or Settings()
        self._threads = min(settings.parallelism or machine.cores(), machine.cores())
        self.budget = settings.memory_bytes or machine.memory_bytes() // 2
        self._outputs: weakref.WeakSet[_Output] = weakref.WeakSet()
        self._lock = threading.Lock()

    def slots(self, input_tasks: int = 0) -> int:
        return self._threads

    def deal(self, objects: Sequence[Object], tasks: int | None = None) -> Stream[Object]:
        runs = even_runs(objects, tasks_with_work(objects, self._threads) if tasks is None else tasks)
        return Stream(self, lambda: [partial(iter, run) for run in runs])

    def union(self, streams: Sequence[Stream[Object]]) -> Stream[Object]:
        return Stream(self, lambda: [feed for stream in streams for feed in _feeds(stream)])

    def merge_tasks(self, stream: Stream[Object], most: int | None) -> Stream[Object]:
        def origin() -> list[Feed]:
            feeds = stream.origin()
            tasks = min(most or _TASKS_PER_THREAD * self._threads, len(feeds))
            return [partial(_in_turn, run) for run in even_runs(feeds, tasks)]

        return Stream(self, origin, stream.steps)

    def spread(self, stream: Stream[Object]) -> Stream[Object]:
        def origin() -> list[Feed]:
            objects = [each for feed in _feeds(stream) for each in feed()]
            return self.deal(objects, tasks_with_work(objects, _TASKS_PER_THREAD * self._threads)).origin()

        return Stream(self, origin)

    def shuffle(
        self, stream: Stream[tuple[int, Next]], tasks: int, after: Stream[tuple[int, Any]] | None
    ) -> Stream[Inbox[Next]]:
        def origin() -> list[Feed]:
            sent = [self._run(each) if each else [] for each in (stream, after)]
            inboxes: list[tuple[list[Any], list[Any]]] = [([], []) for _ in range(tasks)]
            for turn, outputs in enumerate(sent):
                for output in outputs:
                    for task, piece in output.objects:
                        inboxes[task][turn].append(piece)
                    output.objects = []
            return [partial(_deliver, task, *inboxes[task], sent[0] + sent[1]) for task in range(tasks)]

        return Stream(self, origin)

    def store(self, stream: Stream[Any], fields: int, checkpoint_dir: str | None, *, is_brief: bool = False) -> Stored:
        outputs = self._run(stream)
        lease = _Kept(outputs)

        def origin(field: int) -> list[Feed]:
            # What was freed is made again, as on Spark.
            return [partial(_values_of, field, output) for output in lease.outputs or self._run(stream)]

        notes = [row[0] for output in outputs for row in output.objects]
        return Stored(notes, _total(outputs), lambda field: Stream(self, partial(origin, field)), lease)

    def collect(self, stream: Stream[Object]) -> tuple[list[Object], Ledger]:
        outputs = self._run(stream)
        return [each for output in outputs for each in output.objects], _total(outputs)

    def iterate(self, stream: Stream[Object]) -> Iterator[Object]:
        for number, feed in enumerate(_feeds(stream)):
            yield from self._run_task(threading.Event(), number, feed).objects

    def table_in(self, data: Any) -> Table:
        if is_spark_frame(data):
            raise InputError("This is a Spark DataFrame. Use `import spark_fim as fim`, or convert it with toPandas().")
        return data if isinstance(data, Table) else Table.of_arrow(self, *to_arrow(data))

    def table_out(self, table: Table) -> Frame:
        batches, ledger = self.collect(table.batches())
        for note in describe_left_out(left_out(ledger)):
            warn(note)
        return to_pandas(table.schema, batches)

    def filesystem(self, path: str) -> ArrowFileSystem:
        return ArrowFileSystem(path)

    def tasks_reach(self, path: str) -> bool:
        return True

    def open_files(self, path: str) -> ArrowFileSet | None:
        return ArrowFileSet.at(self, path)

    def read_parquet(self, files: Sequence[DataFile], schema: pa.Schema) -> Table:
        return read_parquet(self, files, schema)

    def sql(self, purpose: str) -> NoReturn:
        raise SparkOnlyError(f"{purpose} needs Spark: use `import spark_fim as fim`, or --engine spark.")

    def _run(self, stream: Stream[Any]) -> list[_Output]:
        feeds, stop = _feeds(stream), threading.Event()
        run_task = partial(self._run_task, stop)
        if len(feeds) < 2 or self._threads == 1:
            return list(map(run_task, range(len(feeds)), feeds))
        with ThreadPoolExecutor(self._threads, "spark_fim") as pool:
            try:
                return list(pool.map(run_task, range(len(feeds)), feeds))
            finally:  # After an error or Ctrl-C, the other tasks end at their next object.
                stop.set()

    def _run_task(self, stop: threading.Event, number: int, feed: Feed) -> _Output:
        output = _Output(begin_task(number).ledger)
        with self._lock:
            self._outputs.add(output)
        for each in () if stop.is_set() else feed():
            output.objects.append(each)
            output.bytes += _size_of(each)
            self._check_budget()
            if stop.is_set():
                break
        return output

    def _check_budget(self) -> None:
        with self._lock:
            held = sum(output.bytes for output in self._outputs)
        if held > self.budget:
            raise MemoryBudgetError(
                f"This job needs more than {self.budget / 2**20:,.0f} MB in this process (Settings.memory_bytes). "
                "Use Spark, which spills to disk: `import spark_fim as fim`, or --engine spark."
            )


def _feeds(stream: Stream[Any]) -> list[Feed]:
    return [partial(_through, stream, feed) for feed in stream.origin()]


def _through(stream: Stream[Any], feed: Feed) -> Iterator[Any]:
    return apply_steps(stream.steps, iter(feed()))


def _in_turn(feeds: Sequence[Feed]) -> Iterator[Any]:
    return chain.from_iterable(feed() for feed in feeds)


def _deliver(task: int, pieces: list[Any], first: list[Any], senders: list[_Output]) -> Iterator[Inbox[Any]]:
    if task == 0:
        current_task().ledger.update(_total(senders))
    pieces.reverse()
    yield Inbox(task, (pieces.pop() for _ in range(len(pieces))), first)  # Each piece goes once it is used.


def _values_of(field: int, output: _Output) -> Iterator[Any]:
    return (row[field] for row in output.objects if row[field] is not None)


def _total(outputs: Iterable[_Output]) -> Ledger:
    total: Ledger = Counter()
    for output in outputs:
        total.update(output.ledger)
    return total


def _size_of(value: Any) -> int:
    if isinstance(value, tuple | list):
        return sum(map(_size_of, value))
    if isinstance(value, pa.Array | pa.RecordBatch | pa.Table):
        return value.nbytes
    return getattr(value, "nbytes", 0)
