"""Makes public calls of the verbs, which are each written once and take a runner first."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar, overload

from spark_fim.runners.choice import session_of, spark_runner
from spark_fim.runners.protocol import Frame, Runner
from spark_fim.runners.table import Table
from spark_fim.runners.threads import ThreadRunner

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")
Choose = Callable[[list[Any], dict[str, Any]], Runner]


def in_process(_arguments: list[Any], options: dict[str, Any]) -> Runner:
    return ThreadRunner(options.get("settings"))


def on_spark(arguments: list[Any], options: dict[str, Any]) -> Runner:
    """The session of a DataFrame among the arguments, or else the active one."""
    return spark_runner(session_of([*arguments, *options.values()]))


def where_the_data_is(arguments: list[Any], options: dict[str, Any]) -> Runner:
    return (on_spark if session_of([*arguments, *options.values()]) else in_process)(arguments, options)


@overload
def door(verb: Callable[Concatenate[Runner, Arguments], Table], choose: Choose) -> Callable[Arguments, Frame]: ...
@overload
def door(verb: Callable[Concatenate[Runner, Arguments], Answer], choose: Choose) -> Callable[Arguments, Answer]: ...
def door(verb: Callable[..., Any], choose: Choose) -> Callable[..., Any]:
    """The verb without its runner. A table comes back as that runner's kind of DataFrame."""

    @wraps(verb)
    def call(*arguments: Any, **options: Any) -> Any:
        given = list(arguments)
        runner = choose(given, options)
        answer = verb(runner, *given, **options)
        return runner.table_out(answer) if isinstance(answer, Table) else answer

    signature = inspect.signature(verb)
    first, *rest = signature.parameters.values()
    session = [first.replace(name="spark", annotation="SparkSession")] * (choose is _session_given)
    returned = "DataFrame" if signature.return_annotation == "Table" else signature.return_annotation
    call.__signature__ = signature.replace(parameters=[*session, *rest], return_annotation=returned)  # type: ignore[attr-defined]
    return call


def door_with_session(
    verb: Callable[Concatenate[Runner, Arguments], Any],
) -> Callable[Concatenate[SparkSession, Arguments], Any]:
    """The verb with a Spark session in place of its runner."""
    return door(verb, _session_given)  # type: ignore[arg-type]


def _session_given(arguments: list[Any], options: dict[str, Any]) -> Runner:
    return spark_runner(options.pop("spark") if "spark" in options or not arguments else arguments.pop(0))
