"""The tables of rules that a result hands out: the thresholds behind each, and how a notebook shows it."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from functools import partial
from typing import Any

from spark_fim import provenance
from spark_fim.result.saving import RULES_ONLY, Contents
from spark_fim.result.views import show
from spark_fim.rules.criteria import Criteria
from spark_fim.runners.choice import is_spark_frame
from spark_fim.runners.protocol import Frame
from spark_fim.runners.table import Table


class RuleTables:
    def __init__(self, contents: Contents, sources: Sequence[Table]) -> None:
        self._contents, self._sources = contents, sources
        self._last = contents.report.provenance.get("rules")
        self._known: list[tuple[weakref.ref[Any], dict[str, Any] | None]] = []
        if contents.rules is not None:
            self._remember(contents.rules, self._last)

    def made(self, rules: Table, criteria: Criteria) -> Table:
        self._last = provenance.given(criteria)
        self._remember(rules, self._last)
        return rules

    def as_frame(self, rules: Table) -> Frame:
        frame = rules.runner.table_out(rules)
        self._remember(frame, self._thresholds(rules))
        if is_spark_frame(frame):  # A notebook would show only its schema. A pandas frame shows its own rows.
            frame._repr_html_ = partial(_as_html, rules, self._contents.names)
        return frame

    def provenance(self, rules: Any) -> dict[str, Any]:
        """The result's provenance, as it goes with these rules."""
        made = {name: value for name, value in self._contents.report.provenance.items() if name != "rules"}
        if made.get("source", "") is None:  # Only now, since listing a frame's files takes time.
            made["source"] = provenance.describe_files([file for table in self._sources for file in table.inputs()])
        if rules is None or self._contents.report.kind == RULES_ONLY:  # Partners' thresholds are those of their mining.
            return made
        return made | {"rules": self._thresholds(rules)}

    def _remember(self, rules: Any, thresholds: dict[str, Any] | None) -> None:
        self._known = [*(each for each in self._known if each[0]() is not None), (weakref.ref(rules), thresholds)]

    def _thresholds(self, rules: Any) -> dict[str, Any] | None:
        """For a table that the caller has filtered or made, only the thresholds last asked for are known."""
        for known, thresholds in self._known:
            if known() is rules:
                return thresholds
        return {"changed_by_caller": True, **(self._last or {})}


def _as_html(rules: Table, names: Table | None) -> str:
    return show(rules.runner, rules, names=names)._repr_html_()
