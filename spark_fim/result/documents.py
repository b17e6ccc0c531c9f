"""From a result to the contents of a report."""

from __future__ import annotations

import re
from typing import Any

import pyarrow as pa

from spark_fim import provenance
from spark_fim.display.columns import group_columns, heading
from spark_fim.display.document import Document, Facts, Form, Listing
from spark_fim.display.grids import printable
from spark_fim.report import Report
from spark_fim.result.best_rows import best_rows
from spark_fim.result.result import Result
from spark_fim.result.views import check_rules
from spark_fim.runners.table import Table
from spark_fim.version import __version__

_CHANGED = "The table of rules was filtered or made by the caller. Any thresholds here are those last asked for."
_NOT_RECORDED = [("note", "Not recorded when this result was saved.")]


def document_of(result: Result, rules: Any, names: Any, form: Form) -> Document:
    rules = result.contents.rules if rules is None else rules
    tables = {} if rules is None else {"rules": check_rules(result.runner.table_in(rules))}
    if result.report.itemsets or not tables:  # Partners come with none.
        tables["itemsets"] = result.contents.itemsets
    listings = [_listing(noun, table, result.group_by, form) for noun, table in tables.items()]
    report, made = result.report, result.rule_tables.provenance(rules)
    source = re.split(r"[/\\]", (made.get("source") or "").rstrip("/"))[-1]
    title = "Association rules" if "rules" in tables else "Frequent itemsets"
    title += f" in {printable(source)}" if source else ""
    return Document(title, report.headline(), report.notes, listings, result.names_or(names), _facts(report, made))


def document_of_rules(rules: Table, names: pa.Table | None, form: Form) -> Document:
    """For rules that come with no result, such as partners."""
    listing = _listing("rules", check_rules(rules), [], form)
    facts = {
        "Data": [("note", "These rules came as a table, which does not say what made it.")],
        "Run": _pairs(_written()),
    }
    return Document("Association rules", f"{rules.count():,} rules", [], [listing], names, facts)


def _written() -> dict[str, str]:
    return {"written at": provenance.now(), "written by": f"spark_fim {__version__}"}


def _listing(noun: str, table: Table, group_by: list[str], form: Form) -> Listing:
    groups = group_columns(table.schema, group_by)
    best = best_rows(table, form.most_rows, groups, measures=form.measures, in_each_group=True)
    held = len(best.rows)
    total = held if held < form.most_rows else table.count()
    if held == total:
        return Listing(noun, best.rows, groups, True, f"All {total:,} {noun}.")
    *others, last = map(heading, best.measures)
    measures = f"each of {', '.join(others)} and {last}" if others else last
    if best.depth == 0:
        which = f"one from each of the best groups by {measures}"
    elif groups or others:
        which = f"at least the best {best.depth:,} by {measures}{', in every group' * bool(groups)}"
    else:
        which = f"the best by {measures}"
    scope = f"{held:,} of {total:,} {noun}: {which}. The other {total - held:,} are left out, since {form.why_not_all}."
    return Listing(noun, best.rows, groups, False, scope)


def _facts(report: Report, made: dict[str, Any]) -> Facts:
    taken = {name: value for name, value in report.reading.items() if name != "direct_parquet"}
    found = {name: f"{getattr(report, name):,}" for name in ("baskets", "groups", "distinct_items", "itemsets")}
    found = {name: figure for name, figure in found.items() if figure != "0" and (name, figure) != ("groups", "1")}
    facts = {
        "Data": _pairs({"source": made.get("source", "not recorded")} | found),
        "Reading": _pairs(made.get("reading", {}) | provenance.plain(taken)),
        "Mining": _pairs(made["mining"]) if "mining" in made else _NOT_RECORDED,
    }
    if "rules" in made:
        thresholds = dict(made["rules"] or {})
        note = [("note", _CHANGED)] if thresholds.pop("changed_by_caller", False) else []
        facts["Rules"] = [*_pairs(thresholds), *note] or _NOT_RECORDED
    mined = {"mined at": made.get("time"), "mined by": made.get("version") and f"spark_fim {made['version']}"}
    ran = {"algorithm": report.algorithm, "engine": report.engine, "exact": _in_words(report.exact)}
    facts["Run"] = _pairs({name: value for name, value in (ran | mined).items() if value} | _written())
    return {topic: pairs for topic, pairs in facts.items() if pairs}


def _pairs(options: dict[str, Any]) -> list[tuple[str, str]]:
    return [(name, _in_words(value)) for name, value in options.items()]


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{printable(name)}: {_in_words(each)}" for name, each in value.items()) or "none"
    if isinstance(value, list):
        return ", ".join(map(_in_words, value)) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return repr(value) if isinstance(value, str) and not value.strip() else printable(str(value))
